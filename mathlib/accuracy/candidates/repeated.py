"""Runs a candidate twice on every input, since one that answers differently each time cannot be proven."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mathlib.accuracy.candidates.kinds import Candidate, DeviceRun, HostRun
from mathlib.accuracy.gpu import Gpu
from mathlib.core.floats import Array, same_bits
from mathlib.core.formats import DType, Format

_COUNT = "if (a != b && !((a & magnitude) > infinity && (b & magnitude) > infinity)) atomicAdd(&count[0], 1ull)"
"""C++ that compares two results as raw bits. One NaN is as good as another."""


class Repeated(Candidate):
    """The first results are judged. The second are only compared with them."""

    def __init__(self, candidate: Candidate) -> None:
        super().__init__(candidate.signature)
        self._candidate = candidate
        self._counts: list[Any] = []

    def take_count(self) -> int:
        """How many results have differed since this was last called."""
        counts, self._counts = self._counts, []
        return sum(map(int, counts))

    def on_host(self, gpu: Gpu | None) -> HostRun:
        once = self._candidate.on_host(gpu)

        def run(*arrays: Array) -> tuple[Array, ...]:
            # A function may overwrite its arguments, or return the same buffer each time.
            first = tuple(result.copy() for result in once(*(array.copy() for array in arrays)))
            self._counts += [(~same_bits(a, b)).sum() for a, b in zip(first, once(*arrays), strict=True)]
            return first

        return run

    def on_device(self, gpu: Gpu) -> DeviceRun:
        once, xp = self._candidate.on_device(gpu), gpu.xp
        compare = xp.ElementwiseKernel("T a, T b, T magnitude, T infinity", "raw uint64 count", _COUNT, "compare")

        def run(inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
            second = [xp.empty_like(output) for output in outputs]
            once([array.copy() for array in inputs], outputs)
            once(inputs, second)
            for a, b, dtype in zip(outputs, second, self.signature.results, strict=True):
                self._counts.append(compare(a, b, *map(a.dtype.type, _nan_test(dtype)), xp.zeros(1, xp.uint64))[0])

        return run


def _nan_test(dtype: DType) -> tuple[int, int]:
    """A mask, and the greatest masked bits that are not those of a NaN."""
    if not isinstance(dtype, Format) or dtype.bits < 16:
        return 0, 0
    return dtype.magnitude_mask << dtype.padding, dtype.infinity_bits << dtype.padding
