"""The examples for Helion, Warp and TileLang compile with no GPU. `.ci/run` installs those."""

import importlib
import re
from pathlib import Path

import pytest

from mathlib.core.targets import Target

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(monkeypatch, tmp_path):
    for variable in ("WARP_CACHE_PATH", "TILELANG_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.syspath_prepend(tmp_path)

    def load(package):
        pytest.importorskip(package)
        return importlib.import_module(f"{package}_gelu")

    return load


def test_helion(example, tmp_path):
    kernel = example("helion").gelu
    import torch

    from mathlib.triton.internals import compile_binary

    bound = kernel.bind((torch.ones(4096, dtype=torch.bfloat16),))
    (tmp_path / "written_by_helion.py").write_text(bound.to_triton_code(kernel.configs[0]))
    written = importlib.import_module("written_by_helion")._helion_gelu
    binary = compile_binary(written, {"x": "*bf16", "out": "*bf16"}, {}, [], Target("cuda", "90"), {})
    (tmp_path / "helion.cubin").write_bytes(binary.code)
    assert ".approx" in binary.assembly


def test_warp_computes_a_gradient(example, tmp_path):
    module = example("warp")
    (path,) = module.wp.compile_aot_module(module, arch=90, module_dir=tmp_path, use_ptx=True, strip_hash=True)
    _, forward, backward = re.split(r"\.entry \w+_(?:forward|backward)", path.read_text())
    assert "fma.rn" in forward
    # With no adj_snippet, the backward kernel adds a constant 0, and has no arithmetic.
    assert backward.count("fma.rn") > 5


def test_tilelang(example, tmp_path):
    module = example("tilelang")
    from cuda.pathfinder import find_nvidia_header_directory
    from tilelang import lower, tvm
    from tilelang.contrib import nvrtc

    with tvm.target.Target({"kind": "cuda", "arch": "sm_90a"}) as target:
        source = lower(module.gelu, target=target).kernel_source
        headers = [f"-I{find_nvidia_header_directory(name)}" for name in ("cudart", "cccl")]
        ptx = nvrtc.compile_cuda(source, options=nvrtc.default_compile_options(headers), verbose=True)
    (tmp_path / "tilelang.ptx").write_bytes(ptx)
    assert b".approx" in ptx
