"""The results that a request allows, as an interval for each input. It steers the search, and proves nothing."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mathlib.core.floats import Array, round_to, to_float64, ulp_exponent
from mathlib.core.formats import F32, Format
from mathlib.core.request import Request
from mathlib.proof.figure import overflow_threshold


@dataclass(frozen=True)
class Allowance:
    request: Request
    fmt: Format

    @property
    def atol(self) -> float:
        return self.request.atol_in(self.fmt)

    @property
    def overflow(self) -> float:
        return overflow_threshold(self.fmt)

    @property
    def rounds_correctly(self) -> bool:
        return self.request.max_ulp == 0.5

    @property
    def needs_subnormals(self) -> bool:
        """Whether results below float32's normal range must be right, so that they may not flush."""
        return self.fmt.emin == F32.emin and self.atol < 2 * F32.min_normal

    def ulp(self, value: Array) -> Array:
        return np.ldexp(1.0, ulp_exponent(np.clip(np.nan_to_num(value), -self.fmt.max, self.fmt.max), self.fmt))

    def tolerance(self, value: Array) -> Array:
        if self.request.max_ulp is not None:
            return np.maximum(self.request.max_ulp * self.ulp(value), self.atol)
        return np.maximum((self.request.rtol or 0.0) * np.abs(value), self.atol)

    def results(self, value: Array, error: Array, share: float = 1.0) -> tuple[Array, Array]:
        """The least and greatest number of the format that passes wherever within `error` of `value` the truth lies.

        Both are NaN where a NaN is due, and they cross where nothing is sure to pass. With a negative `error`, they
        hold all that might pass. `share` is the part of the tolerance that may be used.
        """
        with np.errstate(all="ignore"):
            size = np.abs(value)
            least_size = np.maximum(size - error, 0)
            tolerance = self.atol if self.rounds_correctly else self.tolerance(least_size)
            low = self._rounded(size + error - share * tolerance, "ru")
            high = self._rounded(size - error + share * tolerance, "rd")
            if self.rounds_correctly or (self.request.max_ulp or 0) > 0.5:
                low = np.minimum(low, self._rounded(size + error, "rn"))
                high = np.maximum(high, self._rounded(size - error, "rn"))
            slack = self.request.rtol or 0.0
            high = np.where(least_size * (1 + slack) >= self.overflow, np.inf, np.minimum(high, self.fmt.max))
            low = np.where(((size + error) * (1 - slack) >= self.overflow) | np.isinf(size), np.inf, low)
            unknown = np.isinf(error)
            low, high = np.where(unknown, error, low), np.where(unknown, -error, high)
            negative = np.signbit(value)
            low, high = np.where(negative, -high, low), np.where(negative, -low, high)
        is_nan = np.isnan(value) & ~unknown
        return np.where(is_nan, np.nan, low), np.where(is_nan, np.nan, high)

    def zero_signs(self, value: Array, error: Array) -> Array:
        """-1 or 1 where a result of zero must have that sign, else 0."""
        with np.errstate(invalid="ignore"):
            return np.where((np.abs(value) > np.abs(error)) & (self.atol == 0), np.sign(value), 0)

    def before_rounding(self, low: Array, high: Array) -> tuple[Array, Array]:
        """The float32 results that round into these intervals of the format."""
        if self.fmt == F32:
            return low, high
        return self._least_rounding_to(low), -self._least_rounding_to(-high)

    def _least_rounding_to(self, number: Array) -> Array:
        with np.errstate(all="ignore"):
            step = self.ulp(np.nextafter(number, -np.inf))
            tie = np.where(number == np.inf, self.overflow, number - step / 2).astype(np.float32)
            inside = self._rounded(to_float64(tie), "rn") == number
            return to_float64(np.where(inside, tie, np.nextafter(tie, np.float32(np.inf))))

    def _rounded(self, value: Array, rounding: str) -> Array:
        return to_float64(round_to(value, self.fmt, rounding))  # type: ignore[arg-type]
