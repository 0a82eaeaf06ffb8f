"""All that the search knows about the function's behaviour."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mathlib.core.errors import UsageError
from mathlib.core.numbers import Interval
from mathlib.fitting.analysis.allowance import Allowance
from mathlib.fitting.analysis.landmarks import Landmark, count_sign_changes, find_landmarks, survey
from mathlib.fitting.analysis.tails import Tail, find_tail
from mathlib.proof.exact import Exact

MOST_SIGN_CHANGES = 100
"""A function with more is refused under a relative bound, since each zero would need code of its own."""


@dataclass(frozen=True)
class Shape:
    landmarks: tuple[Landmark, ...]
    left: Tail | None = None
    right: Tail | None = None
    parity: int = 0
    """1 if f is even, -1 if it is odd, else 0."""
    rest_parity: int = 0
    """The parity of what is left of f once each side's asymptote is taken away."""

    def tail(self, side: int) -> Tail | None:
        return self.left if side < 0 else self.right


def analyse(exact: Exact, allowance: Allowance, span: Interval) -> Shape:
    grids = survey(span, allowance.fmt.min_subnormal, allowance.fmt.max)
    if not grids:
        return Shape(())
    request = allowance.request
    is_relative = not request.atol and (request.rtol is not None or request.max_ulp is not None)
    if is_relative and count_sign_changes(exact, grids) > MOST_SIGN_CHANGES:
        raise UsageError(
            f"{exact.label} has over {MOST_SIGN_CHANGES} zeros, and a relative bound would have to hold beside each. "
            "Add an absolute tolerance, as in --atol 1e-6, or a range, as in --range -pi:pi."
        )
    left, right = (find_tail(exact, side) if side * end > 2 else None for side, end in zip((-1, 1), span, strict=True))
    reach = min(-span[0], span[1], 8.0)
    parities = (0, 0)
    if reach > 0:
        x = reach * np.geomspace(2.0**-10, 1, 61)
        plus, minus = exact.values(x)[0], exact.values(-x)[0]
        (c0, c1), (d0, d1) = ((tail or Tail()).line for tail in (right, left))
        noise = 2.0 ** -(allowance.fmt.precision + 8) * (np.abs(plus) + np.abs(minus))
        parities = _parity(plus, minus, noise), _parity(plus - c0 - c1 * x, minus - d0 + d1 * x, noise)
    return Shape(tuple(find_landmarks(exact, grids, span)), left, right, *parities)


@np.errstate(invalid="ignore")
def _parity(plus: np.ndarray, minus: np.ndarray, noise: np.ndarray) -> int:
    finite = np.isfinite(plus + minus)
    for parity in (1, -1):
        if finite.any() and (np.abs(plus - parity * minus) <= noise)[finite].all():
            return parity if all(map(math.isnan, (plus - parity * minus)[~finite])) else 0
    return 0
