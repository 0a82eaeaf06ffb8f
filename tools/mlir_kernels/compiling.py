"""Compiles a batch with no GPU. Each kernel takes the address of each input and output, and then their length."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

from mathlib.catalog import Signature
from mathlib.core.formats import BF16, BOOL, U8, DType
from tools.mlir_kernels.batches import CallBatch

Compiled = tuple[bytes, str, str]
"""The cubin, the PTX and the kernel's name."""
Binaries = dict[str, tuple[bytes, str]]
"""By compiler, the cubin and the kernel's name."""
_WITH_GROUPED_LOOPS = ("ml.sin", "ml.cos", "ml.tan")


def _defined(source: str, name: str, **scope: Any) -> Any:
    exec(source, scope := {"__name__": __name__, **scope})
    return scope[name]


def in_cute(batch: CallBatch, arch: str) -> Compiled:
    import mathlib.cute as ml
    from mathlib.cute.launch import elementwise

    return elementwise(_defined(batch.source("calls"), "calls", ml=ml), batch.signature, arch)


def in_cute_tensors(batch: CallBatch, arch: str) -> Compiled:
    """Each argument is the second of five elements of a `TensorSSA`. The others are 1."""
    import mathlib.cute as ml
    from mathlib.cute.internals import cute, tensor_of
    from mathlib.cute.launch import elementwise

    calls = _defined(batch.source("calls"), "calls", ml=ml)

    def among_others(x: Any) -> Any:
        return tensor_of([(x if index == 1 else x.dtype(1)).ir_value() for index in range(5)], (5,), x.dtype)

    def on_tensors(*args: Any) -> list[Any]:
        results = calls(*map(among_others, args))
        assert all(isinstance(each, cute.TensorSSA) for each in results)
        return [each[1] for each in results]

    return elementwise(on_tensors, batch.signature, arch)


@contextmanager
def pretended_gpu(arch: str) -> Iterator[None]:
    """numba-cuda-mlir asks the driver for a compute capability, even when it is given one."""
    from numba_cuda_mlir import tools

    capability = divmod(int(arch.rstrip("af")), 10)
    with mock.patch.object(
        tools, "get_gpu_compute_capability", lambda as_type=str: capability if as_type is tuple else f"sm_{arch}"
    ):
        yield


def numba_mlir_kernel(kernel: Any, types: tuple[Any, ...], arch: str, **options: Any) -> Compiled:
    from numba_cuda_mlir import compiler

    with pretended_gpu(arch):
        compiled = compiler._compile_and_optimize(kernel, types, {"chip": f"sm_{arch}", **options})
        return compiled.metadata["cubin"], compiled.ptx, re.findall(r"\.entry (\w+)", compiled.ptx)[0]


def in_numba_mlir(batch: CallBatch, arch: str, **options: Any) -> Compiled:
    from numba_cuda_mlir import cuda, types
    from numba_cuda_mlir.numba_cuda.types.ext_types import bfloat16

    import mathlib.numba as ml

    def pointer(dtype: DType) -> Any:
        return types.CPointer(bfloat16 if dtype == BF16 else getattr(types, (U8 if dtype == BOOL else dtype).name))

    signature = batch.signature
    kernel = _defined(_numba_source(batch, signature), "kernel", ml=ml, cuda=cuda)
    return numba_mlir_kernel(kernel, (*map(pointer, signature.args + signature.results), types.int64), arch, **options)


def _numba_source(batch: CallBatch, signature: Signature) -> str:
    """The calls stand in the kernel itself, since a device function gets no bounds that were measured on sm_90."""
    inputs = [f"in{position}" for position in range(len(signature.args))]
    outputs = [f"out{position}" for position in range(len(signature.results))]
    _, *steps, returned = batch.source("calls").splitlines()
    lines = [
        f"def kernel({', '.join(inputs + outputs)}, count):",
        "    i = cuda.grid(1)",
        "    if i >= count: return",
        *(f"    a{position} = {name}[i]" for position, name in enumerate(inputs)),
        *steps,
        *(f"    {name}[i] = {value}" for name, value in zip(outputs, re.findall(r"r\d+_\d+", returned), strict=True)),
    ]
    return "\n".join(lines)


COMPILERS = {"cute": in_cute, "cute-tensors": in_cute_tensors, "numba-cuda-mlir": in_numba_mlir}


def in_each_compiler(batch: CallBatch, arch: str) -> Binaries:
    """Tensors differ from scalars only in their loops."""
    has_loops = any(call.text.startswith(_WITH_GROUPED_LOOPS) for call in batch.calls)
    return {way: build(batch, arch)[::2] for way, build in COMPILERS.items() if has_loops or way != "cute-tensors"}
