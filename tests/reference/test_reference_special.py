"""Special values, as C's Annex F and CUDA's manual list them, and arguments too large for a naive evaluation."""

from math import inf, nan, pi

import numpy as np
import pytest
from reference.comparison import assert_same

from mathlib import reference
from mathlib.catalog import FUNCTIONS, STANDARD
from mathlib.core.floats import from_ordinals, round_to, to_float64
from mathlib.core.formats import F64, FORMATS, I32
from mathlib.reference.truth import truth

# The results at +0, -0, inf and -inf, then pairs of a further argument and its result.
UNARY = {
    "sin tan": (0.0, -0.0, nan, nan),
    "cos": (1, 1, nan, nan),
    "sinpi": (0.0, -0.0, nan, nan, (3, 0.0), (-3, -0.0), (2, 0.0), (-2, -0.0), (1.5, -1)),
    "cospi": (1, 1, nan, nan, (0.5, 0.0), (-0.5, 0.0), (1.5, 0.0), (3, -1)),
    "asin": (0.0, -0.0, nan, nan, (2, nan), (-1, -pi / 2)),
    "acos": (pi / 2, pi / 2, nan, nan, (1, 0.0), (-1, pi), (-2, nan)),
    "atan": (0.0, -0.0, pi / 2, -pi / 2),
    "sinh asinh cbrt cyl_bessel_i1": (0.0, -0.0, inf, -inf),
    "cosh cyl_bessel_i0": (1, 1, inf, inf),
    "tanh erf": (0.0, -0.0, 1, -1),
    "acosh": (nan, nan, inf, nan, (1, 0.0), (0.5, nan)),
    "atanh erfinv": (0.0, -0.0, nan, nan, (1, inf), (-1, -inf), (2, nan)),
    "exp exp2 exp10": (1, 1, inf, 0.0, (2048, inf), (-2048, 0.0)),
    "expm1": (0.0, -0.0, inf, -1),
    "log log2 log10": (-inf, -inf, inf, nan, (1, 0.0), (-1, nan)),
    "log1p": (0.0, -0.0, inf, nan, (-1, -inf), (-2, nan)),
    "sqrt": (0.0, -0.0, inf, nan, (-1, nan)),
    "rsqrt": (inf, -inf, 0.0, nan, (-1, nan)),
    "rcbrt": (inf, -inf, 0.0, -0.0, (-8, -0.5)),
    "erfc": (1, 1, 0.0, 2),
    "erfcinv": (inf, inf, nan, nan, (1, 0.0), (2, -inf), (3, nan), (-1, nan)),
    "erfcx": (1, 1, 0.0, inf, (-64, inf)),
    "normcdf": (0.5, 0.5, 1, 0.0),
    "normcdfinv": (-inf, -inf, nan, nan, (0.5, 0.0), (1, inf), (2, nan)),
    "lgamma": (inf, inf, inf, inf, (1, 0.0), (2, 0.0), (-3, inf)),
    "tgamma": (inf, -inf, inf, nan, (-3, nan), (256, inf)),
    "j0": (1, 1, 0.0, 0.0),
    "j1": (0.0, -0.0, 0.0, -0.0),
    "y0 y1": (-inf, -inf, 0.0, nan, (-1, nan)),
}
SPECIAL = {
    name: [*zip((0.0, -0.0, inf, -inf), row, strict=False), (nan, nan), *row[4:]]
    for names, row in UNARY.items()
    for name in names.split()
}
SPECIAL["pow"] = [
    *[(nan, 0, 1), (1, nan, 1), (-1, inf, 1), (-1, -inf, 1), (-2, 0.5, nan), (2, nan, nan)],
    *[(-0.0, -3, -inf), (-0.0, -2, inf), (-0.0, 3, -0.0), (-0.0, 0.5, 0.0), (0.0, -inf, inf)],
    *[(0.5, inf, 0.0), (-0.5, -inf, inf), (-2, inf, inf), (2, -inf, 0.0)],
    *[(-inf, -3, -0.0), (-inf, -0.5, 0.0), (-inf, 3, -inf), (-inf, 0.5, inf), (inf, -1, 0.0)],
]
SPECIAL["atan2"] = [
    *[(0.0, -0.0, pi), (-0.0, -0.0, -pi), (0.0, 0.0, 0.0), (-0.0, 0.0, -0.0), (-0.0, -1, -pi), (-0.0, 1, -0.0)],
    *[(-1, 0.0, -pi / 2), (1, -inf, pi), (-1, inf, -0.0), (inf, 1, pi / 2), (inf, -inf, 3 * pi / 4), (nan, 0, nan)],
]
SPECIAL["hypot"] = [(-inf, nan, inf), (nan, inf, inf), (nan, 1, nan), (-0.0, -0.0, 0.0), (-3, 0.0, 3)]
SPECIAL["rhypot"] = [(-inf, nan, 0.0), (nan, 1, nan), (-0.0, 0.0, inf)]
SPECIAL["fma"] = [(inf, 0, 1, nan), (inf, 1, -inf, nan), (-0.0, 1, -0.0, -0.0), (1, 1, -1, 0.0)]
SPECIAL["add_rd"] = [(1, -1, -0.0), (0.0, -0.0, -0.0), (0.0, 0.0, 0.0)]
SPECIAL["add_ru"] = [(1, -1, 0.0), (-0.0, -0.0, -0.0)]


def test_every_standard_function_has_special_values():
    assert {function.name for function in STANDARD} <= set(SPECIAL)


@pytest.mark.parametrize("name", SPECIAL)
def test_special_values(name):
    for fmt in FORMATS:
        *arrays, wanted = (round_to(column, fmt) for column in zip(*SPECIAL[name], strict=True))
        assert_same(getattr(reference, name)(*arrays), wanted, arrays)
        signature = next(each for each in FUNCTIONS[name].signatures if each.dtype == fmt)
        singly = [truth(name, signature, row[:-1]).rounded for row in SPECIAL[name]]
        assert_same(round_to(singly, fmt), wanted, arrays)


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_a_signalling_nan_is_like_any_other(fmt):
    signalling, one = from_ordinals([fmt.infinity_bits + 1], fmt), round_to([1], fmt)
    results = [reference.pow(one, signalling), reference.pow(signalling, 0.0), reference.fmax(signalling, one)]
    assert to_float64(np.concatenate(results)).tolist() == [1, 1, 1]


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_directed_rounding_at_the_ends_of_the_range(fmt):
    big, small = round_to([fmt.max, -fmt.max], fmt), round_to([fmt.min_subnormal, -fmt.min_subnormal], fmt)
    for mode, overflowed, underflowed in [
        ("rn", [inf, -inf], [0.0, -0.0]),
        ("rz", [fmt.max, -fmt.max], [0.0, -0.0]),
        ("ru", [inf, -fmt.max], [fmt.min_subnormal, -0.0]),
        ("rd", [fmt.max, -inf], [0.0, -fmt.min_subnormal]),
    ]:
        multiply = getattr(reference, f"mul_{mode}")
        assert_same(multiply(big, 2.0), round_to(overflowed, fmt), [big])
        assert_same(multiply(small, 0.5), round_to(underflowed, fmt), [small])


@pytest.mark.parametrize(
    ("name", "args", "wanted"),
    [
        *[(name, (F64.max,), inf) for name in ("exp", "exp10", "expm1", "sinh", "tgamma", "lgamma", "cyl_bessel_i0")],
        *[(name, (-F64.max,), 0.0) for name in ("exp", "exp2", "normcdf")],
        ("erfc", (F64.max,), 0.0),
        ("erfcx", (-F64.max,), inf),
        ("tgamma", (-(2.0**51) - 0.5,), -0.0),
        ("cospi", (F64.max,), 1.0),
        ("pow", (1 + 2.0**-52, F64.max), inf),
        ("pow", (-0.5, I32.max), -0.0),
        ("ldexp", (5e-324, I32.max), inf),
        ("jn", (I32.max, 1e9), 0.0),
        ("jn", (I32.min, 1.0), 0.0),
        ("yn", (I32.max, 1e9), -inf),
    ],
)
def test_huge_arguments(name, args, wanted):
    assert getattr(reference, name)(*args).hex() == wanted.hex()


@pytest.mark.parametrize("n", [5000, 10**6, I32.max - 1])
@pytest.mark.parametrize("ratio", [0.99999, 1, 1.00001, 2, 1e6, 1e200])
def test_huge_orders_satisfy_the_wronskian(n, ratio):
    """DLMF 10.5.2. MPFR cannot reach these."""
    x = float(n * ratio)
    (j, j_next), (y, y_next) = (function([n, n + 1], x) for function in (reference.jn, reference.yn))
    rounding_error = 2.0**-50 * (abs(j_next * y) + abs(j * y_next))
    assert abs(j_next * y - j * y_next - 2 / (pi * x)) <= rounding_error
