"""Times finalists on an NVIDIA GPU, in a kernel that does nothing but apply them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mathlib.accuracy.gpu import THREADS, Gpu
from mathlib.core.formats import F32
from mathlib.core.numbers import Interval
from mathlib.fitting import emitters
from mathlib.fitting.result import FittedCode
from mathlib.languages import ENGINE_LANGUAGE

_BLOCKS, _TURNS = 1 << 13, 7

_KERNEL = """
extern "C" __global__ void time_{k}(const float* x, unsigned* out) {{
  unsigned bits = __float_as_uint(x[threadIdx.x]), total = 0;
  #pragma unroll 8
  for (unsigned i = 0; i < 512; ++i) total ^= __float_as_uint(finalist_{k}(__uint_as_float(bits ^ i)));
  out[blockIdx.x * blockDim.x + threadIdx.x] = total;
}}
"""


def seconds_each(gpu: Gpu, variants: Sequence[FittedCode], span: Interval) -> list[float]:
    """The least of several turns, which they take one after another."""
    xp = gpu.xp
    source = "".join(
        emitters.source(ENGINE_LANGUAGE.name, f"finalist_{k}", F32, [each]) + _KERNEL.format(k=k)
        for k, each in enumerate(variants)
    )
    kernels = gpu.load(gpu.compile(source), *(f"time_{k}" for k in range(len(variants))))
    x = xp.asarray(np.clip(np.linspace(-4, 4, THREADS), *span).astype(np.float32))
    out, times = xp.empty(_BLOCKS * THREADS, np.uint32), np.empty((_TURNS, len(kernels)))
    for turn, k in np.ndindex(times.shape):
        start, end = xp.cuda.Event(), xp.cuda.Event()
        start.record()
        kernels[k](_BLOCKS, x, out)
        end.record()
        end.synchronize()
        times[turn, k] = xp.cuda.get_elapsed_time(start, end) / 1000
    return list(times.min(axis=0))
