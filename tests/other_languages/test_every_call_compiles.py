"""Every overload, conversion and implementation compiles to a cubin through both MLIR languages, with no GPU."""

import pytest

from mathlib.language.calls import target_for
from tools.mlir_kernels import batches
from tools.mlir_kernels.compiling import COMPILERS

PACKAGES = {"cute": "cutlass", "numba-cuda-mlir": "numba_cuda_mlir"}


@pytest.mark.parametrize("arch", ["80", "90a", "100a"])
@pytest.mark.parametrize("language", PACKAGES)
def test_every_call_compiles(language, arch):
    pytest.importorskip(PACKAGES[language])
    calls = [*batches.plain_calls(), *batches.conversions(), *batches.requests(target_for(arch))]
    for batch in batches.batched(calls):
        cubin, ptx, _ = COMPILERS[language](batch, arch)
        assert cubin.startswith(b"\x7fELF") and f".target sm_{arch}" in ptx and ".extern .func" not in ptx, batch
