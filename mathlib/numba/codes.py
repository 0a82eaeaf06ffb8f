"""`encode`, `decode` and `block_scale` in Numba's CUDA kernels. In its simulator they are the reference's."""

import functools
from collections.abc import Callable
from typing import Any, cast

from mathlib.core import codes
from mathlib.numba import compilers
from mathlib.numba.runtime import Stub, require_simulator
from mathlib.reference import codes as reference


def _in_kernels(on_host: Stub, parse: Callable[..., codes.Conversion]) -> Stub:
    @functools.wraps(on_host, assigned=("__name__", "__qualname__", "__doc__"))
    def stub(*args: Any, **keywords: Any) -> Any:
        require_simulator(on_host.__name__)
        return on_host(*args, **keywords)

    compilers.register(stub, parse)
    return cast(Stub, stub)


encode = _in_kernels(reference.encode, codes.encoding)
decode = _in_kernels(reference.decode, codes.decoding)
block_scale = _in_kernels(reference.block_scale, codes.scaling)
