"""Arguments that reach every branch, table cell and awkward neighbourhood of the double-double references."""

import itertools
import math

import mpmath
import numpy as np

from mathlib.core.floats import from_ordinals, to_ordinals
from mathlib.core.formats import F64

SPECIAL = np.array([0, 5e-324, F64.min_normal, 0.5, 1, 2, 3, F64.max, math.inf])
SPECIAL = np.concatenate([SPECIAL, -SPECIAL, [math.nan]])
THRESHOLDS = [2.0**-200, 2.0**-30, 0.5, 1, 1.5, 2, 10, 16, 32, 40, 100, 256, 1000, 2.0**52, 2.0**60, 2.0**68, 2.0**100]
HARDEST_ANGLE = math.ldexp(6381956970095103, 797)  # the double nearest a multiple of pi / 2

GRADIENT_ZEROS = [-1.278464542761074, -0.7517915246935645, -0.7524614220710163, -1.1924312145154952]

BESSEL = ("j0", "j1", "y0", "y1")
DENSE = {
    **dict.fromkeys(("exp", "expm1", "sinh", "cosh", "cyl_bessel_i0", "cyl_bessel_i1"), (-760, 760)),
    **dict.fromkeys(("asin", "acos", "atanh", "erfinv"), (-1, 1)),
    **dict.fromkeys(("erfc", "erfcx", "normcdf", "lgamma", *BESSEL), (-48, 48)),
    **dict.fromkeys(("gelu", "gelu_grad", "gelu_tanh", "gelu_tanh_grad", "log_ndtr", "i0e", "i1e"), (-48, 48)),
    "logit": (0, 1),
    "exp2": (-1100, 1100),
    "exp10": (-330, 330),
    "tgamma": (-190, 190),
    "erfcinv": (0, 2),
    "normcdfinv": (0, 1),
}


def neighbours(points, steps=(-1, 0, 1)):
    return from_ordinals(np.add.outer(to_ordinals(points, F64), np.array(steps)).ravel(), F64)


def any_bits(rng, shape):
    return rng.integers(0, 1 << 64, shape, np.uint64).view(np.float64)


def log_uniform(rng, low, high, shape):
    return rng.choice([-1, 1], shape) * np.ldexp(rng.uniform(1, 2, shape), rng.integers(low, high, shape))


def around(rng, points, count):
    """Values at every distance from the points, from one ULP to a few percent."""
    steps = np.rint(log_uniform(rng, -1, 48, count)).astype(np.int64)
    return from_ordinals(to_ordinals(rng.choice(points, count), F64) + steps, F64)


def bessel_zeros(kind, order, ranks):
    """Close to the zeros of these ranks: SciPy's own below 100, and McMahon's expansion beyond."""
    from scipy import special

    first = (special.jn_zeros if kind == "j" else special.yn_zeros)(order, 100)
    with mpmath.workprec(120):
        turns = [(rank + mpmath.mpf(order) / 2 - (0.25 if kind == "j" else 0.75)) * mpmath.pi for rank in ranks]
        far = [float(turn - (4 * order**2 - 1) / (8 * turn)) for turn in turns]
    return [first[rank - 1] if rank <= 100 else x for rank, x in zip(ranks, far, strict=True)]


def lgamma_zeros():
    """Bisect between each pole below -2 and the middles of the intervals beside it."""
    zeros = []
    for half in range(4, 38):
        pole, middle = -float((half + 1) // 2), -(half // 2) - 0.5
        while (x := (pole + middle) / 2) not in (pole, middle):
            pole, middle = (x, middle) if math.lgamma(x) > 0 else (pole, x)
        zeros.append(middle)
    return zeros


def near_quarter_turns():
    """Doubles of many sizes that are unusually near a multiple of pi / 4, from continued fractions."""
    points = []
    with mpmath.workprec(1300):
        for exponent in range(-40, 970, 56):
            rest, previous, denominator = mpmath.frac(mpmath.ldexp(4 / mpmath.pi, exponent)), 0, 1
            while (following := int(1 / rest) * denominator + previous) < 2**53:
                rest, previous, denominator = mpmath.frac(1 / rest), denominator, following
            points.append(math.ldexp(denominator, exponent))
    return [*points, HARDEST_ANGLE, HARDEST_ANGLE / 2]


def hard_inputs(name):
    """Zeros, poles, and where the result leaves the range."""
    if name in ("sin", "cos", "tan", "sincos"):
        return [*(np.arange(1, 9) * math.pi / 2), *near_quarter_turns()]
    if name in BESSEL:
        return [*bessel_zeros(name[0], int(name[1]), [*range(1, 24), 10**4, 10**6, 10**9]), *near_quarter_turns()]
    if name in ("lgamma", "tgamma"):
        return [*lgamma_zeros(), 1, 2, -1, -2, -3, -17, -18, -170, -184, 171.6243769563027, 2.5599833278516383e305]
    if name.endswith("_grad"):
        return [*GRADIENT_ZEROS, *(zero + reach for zero in GRADIENT_ZEROS for reach in (-0.125, 0.125)), -38.6, -745]
    if name == "digamma":
        return [1.4616321449683622, -1, -2, -1000, 2.0**-1024, -(2.0**-1024)]
    if "pi" in name:
        return [0.25, 0.5, 1, 1.5, 2, 2.0**51 + 0.5, 2.0**52 + 1]
    return [1, -1, 0.5, 2, 709.782712893384, -745.1332191019411, 1024, -1074, 27.2, -26.62873571375149, -38.4]


def unary(name, rng, count):
    edges = rng.choice(np.ldexp.outer(np.arange(16, 32.0), np.arange(-5, 1)).ravel(), count)
    cells = (rng.integers(0, 256, count) + 0.5) / rng.choice([64, 256], count)
    marks = hard_inputs(name)
    return [
        SPECIAL,
        neighbours([*THRESHOLDS, *np.negative(THRESHOLDS)], (-1, 0)),
        neighbours(marks),
        around(rng, marks, 2 * count),
        neighbours([*edges, *cells], (-1, 0)),
        any_bits(rng, count),
        log_uniform(rng, -1074, -1015, count // 4),
        log_uniform(rng, -70, 70, count),
        log_uniform(rng, -10, 6, 2 * count),
        rng.uniform(*DENSE.get(name, (-8, 8)), 3 * count),
    ]


def orders(rng, count):
    n = rng.integers(0, 129, count)
    return [
        list(itertools.product([-3, -2, -1, 0, 1, 2, 3, 128], SPECIAL)),
        np.c_[n, any_bits(rng, count)],
        np.c_[n, n * rng.uniform(0.8, 1.2, count)],
        np.c_[n, neighbours(n, [0])],
        np.c_[n, log_uniform(rng, -12, 14, count)],
        np.c_[n % 8, rng.uniform(0, 48, count)],
        np.c_[n % 4, log_uniform(rng, -1074, 0, count)],
    ]


def powers(rng, count, whole):
    bases = np.concatenate([np.abs(any_bits(rng, count)), around(rng, [1.0], count), rng.uniform(0, 4, 2 * count)])
    bases = bases[np.isfinite(bases) & (bases != 1)]
    exponents = rng.uniform(-1100, 1100, len(bases)) / np.log2(bases)
    integers = np.rint(exponents).clip(-(2**31), 2**31 - 1)
    rows = [np.c_[bases * rng.choice([-1, 1], len(bases)), integers]]
    if whole:
        return [*rows, list(itertools.product(SPECIAL, [0, 1, -1, 2, -2, 3, -3, 2**31 - 1, -(2**31)]))]
    return [*rows, np.c_[bases, exponents], *vectors(rng, count, 2)]


def vectors(rng, count, size):
    shape = (count, size)
    return [
        list(itertools.product(SPECIAL, repeat=2)) if size == 2 else rng.choice(SPECIAL, (4 * count, size)),
        any_bits(rng, shape),
        rng.uniform(-4, 4, shape),
        rng.integers(-12, 13, shape) / 2,
        log_uniform(rng, -40, 40, shape),
        log_uniform(rng, -1074, -1015, shape),
        log_uniform(rng, 1018, 1024, shape),
        log_uniform(rng, -3, 3, shape) * log_uniform(rng, -1000, 1000, (count, 1)),
    ]


def arguments(case, count, seed=0):
    """Rows of arguments, about `count` of each kind."""
    rng, size = np.random.default_rng(seed), len(case.signature.args)
    if case.name in ("jn", "yn"):
        groups = orders(rng, count)
    elif case.name == "pow":
        groups = powers(rng, count, whole=case.signature.args[1] != F64)
    else:
        groups = unary(case.name, rng, count) if size == 1 else vectors(rng, count, size)
    return np.concatenate([np.reshape(group, (-1, size)) for group in groups], dtype=np.float64)
