"""int8, uint8, int4 and tf32, and integer arguments, against exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from codes.groups import FROM_INTEGERS, encodings, inputs

from mathlib.core.codes import ROUNDINGS
from mathlib.core.formats import F32, F64, TARGETS_ONLY, TF32
from mathlib.reference import decode, encode

LIMITS = {"int8": (-128, 127), "uint8": (0, 255), "int4": (-8, 7)}
LARGEST = {"tf32": (2 - 2**-10) * 2.0**127, "bfloat16": (2 - 2**-7) * 2.0**127, "float8_e4m3fn": 448}


def exactly_rounded(x, fmt, rounding, random):
    """With saturation."""
    low, high = LIMITS.get(fmt.name) or (-LARGEST[fmt.name], LARGEST[fmt.name])
    x = Fraction(min(max(x, low), high))
    binade = abs(x.numerator).bit_length() - x.denominator.bit_length()
    step = 1 if fmt.name in LIMITS else Fraction(2) ** (max(binade, fmt.emin) - fmt.precision + 1)
    if rounding == "stochastic":
        return (math.trunc(x / step) + (Fraction(random, 2**32) < abs(x / step) % 1) * (1 if x > 0 else -1)) * step
    return {"nearest": round, "zero": math.trunc, "up": math.ceil, "down": math.floor}[rounding](x / step) * step


@pytest.mark.parametrize(
    ("fmt", "source"), [*((fmt, F32) for fmt in TARGETS_ONLY), (TF32, F64), *FROM_INTEGERS], ids=str
)
def test_the_reference_rounds_once(fmt, source):
    x, random = inputs(encodings(fmt, source))
    chosen = np.random.default_rng(0).choice(np.flatnonzero(x == x), 400)
    x, random = x[chosen], random[chosen]
    for rounding in ROUNDINGS:
        got = decode(encode(x, fmt, rounding, True, random if rounding == "stochastic" else None), fmt)
        pairs = zip(x.tolist(), random.tolist(), strict=True)
        assert got.tolist() == [exactly_rounded(each, fmt, rounding, word) for each, word in pairs], rounding


def test_small_cases():
    assert encode([127.6, 0.75, 2.5, -1, -300, math.inf, math.nan], "int8").tolist() == [127, 1, 2, 255, 128, 127, 0]
    assert encode([-3, 255.5, math.nan], np.uint8, saturate=False).tolist() == [0, 255, 0]
    assert encode([-9, -1, 7.5], "int4").tolist() == [8, 15, 7]
    assert decode([0xF8, 0x0F], "int4").tolist() == [-8, -1] and decode(np.int8(-128), "int8") == -128
    assert encode(1 + 3 * 2**-12, "tf32").view(np.float32) == 1.0009765625
    assert encode([math.nan, 3.4028e38, -0.0], "TF32").tolist() == [0x7FFFE000, 0x7F800000, 0x80000000]
    assert decode(0x3F801FFF, "tf32") == 1
    assert decode(encode([259, 2**62 + 2**54 + 1], "bfloat16"), "bfloat16").tolist() == [260, 2**62 + 2**55]
