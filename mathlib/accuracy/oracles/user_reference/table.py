"""Piecewise polynomials that stand in for the user's function. table.cuh evaluates them in the same way.

On each piece, f(x) = constant + slope x + curve x^2 + rest((x - center) scale). Slope and curve have so few bits
that their terms are exact, and the terms are summed without loss, so the error is relative to the rest alone. That
decides the near ties of a function such as GELU, which at millions of tiny inputs is a tie x/2 plus 2^-126 of that.
An exact line such as (x + 3) / 6 has as many ties, so it has a divisor, which is otherwise 1. A small divisor times a
tie is a float64, so the division moves no value onto or across a tie.
"""

from __future__ import annotations

from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from mathlib.core.floats import Array
from mathlib.formula.screen.balls import two_sum

DEGREE = 12
PIECE = np.dtype(
    [
        *(
            (name, np.float64)
            for name in ("first", "error", "constant", "slope", "curve", "center", "scale", "divisor")
        ),
        ("rest", np.float64, DEGREE + 1),
    ]
)
"""A piece reaches to the next one's `first`. A constant that is not finite is the result; an infinite error, none."""


@dataclass(frozen=True, eq=False)
class Table:
    pieces: Array
    """In order. The first starts at minus infinity."""
    is_sampled: bool
    """Whether some inputs were not compared with the function, which could then have a feature that this lacks."""

    @property
    def data(self) -> Array:
        """What the device is given: the number of pieces, then the pieces."""
        return np.concatenate([[len(self.pieces)], self.pieces.view(np.float64)])

    @property
    def source(self) -> str:
        """C++ that defines `__device__ Estimate screen(const double* x, const double* table)`."""
        code = files(__package__).joinpath("table.cuh").read_text(encoding="utf-8")
        return f"namespace tabulated {{ constexpr int DEGREE = {DEGREE}; }}\n{code}"

    def estimate(self, x: Array) -> tuple[Array, Array]:
        """Values and bounds on their errors. An infinite error is no answer. With an error of 0, the value is
        within two float64 steps of the exact one, in its binade and on its side of any tie."""
        value, error = evaluate(self.pieces[np.searchsorted(self.pieces["first"], x, side="right") - 1], x)
        return np.where(np.isnan(x), np.nan, value), np.where(np.isnan(x), 0, error)


def evaluate(piece: Array, x: Array) -> tuple[Array, Array]:
    """`piece` is one record, or one for each x."""
    with np.errstate(all="ignore"):
        rest = polynomial(piece["rest"], (x - piece["center"]) * piece["scale"])
        line, line_lost = two_sum(piece["constant"], piece["slope"] * x)
        base, base_lost = two_sum(line, piece["curve"] * (x * x))
        value, lost = two_sum(base, line_lost + base_lost + rest)
        error = piece["error"] + 2.0**-51 * (np.abs(line_lost) + np.abs(base_lost) + np.abs(rest))
        sure = np.abs(lost) > error
        even = value.view(np.int64) & 1 == 0
        value = np.where(sure & even, np.nextafter(value, np.copysign(np.inf, lost)), value) / piece["divisor"]
    plain = ~np.isfinite(piece["constant"] + piece["error"])
    error = np.where(sure, 0, error + np.abs(lost))
    return np.where(plain, piece["constant"], value), np.where(plain, piece["error"], error)


def polynomial(coefficients: Array, t: Array) -> Array:
    total = coefficients[..., DEGREE]
    for power in reversed(range(DEGREE)):
        total = total * t + coefficients[..., power]
    return total
