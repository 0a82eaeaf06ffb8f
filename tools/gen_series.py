"""Write the constants and series of mathlib/accuracy/oracles/double_double/tables/ from mpmath.

Each series gets the fewest terms that reach its stated relative error, and the fewest double-double coefficients that
keep the rounding of the others below it too.
"""

import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import count, pairwise
from typing import Any

from mpmath import MPContext

from tools.generated import ROOT, argument_parser, write_or_check

TABLES = ROOT / "mathlib" / "accuracy" / "oracles" / "double_double" / "tables"
GRID_POINTS = 60

mp = MPContext()
mp.prec = 240

Real = Any
Curve = Callable[[Real], Real]


@dataclass(frozen=True)
class Span:
    """Where a polynomial in x - center must hold."""

    low: Real
    high: Real
    center: float = 0.0


@dataclass(frozen=True)
class Fit:
    coefficients: list[Real]
    error: Real
    samples: list[tuple[Real, Real]]

    def heads(self, tolerance: Real) -> int:
        """How many coefficients must be double-double, if the sum of the rest is within 2^-52 of its terms."""
        needed = 1
        for t, value in self.samples[:: len(self.samples) - 1]:
            terms = [abs(c * t**k) for k, c in enumerate(self.coefficients)]
            while mp.ldexp(sum(terms[needed:]), -52) > tolerance * abs(value):
                needed += 1
        return needed


@cache
def chebyshev_grid() -> list[Real]:
    return [mp.sinpi(mp.mpf(2 * k + 1) / (4 * GRID_POINTS)) ** 2 for k in range(GRID_POINTS)]


def interpolants(curve: Curve, span: Span) -> Iterator[Fit]:
    """Polynomials of rising degree that are exact at the center, each with its worst relative error on a fine grid.

    Each adds the grid point where the next Newton basis polynomial is relatively largest (a weighted Leja sequence),
    which comes within a few bits of the minimax polynomial.
    """
    points = [span.low + (span.high - span.low) * share for share in chebyshev_grid()]
    samples = [(x - span.center, curve(x)) for x in points]
    coefficients = [curve(mp.mpf(span.center) or mp.ldexp(1, -400))]  # a quotient at 0 is taken as its limit
    residuals = [(value - coefficients[0]) / value for _, value in samples]
    weights = [t / value for t, value in samples]
    basis = [mp.zero, mp.one]
    for _ in range(GRID_POINTS * 2 // 3):
        index = max(range(GRID_POINTS), key=lambda k: abs(weights[k]))
        node, step = samples[index][0], residuals[index] / weights[index]
        coefficients = [c + step * b for c, b in zip([*coefficients, 0], basis, strict=True)]
        residuals = [r - step * w for r, w in zip(residuals, weights, strict=True)]
        yield Fit(coefficients, max(map(abs, residuals)), samples)
        weights = [w * (t - node) for w, (t, _) in zip(weights, samples, strict=True)]
        basis = [lower - node * same for lower, same in zip([0, *basis], [*basis, 0], strict=True)]


def fit_all(curve: Curve, spans: Sequence[Span], bits: int) -> tuple[str, list[str]]:
    """The template arguments of the smallest Series that serves every span, and its initializer for each."""
    tolerance = mp.ldexp(1, -bits)
    for fits in zip(*(interpolants(curve, span) for span in spans), strict=True):
        if all(fit.error <= tolerance for fit in fits):
            terms = len(fits[0].coefficients)
            heads = max(fit.heads(tolerance) for fit in fits)
            if heads < terms:
                rows = [
                    braces([braces(map(pair, fit.coefficients[:heads])), braces(map(single, fit.coefficients[heads:]))])
                    for fit in fits
                ]
                return f"{heads}, {terms - heads}", rows
    raise ArithmeticError(f"no polynomial reaches 2^-{bits} on {spans[0]}: use narrower spans")


def braces(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def single(value: Real) -> str:
    mantissa, _, exponent = float(value).hex().partition("p")
    return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}" if value else "0"


def expansion(value: Real, length: int) -> str:
    """Doubles that sum to the value. Rounding it first keeps mpmath's last bits out of an exact constant."""
    with mp.workprec(53 * length + 20):
        rest = +value
    parts = []
    for _ in range(length):
        parts.append(float(rest))
        rest -= parts[-1]
    return braces(map(single, parts))


def pair(value: Real) -> str:
    return expansion(value, 2)


def define(comment: str, declaration: str, initializer: str) -> str:
    lines = textwrap.wrap(f"__device__ const {declaration} = {initializer};", 120, subsequent_indent="    ")
    return "\n".join([f"// {comment}", *lines])


def array(comment: str, declaration: str, items: Iterable[str]) -> str:
    return define(comment, declaration, braces(items))


def series(name: str, comment: str, curve: Curve, low: float, high: float, bits: int = 75) -> str:
    shape, (row,) = fit_all(curve, [Span(mp.mpf(low), mp.mpf(high))], bits)
    return define(f"{comment}, within 2^-{bits} on [{low:.6g}, {high:.6g}]", f"Series<{shape}> {name}", row)


def even_series(name: str, comment: str, curve: Curve, reach: float, bits: int = 75) -> str:
    return series(name, f"{comment} by x^2", lambda u: curve(mp.sqrt(u)), 0, reach**2, bits)


def asymptotic_series(name: str, comment: str, curve: Curve, start: float, bits: int = 75) -> str:
    return series(name, f"{comment} by 1 / x^2", lambda u: curve(1 / mp.sqrt(u)), 0, start**-2, bits)


def pieces(curve: Curve, spans: Sequence[Span], bits: int) -> tuple[str, str]:
    shape, rows = fit_all(curve, spans, bits)
    return shape, braces(braces([single(span.center), row]) for span, row in zip(spans, rows, strict=True))


def piecewise(name: str, comment: str, curve: Curve, end: int, split_bits: int, bits: int = 75) -> str:
    """Pieces from 1/2 to `end`, 2^split_bits to a binade, each centred on its zero if it has one."""
    per_binade = 1 << split_bits
    edges = [
        mp.ldexp(per_binade + k % per_binade, k // per_binade - split_bits - 1)
        for k in range(end.bit_length() * per_binade + 1)
    ]
    spans = []
    for low, high in pairwise(edges):
        center = zero_between(curve, low, high) if curve(low) * curve(high) <= 0 else (low + high) / 2
        spans.append(Span(low, high, float(center)))
    shape, rows = pieces(curve, spans, bits)
    declaration = f"Piecewise<{split_bits}, {len(spans)}, {shape}> {name}"
    return define(f"{comment}, within 2^-{bits} on [0.5, {end}]", declaration, braces([rows]))


def zero_between(curve: Curve, low: Real, high: Real) -> Real:
    for end in (low, high):
        if curve(end) == 0:
            return end
    return mp.findroot(curve, (low, high), solver="anderson", tol=mp.ldexp(1, -160))


def constants() -> Iterator[str]:
    values = {
        "PI": mp.pi,
        "INVERSE_PI": 1 / mp.pi,
        "SQRT_2": mp.sqrt(2),
        "LN_2": mp.ln2,
        "LN_10": mp.ln10,
        "LOG2_E": 1 / mp.ln2,
        "LOG10_E": 1 / mp.ln10,
    }
    yield "\n".join(f"__device__ const dd {name} = {pair(value)};" for name, value in values.items())


def exp() -> Iterator[str]:
    yield array("2^(k / 128)", "dd EXP2_STEPS[128]", (pair(2 ** (mp.mpf(k) / 128)) for k in range(128)))
    yield series("EXPM1_OVER_X", "expm1(x) / x", lambda x: mp.expm1(x) / x, -0.00271, 0.00271)


def log() -> Iterator[str]:
    cells = range(181, 363)  # 256 m, rounded, for m from sqrt(1/2) to sqrt(2)
    inverses = [round(2**16 / cell) / 256 if cell > 256 else round(2**15 / cell) / 128 for cell in cells]
    reach = max(
        abs((cell + side) / 256 * c - 1) for cell, c in zip(cells, inverses, strict=True) for side in (-0.5, 0.5)
    )
    yield f"constexpr int LOG_FIRST_CELL = {cells[0]};"
    yield array("256 / cell, to 8 bits", f"double LOG_INVERSES[{len(cells)}]", map(single, inverses))
    yield array("-log of each", f"dd LOG_STEPS[{len(cells)}]", (pair(-mp.log(c)) for c in inverses))
    yield series("LOG1P_OVER_X", "log1p(x) / x", lambda x: mp.log1p(x) / x, -reach, reach, 83)


def trig() -> Iterator[str]:
    with mp.workprec(1400):
        windows = [mp.ldexp(1 / mp.pi, 16 * row) for row in range(61)]
        windows = [window - 2 * mp.nint(window / 2) for window in windows]
    yield array("2^(16 row) / pi, modulo 2", "double INVERSE_PI_WINDOWS[61][4]", (expansion(w, 4) for w in windows))
    yield array("sin(pi k / 64)", "dd SINPI_STEPS[128]", (pair(mp.sinpi(mp.mpf(k) / 64)) for k in range(128)))
    yield even_series("SINPI_OVER_X", "sin(pi x) / x", lambda x: mp.sinpi(x) / x, 0.00782, 77)
    yield even_series("COSPI", "cos(pi x)", mp.cospi, 0.00782, 77)


def atan() -> Iterator[str]:
    yield array("atan(k / 64)", "dd ATAN_STEPS[65]", (pair(mp.atan(mp.mpf(k) / 64)) for k in range(65)))
    yield even_series("ATAN_OVER_X", "atan(x) / x", lambda x: mp.atan(x) / x, 0.00782)


def erfcx(x: Real) -> Real:
    if x > 2**100:
        return 1 / (x * mp.sqrt(mp.pi))
    return mp.exp(x * x) * mp.erfc(x)


def erf() -> Iterator[str]:
    yield even_series("ERF_OVER_X", "erf(x) / x", lambda x: mp.erf(x) / x, 0.5)
    yield piecewise("ERFCX", "erfcx(x)", erfcx, 32, 4)
    yield asymptotic_series("X_ERFCX", "x erfcx(x)", lambda x: x * erfcx(x), 32)


def erfcinv_by_root_log(w: Real) -> Real:
    """The x for which erfc(x) = exp(-w^2), by Halley's iteration on the logarithm."""
    x = w
    while True:
        scaled = erfcx(x)
        gap, slope = mp.log(scaled) - x * x + w * w, -2 / (mp.sqrt(mp.pi) * scaled)
        step = gap / (slope + gap * (2 * x + slope) / 2)
        x -= step
        if abs(step) < mp.ldexp(1, -60):
            return x


def erfinv() -> Iterator[str]:
    yield even_series("ERFINV_OVER_X", "erfinv(x) / x", lambda x: mp.erfinv(x) / x, 0.5)
    yield piecewise("ERFCINV_BY_ROOT_LOG", "erfcinv(exp(-x^2))", erfcinv_by_root_log, 32, 3)


def log_gamma(x: Real) -> Real:
    return mp.loggamma(x) if x > 0 else mp.log(abs(mp.gamma(x)))


def stirling(x: Real) -> Real:
    with mp.workprec(mp.prec + 2 * mp.mag(x)):
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def log_gamma_zero(half: int, reach: Real) -> Span:
    """Where |log gamma| is below `reach`, between -half / 2 and -(half + 1) / 2."""
    pole, side = -((half + 1) // 2), 1 if half % 2 else -1

    def crossing(level: Real) -> Real:
        log_distance = zero_between(lambda s: log_gamma(pole + side * mp.exp(s)) - level, mp.mpf(-40), mp.log(0.52))
        return pole + side * mp.exp(log_distance)

    low, high = sorted([crossing(-reach), crossing(reach)])
    return Span(low, high, float(crossing(0)))


def gamma() -> Iterator[str]:
    yield piecewise("LOG_GAMMA", "log gamma(x)", log_gamma, 16, 4, 80)
    yield define("(log(2 pi) - 1) / 2", "dd STIRLING_CONSTANT", pair((mp.log(2 * mp.pi) - 1) / 2))
    yield asymptotic_series("STIRLING", "x (log gamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2)", stirling, 16, 72)
    reach = mp.mpf(1) / 32
    spans = [log_gamma_zero(half, reach * 1.001) for half in range(4, 33)]
    shape, rows = pieces(log_gamma, spans, 75)
    yield f"constexpr double LOG_GAMMA_ZERO_REACH = {single(reach)};"
    comment = "log |gamma(x)| within 2^-75, around each zero from -2 down, while it is below that reach"
    yield define(comment, f"Piece<{shape}> LOG_GAMMA_ZEROS[{len(spans)}]", rows)


def digamma_tail(x: Real) -> Real:
    with mp.workprec(mp.prec + 2 * mp.mag(x)):
        return x * x * (mp.log(x) - 1 / (2 * x) - mp.digamma(x))


def digamma() -> Iterator[str]:
    yield piecewise("DIGAMMA", "digamma(x)", mp.digamma, 16, 3, 78)
    yield asymptotic_series("DIGAMMA_TAIL", "x^2 (log(x) - 1 / (2 x) - digamma(x))", digamma_tail, 16, 68)


def activations() -> Iterator[str]:
    slope, cubic, reach = mp.sqrt(8 / mp.pi), mp.mpf("0.044715"), mp.mpf(1) / 8
    yield define("sqrt(8 / pi)", "dd GELU_SLOPE", pair(slope))
    yield define("0.044715", "dd GELU_CUBIC", pair(cubic))
    yield define("1 / sqrt(2 pi)", "dd NORMAL_PEAK", pair(mp.npdf(0)))
    yield f"constexpr double GRADIENT_ZERO_REACH = {single(reach)};"
    gates = {
        "silu": mp.sigmoid,
        "gelu": mp.ncdf,
        "gelu_tanh": lambda x: mp.sigmoid(slope * (x + cubic * x**3)),
        "mish": lambda x: mp.tanh(mp.log1p(mp.exp(x))),
    }
    for name, gate in gates.items():
        gradient = partial(mp.diff, lambda x, gate=gate: x * gate(x))
        zero = float(zero_between(gradient, mp.mpf(-2), mp.mpf(-0.5)))
        shape, (row,) = fit_all(gradient, [Span(zero - reach, zero + reach, zero)], 75)
        comment = f"The derivative of {name} within 2^-75, up to that far from its zero"
        yield define(comment, f"Piece<{shape}> {name.upper()}_GRAD_ZERO", braces([single(zero), row]))


def bessel_i_envelope(order: int, inverse: Real) -> Real:
    if inverse < 2**-200:
        return 1 / mp.sqrt(2 * mp.pi)
    return mp.besseli(order, 1 / inverse) * mp.exp(-1 / inverse) / mp.sqrt(inverse)


def bessel_i() -> Iterator[str]:
    yield even_series("I0", "I0(x)", partial(mp.besseli, 0), 16)
    yield even_series("I1_OVER_X", "I1(x) / x", lambda x: mp.besseli(1, x) / x, 16)
    for n in (0, 1):
        yield series(f"I{n}_ENVELOPE", f"sqrt(x) exp(-x) I{n}(x) by 1 / x", partial(bessel_i_envelope, n), 0, 1 / 16)


def regular_y(order: int, x: Real) -> Real:
    """Y(x) - (2 / pi) log(x) J(x) for order 0 or 1 and x <= 32, by its power series; mpmath's own Y is far slower."""
    with mp.extraprec(50):
        ratio, term, total = -x * x / 4, (x / 2) ** order, mp.zero
        for k in count(1):
            total += term * y_weight(order, k - 1)
            term = term * ratio / (k * (k + order))
            if mp.mag(term) < mp.mag(total) - 200:
                break
        return (total - 2 * order / x) / mp.pi


@cache
def y_weight(order: int, k: int) -> Real:
    return -2 * mp.ln2 - mp.digamma(k + 1) - mp.digamma(k + order + 1)


def bessel_y_of(order: int, x: Real) -> Real:
    return regular_y(order, x) + 2 / mp.pi * mp.log(x) * mp.besselj(order, x)


def bessel_origin() -> Iterator[str]:
    yield even_series("J0_NEAR_ORIGIN", "J0(x)", partial(mp.besselj, 0), 0.5)
    yield even_series("J1_OVER_X", "J1(x) / x", lambda x: mp.besselj(1, x) / x, 0.5)
    yield even_series("Y0_REGULAR", "Y0(x) - (2 / pi) log(x) J0(x)", partial(regular_y, 0), 0.5)
    yield even_series("X_Y1_REGULAR", "x (Y1(x) - (2 / pi) log(x) J1(x))", lambda x: x * regular_y(1, x), 0.5)


def bessel_j() -> Iterator[str]:
    for n in (0, 1):
        yield piecewise(f"J{n}", f"J{n}(x)", partial(mp.besselj, n), 32, 3, 100)


def bessel_y() -> Iterator[str]:
    for n in (0, 1):
        yield piecewise(f"Y{n}", f"Y{n}(x)", partial(bessel_y_of, n), 32, 3, 100)


@cache
def hankel_envelope(order: int, x: Real) -> Real:
    """sqrt(x) (J + i Y), turned back by x - (2 order + 1) pi / 4."""
    with mp.workprec(mp.prec + 3 * mp.mag(x)):
        return mp.sqrt(2 / mp.pi) * mp.hyp2f0(0.5 + order, 0.5 - order, mp.mpc(0, -0.5) / x)


def phase_lead(order: int) -> Real:
    return (4 * order**2 - 1) / (8 * mp.pi)


def phase_rest(order: int, x: Real) -> Real:
    envelope = hankel_envelope(order, x)
    with mp.workprec(mp.prec + 3 * mp.mag(x)):
        return (mp.arg(envelope) / mp.pi - phase_lead(order) / x) * x**3


def modulus(order: int, x: Real) -> Real:
    return abs(hankel_envelope(order, x))


def bessel_wave() -> Iterator[str]:
    yield even_series("FULL_SINPI_OVER_X", "sin(pi x) / x", lambda x: mp.sinpi(x) / x, 0.012, 104)
    yield even_series("FULL_COSPI", "cos(pi x)", mp.cospi, 0.012, 104)
    for n in (0, 1):
        yield asymptotic_series(f"MODULUS{n}", f"sqrt(x) |J{n} + i Y{n}|", partial(modulus, n), 32, 102)
        yield define("the phase's a, over pi", f"double PHASE{n}_LEAD[3]", expansion(phase_lead(n), 3))
        yield asymptotic_series(f"PHASE{n}", "the phase's P, over pi,", partial(phase_rest, n), 32, 103)


HEADERS = (
    *(constants, exp, log, trig, atan, erf, erfinv, gamma, digamma, activations),
    *(bessel_i, bessel_origin, bessel_j, bessel_y, bessel_wave),
)


def header_text(definitions: Iterable[str]) -> str:
    opening = '// Generated by tools/gen_series.py. Do not edit.\n#include "series.cuh"'
    return "\n\n".join([opening, "namespace double_double {", *definitions, "}  // namespace double_double\n"])


def main(argv: Sequence[str] | None = None) -> int:
    headers = {header.__name__: header for header in HEADERS}
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", metavar="TABLE", help=f"default: all of {', '.join(headers)}")
    args = parser.parse_args(argv)
    if unknown := sorted(set(args.names) - set(headers)):
        parser.error(f"unknown table {unknown[0]!r}. Choose from {', '.join(headers)}.")
    tables = ((TABLES / f"{name}.cuh", header_text(headers[name]())) for name in args.names or headers)
    return write_or_check(tables, args.check, "python -m tools.gen_series")


if __name__ == "__main__":
    sys.exit(main())
