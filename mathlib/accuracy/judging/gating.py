"""How results stand against a gate, by an estimate of the exact ones. kernels/gate.cuh applies the same rules."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mathlib.accuracy.judging import stored
from mathlib.accuracy.judging.screening import WEAK
from mathlib.accuracy.results.gate import Gate
from mathlib.core.floats import Array
from mathlib.core.formats import Format
from mathlib.core.storage import MAY_FLUSH


@dataclass
class Standing:
    error: Array
    """By the gate's measure."""
    is_excused: Array
    """Surely within atol."""
    overflows_tolerably: Array
    """On the wrong side of overflow, but within rtol of it."""
    is_unsure: Array
    """Only mpmath can say whether it passes."""


def overflow_threshold(fmt: Format) -> Fraction:
    """The least number that rounds to infinity. Under rtol, an infinite result stands for it."""
    return Fraction(fmt.max) + Fraction(2) ** (fmt.emax - fmt.precision)


def stand(gate: Gate, fmt: Format, value: Array, error: Array, got: Array, expected: Array, ulps: Array) -> Standing:
    """All arrays are float64. `ulps` has two rows: the least and the greatest possible error in ULP."""
    if gate.stored_as:
        return _stand_stored(gate, gate.stored_as, value, error, got, expected)
    size, absolute = np.abs(value), np.abs(got - value)
    doubt, relative_doubt = error + size * 2.0**-51, np.where(error > 0, error / size, 0)
    relative = np.where(absolute > 0, absolute / size, 0)
    figure, most = {
        "ulp": (ulps[0], ulps[1]),
        "abs": (absolute, absolute + doubt),
        "rel": (relative, relative + (1 + relative) * relative_doubt),
    }[gate.measure]
    ordinary = np.isfinite(got) & np.isfinite(expected)
    excused = ordinary & (gate.atol > 0) & (absolute + doubt <= gate.atol)
    straddles_atol = (gate.atol > 0) & (absolute - doubt <= gate.atol)
    vague = (gate.measure == "rel") & (relative_doubt > WEAK)
    unsure = ordinary & ~excused & (most > gate.bound) & (straddles_atol | vague)
    if gate.measure != "rel":
        return Standing(figure.copy(), excused, np.zeros_like(excused), unsure)

    overflows = (np.isinf(got) != np.isinf(expected)) & np.isfinite(value) & (got * value > 0)
    figure = np.where(np.isinf(got), np.maximum(float(overflow_threshold(fmt) / 2) - size / 2, 0) / (size / 2), figure)
    unsure |= overflows & (np.abs(figure - gate.bound) <= 2 * relative_doubt + 2.0**-50)
    return Standing(figure, excused, overflows & (figure <= gate.bound), unsure)


def _stand_stored(gate: Gate, fmt: Format, value: Array, error: Array, got: Array, expected: Array) -> Standing:
    _, most = stored.limits(fmt)
    kept, exact = stored.rounded(got, fmt), np.clip(value, -most, most)
    unit = stored.unit(gate, kept, (kept > exact) == (kept > 0))
    absolute, doubt = np.abs(kept - exact), np.where(np.abs(value) - error > most, 0, error + np.abs(exact) * 2.0**-51)
    doubt = np.where(np.isinf(value), 0, doubt)
    figure, ordinary = absolute / unit, np.isfinite(got) & np.isfinite(expected)
    overflows = (np.isinf(got) != np.isinf(expected)) & (got * value > 0)
    unsure = (ordinary | overflows) & (np.abs(figure - gate.bound) <= doubt / unit)
    may_be_flushed = ordinary & (np.abs(kept) <= MAY_FLUSH) & (np.abs(exact) - doubt < MAY_FLUSH)
    flushed = may_be_flushed & (np.abs(exact) + doubt < MAY_FLUSH)
    excused = flushed | (ordinary & (absolute + doubt <= gate.atol))
    return Standing(figure, excused, overflows & (figure <= gate.bound), (unsure | may_be_flushed) & ~flushed)


def stand_exactly(gate: Gate, steps: Array, expected: Array) -> Standing:
    """For integer results, which are `steps` away from the right ones."""
    figure = np.where(steps > 0, steps / np.abs(expected), 0) if gate.measure == "rel" else steps
    return Standing(figure, (steps <= gate.atol) & (gate.atol > 0), *np.zeros((2, len(steps)), bool))
