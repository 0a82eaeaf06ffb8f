"""Compares the bits that the MLIR languages give with Triton's.

Requests whose arguments have 32 bits in all take every value. Other calls take 2^24 inputs: every value of 16 bits,
or else seeded ones, as in tools.same_bits. Any NaN matches any NaN. Conversions and requests must agree, except for
requests that call libdevice, of which each compiler has its own version. Plain calls may also be fused differently.
"""

import multiprocessing
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mathlib.accuracy.gpu import THREADS, Gpu, find_gpu
from mathlib.core.formats import DType, Format
from mathlib.core.targets import Target
from tools import same_bits
from tools.mlir_kernels.batches import CallBatch
from tools.mlir_kernels.compiling import Binaries

TARGET = Target("cuda", "90")
_TRITON_BLOCK, _SAMPLES = 1024, 1 << 24

_DIFFERENCES = """
if (a != b && !((a & mask) > infinity && (b & mask) > infinity) && found[2 * row] < 1000) {
  atomicAdd(&found[2 * row], 1ull);
  found[2 * row + 1] = input;
}
"""


def in_triton(batch: CallBatch) -> Any:
    import mathlib.triton as ml
    from mathlib.triton import launch

    function = launch.device_function(batch.source("with_constants"), {}, {})
    function.__globals__["ml"] = ml
    return launch.compile_elementwise(function, batch.signature, TARGET, ftz=False)._replace(assembly="")


def _inputs(gpu: Gpu, batch: CallBatch) -> Iterator[list[Any]]:
    args = batch.signature.args
    bits = sum(dtype.storage.bits for dtype in args)
    if bits == 32 and batch.calls[0].kind not in ("plain", "conversion"):
        return same_bits.input_batches(gpu, args, 1 << 32)
    return same_bits.input_batches(gpu, args, min(_SAMPLES, 1 << bits), seeded=bits == 32)


def _nan_test(dtype: DType) -> Sequence[Any]:
    everything = (1 << dtype.storage.bits) - 1
    masks = (dtype.sign_mask - 1, dtype.infinity_bits) if isinstance(dtype, Format) else (everything, everything)
    return list(map(np.dtype(dtype.storage.numpy).type, masks))


def differences(gpu: Gpu, batch: CallBatch, triton: Any, binaries: Binaries) -> dict[str, Any]:
    """By compiler, for each result: how many differ (counted to about 1000), and the first argument of one."""
    from mathlib.triton.launch import Kernel

    xp, results, expected_kernel = gpu.xp, batch.signature.results, Kernel(triton)
    params = "T a, T b, T mask, T infinity, U input, int32 row"
    compare = xp.ElementwiseKernel(params, "raw uint64 found", _DIFFERENCES, "differences")
    nan_tests = list(map(_nan_test, results))
    kernels = {way: gpu.load(*binary)[0] for way, binary in binaries.items()}
    found = {way: xp.zeros((len(results), 2), np.uint64) for way in kernels}
    arrays: dict[str, list[Any]] = {}  # Each compiler has its own, so a result that it fails to write shows.
    for inputs in _inputs(gpu, batch):
        count = inputs[0].size
        arrays = arrays or {
            way: [xp.full(count, number, dtype.storage.numpy) for dtype in results]
            for number, way in enumerate(["triton", *kernels], 7)
        }
        expected_kernel(-(-count // _TRITON_BLOCK), *inputs, *arrays["triton"], np.int64(count))
        for way, kernel in kernels.items():
            kernel(-(-count // THREADS), *inputs, *arrays[way], np.int64(count))
            for row, (a, b, nan_test) in enumerate(zip(arrays[way], arrays["triton"], nan_tests, strict=True)):
                compare(a, b, *nan_test, inputs[0], np.int32(row), found[way])
    return {way: each.get() for way, each in found.items()}


def all_agree(compiled: Sequence[tuple[CallBatch, Binaries]]) -> bool:
    """Whether all that must agree do."""
    checked, differing = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    with multiprocessing.get_context("fork").Pool() as pool:  # before CUDA starts
        in_order = pool.imap(in_triton, [batch for batch, _ in compiled])
        gpu = find_gpu()
        print(gpu.name)
        for (batch, binaries), triton in zip(compiled, in_order, strict=True):
            for way, found in differences(gpu, batch, triton, binaries).items():
                rows = iter(found)
                for call in batch.calls:
                    count, bits = max(tuple(next(rows)) for _ in call.signature.results)
                    checked[way, call.kind] += 1
                    if count:
                        differing[way, call.kind] += 1
                        print(f"{way}, {call.kind}: {call.text} {call.signature} DIFFERS, as at a0 = bits {bits:#x}")
    for (way, kind), total in sorted(checked.items()):
        print(f"{way}, {kind}: {total - differing[way, kind]} of {total} calls give Triton's bits")
    return all(kind in ("plain", "libdevice") for _, kind in differing)
