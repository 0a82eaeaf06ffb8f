"""The formats and `mathlib.reference`'s conversions, against ml_dtypes, gfloat and exact fractions."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from codes.groups import boundaries, magnitudes

from mathlib.core.codes import SCALED
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.floats import (
    from_ordinals,
    ordinal_limits,
    round_to,
    same_bits,
    steps_between,
    to_float64,
    to_ordinals,
)
from mathlib.core.formats import E2M1, E4M3, E4M3_UZ, E5M2, E5M2_UZ, E8M0, F32, F64, NARROW, parse_dtype
from mathlib.reference import block_scale, decode, encode

each_format = pytest.mark.parametrize("fmt", [*SCALED, E8M0], ids=str)
each_signed_format = pytest.mark.parametrize("fmt", SCALED, ids=str)


@each_format
def test_limits_and_values_are_those_of_ml_dtypes(fmt):
    info = ml_dtypes.finfo(fmt.numpy)
    theirs = tuple(map(float, (info.max, info.smallest_normal, info.smallest_subnormal)))
    assert (fmt.max, fmt.min_normal, fmt.min_subnormal) == theirs
    every = np.arange(1 << fmt.bits, dtype=fmt.storage.numpy)
    assert same_bits(decode(every, fmt), every.view(fmt.numpy).astype(np.float32)).all()
    assert same_bits(decode(every.view(fmt.numpy), fmt), decode(every, fmt)).all()


@each_format
def test_rounding_to_nearest_without_saturation_gives_the_codes_of_ml_dtypes(fmt):
    x = boundaries(fmt, F32)
    x = x[~np.isnan(x)]
    if fmt == E8M0:  # ml_dtypes rounds every float32 subnormal above 2^-127 up
        x = x[~((x > 2.0**-127) & (x < 1.5 * 2.0**-127))]
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(encode(x, fmt, saturate=False), x.astype(fmt.numpy).view(fmt.storage.numpy))


def gfloat_format(fmt):
    gfloat = pytest.importorskip("gfloat")
    from gfloat import formats

    if fmt in (E4M3_UZ, E5M2_UZ):
        finite = {"domain": gfloat.Domain.Finite, "has_nz": False, "num_high_nans": 0, "has_subnormals": True}
        bias = {E4M3_UZ: 8, E5M2_UZ: 16}[fmt]
        return gfloat.FormatInfo(
            "fnuz", 8, fmt.precision, bias=bias, is_signed=True, is_twos_complement=False, **finite
        )
    name = {"float16": "binary16", "bfloat16": "bfloat16"}.get(fmt.name) or f"ocp_{fmt.name.split('_')[1][:4]}"
    return getattr(formats, f"format_info_{name}")


@each_signed_format
@pytest.mark.parametrize("saturate", [True, False])
def test_every_mode_agrees_with_gfloat(fmt, saturate):
    info, gfloat = gfloat_format(fmt), pytest.importorskip("gfloat")
    x = boundaries(fmt, F64)
    x = x[(np.abs(x) > 1e-300) | (x == 0)][:: 1 if fmt.bits <= 8 else 11]  # gfloat's scaling loses float64 subnormals
    modes = {"nearest": "TiesToEven", "zero": "TowardZero", "up": "TowardPositive", "down": "TowardNegative"}
    for ours, theirs in modes.items():
        with np.errstate(all="ignore"):
            wanted = gfloat.round_ndarray(info, x, gfloat.RoundMode[theirs], sat=saturate or not fmt.has_nan)
        assert same_bits(to_float64(decode(encode(x, fmt, ours, saturate), fmt)), wanted).all(), ours


@pytest.mark.parametrize(
    ("x", "fmt", "options", "wanted"),
    [
        (1.0625001, "float8_e4m3fn", {}, 1.125),
        (1.0625 + 2**-50, "float8_e4m3fn", {}, 1.125),
        (126.25, "float8_e4m3fn", {}, 128),
        (9, "float8_e5m2", {}, 8),
        ([0.25, 1.25, 2.5, 5], "float4_e2m1fn", {}, [0, 1, 2, 4]),
        ([math.inf, -math.inf, 1e9], "float8_e5m2", {}, [57344, -57344, 57344]),
        ([math.inf, -3.4e38], "bfloat16", {}, [math.inf, -math.inf]),
        ([-math.inf, 65519, 65520], "float16", {}, [-math.inf, 65504, math.inf]),
        ([-math.inf, 65520], "float16", {"saturate": True}, [-65504, 65504]),
        ([-math.inf, 61439, 61440], "float8_e5m2", {"saturate": False}, [-math.inf, 57344, math.inf]),
        ([464, 465], "float8_e4m3fn", {"saturate": False}, [448, math.nan]),
        ([1e9, math.inf], "float8_e4m3fn", {"saturate": False, "rounding": "zero"}, [448, math.nan]),
        ([math.nan, -math.nan, -math.inf], "float4_e2m1fn", {"saturate": False}, [6, 6, -6]),
        ([0.0, -0.0, -1, 1.5, 3, math.inf], "float8_e8m0fnu", {}, [2.0**-127, 2.0**-127, math.nan, 2, 4, 2.0**127]),
        ([1e-50, 1 + 2**-52, 4], "float8_e8m0fnu", {"rounding": "up"}, [2.0**-127, 2, 4]),
    ],
)
def test_small_cases(x, fmt, options, wanted):
    np.testing.assert_array_equal(decode(encode(x, fmt, **options), fmt), wanted)


def test_a_format_without_negative_zero():
    assert encode([-1e-9, -0.0, math.nan], "float8_e4m3fnuz").tolist() == [0, 0, 0x80]
    assert np.isnan(decode(0x80, "float8_e4m3fnuz"))


@each_format
def test_stochastic_rounding_is_unbiased(fmt):
    """Bisection counts, among all 2^32 random words, those that round away from zero. That gives the exact mean."""
    rng, table = np.random.default_rng(1), magnitudes(fmt)[:-1]
    below = rng.integers(0, table.size - 1, 200)
    x = table[below] + np.diff(table)[below] * rng.random(200) ** 8
    x *= rng.choice([-1, 1], 200) if fmt.specials.signed else 1
    count = np.zeros(200, np.int64)
    for bit in reversed(range(32)):
        rounded = decode(encode(x, fmt, "stochastic", random=count + (1 << bit) - 1), fmt)
        assert np.all((abs(rounded) == table[below]) | (abs(rounded) == table[below + 1]))
        count += (abs(rounded) > table[below]).astype(np.int64) << bit
    for size, low, step, away in zip(abs(x), table[below], np.diff(table)[below], count.tolist(), strict=True):
        assert 0 <= Fraction(away, 2**32) - Fraction(size - low) / Fraction(step) < Fraction(1, 2**32)


@each_signed_format
def test_block_scales_follow_their_rules(fmt):
    amax = boundaries(fmt, F64)[-4000:]
    amax = abs(amax[(abs(amax) > fmt.max * 2.0**-127) & (abs(amax) < fmt.max * 2.0**127)])
    floor, ceil = (to_float64(decode(block_scale(amax, fmt, rule), E8M0)) for rule in ("floor", "ceil"))
    assert amax.size > 500
    assert np.all((2.0**fmt.emax <= amax / floor) & (amax / floor < 2.0 ** (fmt.emax + 1)))
    assert np.all((fmt.max / 2 < amax / ceil) & (amax / ceil <= fmt.max))
    for rule in ("floor", "ceil"):
        specials = [0.0, -0.0, 1e-300, 1e300, math.inf, -math.inf, math.nan, -fmt.max]
        assert block_scale(specials, fmt, rule).tolist() == [0, 0, 0, 254, 255, 255, 255, 127]


def test_the_floor_rule_agrees_with_gfloat():
    gfloat = pytest.importorskip("gfloat")
    for amax in np.exp2(np.random.default_rng(2).uniform(-140, 127, 200)):
        assert decode(block_scale(amax, E2M1), E8M0) == gfloat.compute_scale_amax(2, np.array([amax]))


def test_shapes_and_types():
    assert encode(np.ones((2, 3), ml_dtypes.bfloat16), "e4m3").dtype == np.uint8
    assert encode(1.0, "bfloat16", "stochastic", random=np.zeros((2, 1), np.int32)).tolist() == [[0x3F80]] * 2
    assert type(encode(1, "float16")) is np.uint16 and type(decode(1, "e2m1")) is np.float32
    assert encode(np.empty((0, 2)), E4M3).shape == (0, 2)
    assert decode(0x72, "e2m1") == 1


def test_the_spellings_of_triton_and_torch():
    tl = pytest.importorskip("triton.language")
    spelled = [tl.float8e4nv, tl.float8e5, tl.float8e4b8, tl.float8e5b16, "float8e4nv", "torch.float4_e2m1fn_x2"]
    assert list(map(parse_dtype, spelled)) == [E4M3, E5M2, E4M3_UZ, E5M2_UZ, E4M3, E2M1]
    assert parse_dtype(ml_dtypes.float8_e8m0fnu) == E8M0


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: encode(1.0, "float8"), UsageError, "no format 'float8'.*float8_e4m3fn.*float4_e2m1fn.*bfloat16"),
        (lambda: encode(1.0, ml_dtypes.float8_e4m3), UsageError, "no format 'float8_e4m3'"),
        (lambda: decode(1, "float32"), UsageError, "no format 'float32'"),
        (lambda: encode(1.0, E4M3, "rn"), UsageError, "nearest, zero, up, down, stochastic"),
        (lambda: encode(1.0, E4M3, saturate="no"), UsageError, "True or False"),
        (lambda: encode(1.0, E4M3, "stochastic"), UsageError, "needs random="),
        (lambda: encode(1.0, E4M3, random=1), UsageError, "takes no random bits"),
        (lambda: encode(1.0, E4M3, "stochastic", random=0.5), UnsupportedError, "32 random bits"),
        (lambda: encode(1.0, E4M3, "stochastic", random=np.uint16(1)), UnsupportedError, "32 random bits"),
        (lambda: encode([1, 2], E4M3, "stochastic", random=[1, 2, 3]), UsageError, "cannot broadcast"),
        (lambda: encode(np.True_, E4M3), UnsupportedError, "or an integer, not bool"),
        (lambda: block_scale(np.uint8(1), E4M3), UnsupportedError, "not uint8"),
        (lambda: block_scale(1.0, "int8"), UsageError, "no format 'int8'"),
        (lambda: decode(1.0, E4M3), UnsupportedError, "as uint8"),
        (lambda: decode(np.uint8(1), "bfloat16"), UnsupportedError, "as uint16"),
        (lambda: block_scale(1.0, E8M0), UsageError, "no format 'float8_e8m0fnu'"),
        (lambda: block_scale(1.0, E2M1, "even"), UsageError, "floor, ceil"),
    ],
)
def test_a_bad_call_says_what_exists(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("fmt", NARROW, ids=str)
def test_ordinals_and_rounding_for_measuring(fmt):
    first, last = ordinal_limits(fmt)
    values = from_ordinals(np.arange(first, last + 1), fmt)
    assert sorted(values.view(np.uint8)) == list(range(1 << fmt.bits))
    assert to_ordinals(values, fmt).tolist() == list(range(first, last + 1))
    numbers = values[~np.isnan(to_float64(values))]
    assert (steps_between(numbers[:-1], numbers[1:], fmt) == np.sign(np.diff(to_float64(numbers)))).all()
    x = boundaries(fmt, F64)
    x = x[~np.isnan(x)]
    for theirs, ours in {"rn": "nearest", "rz": "zero", "ru": "up", "rd": "down"}.items():
        assert same_bits(round_to(x, fmt, theirs), encode(x, fmt, ours, saturate=False).view(fmt.numpy)).all()
