"""Builds a table by halving each binade until a polynomial fits.

A piece is interpolated at Chebyshev points, and its error is measured between them, where it peaks. It must then agree
with the function at the probes: every input of up to 2^20, and a fixed sample of more. What no polynomial
fits (the few inputs beside a pole, a kink or the edge of the domain) is left to mpmath.
"""

import functools
import math
import time
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from mathlib.accuracy.oracles.user_reference.calling import exact
from mathlib.accuracy.oracles.user_reference.settling import Settled, Settler
from mathlib.accuracy.oracles.user_reference.table import DEGREE, PIECE, Table, evaluate, polynomial
from mathlib.core.errors import UsageError
from mathlib.core.floats import Array, from_ordinals, round_to, to_float64, to_ordinals
from mathlib.core.formats import F64, Format
from mathlib.reference.precise import Mpf

CHECKED_INPUTS = 1 << 20
"""Up to this many inputs, the function is called at each."""
MAX_ATTEMPTS = 1 << 13
MAX_UNANSWERED = 1 << 13
"""Inputs, well within what one launch may leave to mpmath."""
MAX_SECONDS = 120

_GUARD_BITS = 21
"""Beyond the format's precision. It leaves a few thousand of 2^32 inputs too near a tie."""
_SAFETY = 4
_MAX_DIVISOR = 1000
_NODES = (1 - np.cos(np.linspace(0, np.pi, 2 * DEGREE + 1))) / 2
_LEAST_INPUTS = 32
"""With fewer, Chebyshev points would round to the same input."""
_ROUNDINGS = 2 * np.arange(DEGREE + 1) + 4
"""That each coefficient suffers in the fit and in Horner's rule."""
_EVERYDAY_EXPONENT, _EVERYDAY_PROBES, _OTHER_PROBES = 8, 512, 16
"""Branches written by people lie between 2^-8 and 2^8, so those binades are probed closely."""


def is_sampled(argument: Format, lo: float, hi: float) -> bool:
    """Whether a table for these inputs is compared with the function at only some of them."""
    first, last = to_ordinals(_ends(argument, lo, hi), argument).tolist()
    return bool(last - first + 1 > CHECKED_INPUTS)


def _ends(argument: Format, lo: float, hi: float) -> Array:
    return np.array([round_to(lo, argument, "ru"), round_to(hi, argument, "rd")])


def fit_table(settler: Settler, argument: Format, lo: float, hi: float) -> Table:
    ends, sampled = _ends(argument, lo, hi), is_sampled(argument, lo, hi)
    fitter = _Fitter(settler, argument, sampled)
    pieces = [piece for span in _binades(argument, *to_ordinals(ends, argument)) for piece in fitter.cover(*span)]
    # Both zeros, the infinities and whatever is out of range have no answer.
    starts = {float(piece["first"]) for piece in pieces}
    gaps = {-math.inf, 0.0, math.nextafter(float(ends[1]) if ends[1] < math.inf else argument.max, math.inf)}
    pieces += [_constant(first, 0, math.inf) for first in gaps - starts]
    return Table(np.sort(np.array(pieces, PIECE), order="first"), sampled)


def agrees(value: Array, error: Array, found: Array, result: Format) -> Array:
    """Where a table's estimates fit the values that the function gave."""
    with np.errstate(invalid="ignore"):
        near = np.abs(found - value) <= error + 2.0**-51 * np.abs(value)
    return np.where(np.isfinite(value), near, (_saturated(found, result) == value) | np.isnan(found) & np.isnan(value))


def _saturated(values: Array, result: Format) -> Array:
    return np.where(np.abs(values) >= 2.0 ** (result.emax + 1), np.copysign(np.inf, values), values)


def _binades(fmt: Format, first: int, last: int) -> Iterator[tuple[int, int]]:
    """Ordinals of finite nonzero inputs. The largest come first: a function is likeliest to fail there."""
    size = 1 << (fmt.precision - 1)
    starts = [*(1 << bit for bit in range(fmt.precision - 1)), *range(size, fmt.infinity_bits, size)]
    for start in reversed(starts):
        end = start + min(start, size) - 1
        for low, high in ((start, end), (~end, ~start)):
            if max(low, first) <= min(high, last):
                yield int(max(low, first)), int(min(high, last))


class _Fitter:
    def __init__(self, settler: Settler, argument: Format, sampled: bool) -> None:
        self._settler, self._argument, self._result = settler, argument, settler.result
        self._sample = functools.cache(lambda x: settler.settle([x]))
        self._glance = functools.cache(settler.glance)
        self._attempts = self._unanswered = 0
        self._deadline = time.process_time() + MAX_SECONDS if sampled else math.inf
        self._sampled = sampled

    def cover(self, first: int, last: int, probes: Array | None = None) -> Iterator[Array]:
        """Pieces for these ordinals, which are in one binade."""
        start, end = self._inputs([first, last]).tolist()
        self._check_effort(start)
        if last - first + 1 < _LEAST_INPUTS:
            self._unanswered += last - first + 1
            yield _constant(start, 0, math.inf)
            return
        probes = self._probes(first, last) if probes is None else probes
        piece = self._fit(self._inputs(first + np.rint((last - first) * _NODES)))
        if piece is not None and self._agrees(piece, probes[(probes >= start) & (probes <= end)]):
            yield piece
        else:
            middle = (first + last) // 2
            yield from self.cover(first, middle, probes)
            yield from self.cover(middle + 1, last, probes)

    def _inputs(self, ordinals: Array | list[int]) -> Array:
        return to_float64(from_ordinals(ordinals, self._argument))

    def _check_effort(self, x: float) -> None:
        self._attempts += 1
        if self._attempts > MAX_ATTEMPTS or self._unanswered > MAX_UNANSWERED:
            why = f"it has too many zeros, poles or jumps (the last near {x:.6g})"
        elif time.process_time() > self._deadline:
            why = f"that takes over {MAX_SECONDS} s"
        else:
            return
        raise UsageError(
            f"the reference {self._settler.call.name} cannot be tabulated for an exhaustive run: {why}. "
            "Narrow the range, take samples, or measure against a catalog function."
        )

    def _probes(self, first: int, last: int) -> Array:
        """Half are round numbers, which a branch may single out, and half have arbitrary low bits."""
        if not self._sampled:
            return self._inputs(np.arange(first, last + 1))
        everyday = abs(math.frexp(self._inputs([first])[0])[1]) <= _EVERYDAY_EXPONENT
        wanted = _EVERYDAY_PROBES if everyday else _OTHER_PROBES
        step = 1 << ((last - first) // (wanted // 2)).bit_length()
        rounds = np.arange(first // step, last // step + 1) * step - (first < 0)
        others = rounds + np.random.default_rng(0).integers(step // 4, step - step // 4, len(rounds))
        return self._inputs(np.clip(np.concatenate([rounds, rounds[-1:] + step, others]), first, last))

    def _fit(self, x: Array) -> Array | None:
        samples = [self._sample(each) for each in x.tolist()]
        values = np.array([float(sample.value) for sample in samples])
        saturated = _saturated(values, self._result)
        if not np.isfinite(saturated).any() and len(set(map(repr, saturated))) == 1:
            return _constant(x[0], saturated[0], 0)
        if not np.abs(values).max() < 2.0 ** (2 * self._result.emax):
            return None
        if (line := self._exact_line(x.tolist(), samples)) is not None:
            return line
        piece = _interpolate(x, samples, self._argument)
        # The least sample may be at a zero, whose nearest inputs mpmath can judge.
        size = max(np.unique(np.abs(values))[:2].max(), self._result.min_normal)
        return piece if piece["error"] <= math.ldexp(size, -self._result.precision - _GUARD_BITS) else None

    def _exact_line(self, x: Sequence[float], samples: Sequence[Settled]) -> Array | None:
        """The piece (constant + slope x) / divisor, if the highest precision cannot tell the function from that."""
        rise = float(samples[-1].value - samples[0].value) / (x[-1] - x[0])
        slope, divisor = Fraction(rise).limit_denominator(_MAX_DIVISOR).as_integer_ratio()
        if divisor.bit_count() == 1 or abs(slope) > _MAX_DIVISOR or not math.isclose(rise, slope / divisor):
            return None
        bits = self._settler.sure_bits
        values = [self._settler.call([each], bits) for each in x]
        if not all(isinstance(value, exact.mpf) for value in values):
            return None
        noise = exact.ldexp(max(abs(x[0]), 1), 32 - bits)
        constants = [divisor * exact.mpf(y) - slope * each for each, y in zip(x, values, strict=True)]
        constant = float(constants[0]) if abs(constants[0]) > noise else 0.0
        if any(abs(each - constant) > noise for each in constants):
            return None
        piece = _constant(x[0], constant, 0)
        piece["slope"], piece["divisor"] = slope, divisor
        return piece

    def _agrees(self, piece: Array, x: Array) -> bool:
        """One call settles most probes. Where it differs, it may only have lacked precision."""
        suspects = x[~self._matches(piece, x, np.array([self._glance(each) for each in x.tolist()]))]
        return all(self._matches(piece, each, np.array(float(self._sample(float(each)).value))) for each in suspects)

    def _matches(self, piece: Array, x: Array, found: Array) -> Array:
        return agrees(*evaluate(piece, x), found, self._result)


def _constant(first: float, value: float, error: float) -> Array:
    piece = np.zeros((), PIECE)
    piece["first"], piece["constant"], piece["error"], piece["divisor"] = first, value, error, 1
    return piece


def _interpolate(x: Array, samples: Sequence[Settled], argument: Format) -> Array:
    """The piece through every other sample. The rest of them measure its error."""
    points, values = x.tolist(), [sample.value for sample in samples]
    constant, slope, curve = _parabola(points[::DEGREE], values[::DEGREE], argument)
    rest = np.array([float(y - constant - slope * p - curve * (p * p)) for p, y in zip(points, values, strict=True)])
    center, scale = (x[0] + x[-1]) / 2, math.ldexp(2, -math.frexp(x[-1] - x[0])[1])
    t = (x - center) * scale
    coefficients = np.linalg.solve(np.vander(t[::2], increasing=True), rest[::2])
    misfit = np.abs(polynomial(coefficients, t) - rest).max() + max(float(sample.error) for sample in samples)
    rounding = 2.0**-53 * polynomial(_ROUNDINGS * np.abs(coefficients), t[-1])
    return np.array((x[0], _SAFETY * misfit + rounding, constant, slope, curve, center, scale, 1, coefficients), PIECE)


def _parabola(x: Sequence[float], y: Sequence[Mpf], argument: Format) -> tuple[float, float, float]:
    """Nearly through three points, with a slope and a curve whose products with x and x^2 are exact in float64."""
    left, right = x[1] - x[0], x[2] - x[1]
    bend = float((y[2] - y[1]) * left - (y[1] - y[0]) * right) / (left * right * (left + right))
    curve = _shortened(bend, F64.precision - 2 * argument.precision)
    low, high = (y[k] - curve * (x[k] * x[k]) for k in (0, 2))
    slope = _shortened(float(high - low) / (left + right), F64.precision - argument.precision)
    return float(low - slope * x[0]), slope, curve


def _shortened(number: float, bits: int) -> float:
    return float(exact.mpf(number, prec=bits))
