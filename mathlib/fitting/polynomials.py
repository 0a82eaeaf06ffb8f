"""Derives the coefficients of the polynomials that the families specify."""

import hashlib
import json
from typing import Any

from mpmath import mp, mpf

from mathlib.algorithms import families
from mathlib.algorithms.primitives.polynomial import SPECIFIED, Polynomial, derived
from mathlib.fitting.minimax import shortest


def specification_digest(polynomial: Polynomial) -> str:
    """Changes with what is asked of the polynomial. A curve is known by its values, so it may be rewritten freely."""
    lo, hi = polynomial.interval
    with mp.workprec(200):
        points = [lo + (mpf(hi) - lo) * share for share in (0.137, 0.593, 0.911)]
        values = [float(curve(x)) for curve in (polynomial.curve, polynomial.weight) if curve for x in points]
    constant = None if polynomial.constant is None else float(polynomial.constant)
    asked = (float(lo), float(hi), float(polynomial.bits), polynomial.format.name, constant, values)
    return hashlib.sha256(repr(asked).encode()).hexdigest()[:8]


def stale() -> list[str]:
    """The names of those that have no coefficients, or that were specified otherwise when they got them."""
    families()
    stored = {name: row["specification"] for name, row in derived().items()}
    return [name for name, each in SPECIFIED.items() if stored.get(name) != specification_digest(each)]


def derive(name: str) -> dict[str, Any]:
    families()
    each = SPECIFIED[name]
    coefficients, bits = shortest(
        each.curve, each.interval, each.bits, each.format.precision, each.weight, each.constant
    )
    specification = specification_digest(each)
    return {"name": name, "specification": specification, "bits": round(bits, 1), "coefficients": list(coefficients)}


def text() -> str:
    """The file of coefficients, without those that nothing specifies any more."""
    families()
    return "".join(json.dumps(row) + "\n" for name, row in sorted(derived().items()) if name in SPECIFIED)
