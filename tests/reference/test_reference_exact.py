"""Functions that need no rounding, against their definitions on Python's integers and fractions."""

import math
import struct
from fractions import Fraction

import numpy as np
import pytest
from overloads.cases import inputs
from reference.comparison import assert_same

from mathlib import reference
from mathlib.catalog import FAMILIES, FUNCTIONS
from mathlib.core.formats import I32, Format, Integer
from mathlib.reference.entry import OnArrays
from mathlib.reference.families import ENTRIES

TO_WHOLE = {"rn": round, "rz": math.trunc, "rd": math.floor, "ru": math.ceil}


def half_away(x):
    return math.floor(abs(Fraction(x)) + Fraction(1, 2)) * (-1 if x < 0 else 1)


def as_float(to_whole):
    return lambda _, x: math.copysign(to_whole(x), x) if math.isfinite(x) else x


def as_integer(to_whole):
    def convert(signature, x):
        result = signature.results[0]
        if math.isnan(x):
            return 1 << result.bits - 1 if 64 in (result.bits, signature.dtype.bits) else 0
        return max(result.min, min(to_whole(x) if math.isfinite(x) else x, result.max))

    return convert


def divide(to_whole, x, y):
    if not math.isfinite(x) or math.isnan(y) or y == 0:
        return math.nan, 0
    if math.isinf(y):
        return x, 0
    quotient = to_whole(Fraction(x) / Fraction(y))
    rest = float(Fraction(x) - quotient * Fraction(y))
    return rest or math.copysign(0, x), abs(quotient) % 8 * (-1 if quotient < 0 else 1)


def floored(signature, x, y):
    """x // y and x % y, in exact arithmetic wherever Python's floats would round."""
    if isinstance(signature.dtype, Integer):
        return divmod(x, y) if y else (0, 0)
    if y == 0:
        return x * math.copysign(math.inf, y), math.nan
    if not (x and math.isfinite(x) and math.isfinite(y)):
        return divmod(x, y)
    quotient, rest = divmod(Fraction(x), Fraction(y))
    gmpy2 = pytest.importorskip("gmpy2")
    with gmpy2.context(precision=signature.dtype.precision):
        return float(gmpy2.mpfr(quotient)), float(gmpy2.mpfr(rest)) or math.copysign(0, y)


def pick(choose):
    def call(_, *pair):
        numbers = [x for x in pair if not math.isnan(x)]
        return choose(numbers, key=lambda x: (x, math.copysign(1, x)), default=math.nan)

    return call


def keeping_nan(choose):
    return lambda _, *pair: math.nan if any(map(math.isnan, pair)) else pick(choose)(_, *pair)


def next_after(signature, x, y):
    scalar = signature.dtype.numpy.type
    with np.errstate(all="ignore"):
        return y if x == y else float(np.nextafter(scalar(x), scalar(y)))


def logb(x):
    return -math.inf if x == 0 else math.frexp(x)[1] - 1 if math.isfinite(x) else abs(x)


def digits(signature, x):
    return f"{x % 2**signature.dtype.bits:0{signature.dtype.bits}b}"


def recast(source, result):
    return lambda _, *words: struct.unpack(f">{result}", struct.pack(f">{source}", *words))[0]


def byte_perm(_, x, y, selector):
    pool = struct.pack("<II", x % 2**32, y % 2**32)
    return int.from_bytes(bytes(pool[selector >> shift & 7] for shift in (0, 4, 8, 12)), "little")


def mul24(signature, x, y):
    offset = 2**23 * signature.dtype.signed
    return ((x + offset) % 2**24 - offset) * ((y + offset) % 2**24 - offset)


MODELS = {
    "floor": as_float(math.floor),
    "ceil": as_float(math.ceil),
    "trunc": as_float(math.trunc),
    "rint": as_float(round),
    "nearbyint": as_float(round),
    "round": as_float(half_away),
    "llrint": as_integer(round),
    "llround": as_integer(half_away),
    "floor_divide": lambda *args: floored(*args)[0],
    "mod": lambda *args: floored(*args)[1],
    "fmod": lambda _, x, y: divide(math.trunc, x, y)[0],
    "remainder": lambda _, x, y: divide(round, x, y)[0],
    "remquo": lambda _, x, y: divide(round, x, y),
    "modf": lambda _, x: math.modf(x),
    "abs": lambda _, x: abs(x),
    "fabs": lambda _, x: abs(x),
    "copysign": lambda _, x, y: math.copysign(x, y),
    "fmin": pick(min),
    "fmax": pick(max),
    "minimum": keeping_nan(min),
    "maximum": keeping_nan(max),
    "clamp": lambda _, x, low, high: keeping_nan(min)(_, keeping_nan(max)(_, x, low), high),
    "sign": lambda _, x: x if math.isnan(x) else (x > 0) - (x < 0),
    "saturatef": lambda _, x: min(x, 1) if x > 0 else 0,
    "nextafter": next_after,
    "frexp": lambda _, x: math.frexp(x),
    "logb": lambda _, x: logb(x),
    "ilogb": lambda _, x: I32.min if math.isnan(x) else max(I32.min, min(logb(x), I32.max)),
    "signbit": lambda _, x: math.copysign(1, x) < 0,
    "isnan": lambda _, x: math.isnan(x),
    "isinf": lambda _, x: math.isinf(x),
    **dict.fromkeys(("isfinite", "finitef", "isfinited"), lambda _, x: math.isfinite(x)),
    **{
        function.name: as_integer(TO_WHOLE[function.rounding])
        for function in FAMILIES["conversion"]
        if isinstance(function.signatures[0].results[0], Integer)
    },
    "int_as_float": recast("i", "f"),
    "uint_as_float": recast("I", "f"),
    "float_as_int": recast("f", "i"),
    "float_as_uint": recast("f", "I"),
    "longlong_as_double": recast("q", "d"),
    "double_as_longlong": recast("d", "q"),
    "hiloint2double": recast("ii", "d"),
    "double2hiint": recast("d", "i4x"),
    "double2loint": recast("d", "4xi"),
    "clz": lambda signature, x: (digits(signature, x) + "1").index("1"),
    "popc": lambda signature, x: digits(signature, x).count("1"),
    "ffs": lambda signature, x: digits(signature, x)[::-1].find("1") + 1,
    "brev": lambda signature, x: int(digits(signature, x)[::-1], 2),
    "byte_perm": byte_perm,
    "mulhi": lambda signature, x, y: x * y >> signature.dtype.bits,
    "umulhi": lambda s, x, y: int(digits(s, x), 2) * int(digits(s, y), 2) >> s.dtype.bits,
    "mul24": mul24,
    "sad": lambda _, x, y, z: abs(x - y) + z,
    "hadd": lambda _, x, y: (x + y) >> 1,
    "rhadd": lambda _, x, y: (x + y + 1) >> 1,
}


def to_array(values, dtype):
    if isinstance(dtype, Format):
        with np.errstate(over="ignore"):
            return np.array(values, float).astype(dtype.numpy)
    return np.array([int(value) % 2**dtype.bits for value in values], dtype.storage.numpy).view(dtype.numpy)


def test_every_exact_function_has_a_model():
    assert set(MODELS) == {name for name, entry in ENTRIES.items() if isinstance(entry, OnArrays)}


@pytest.mark.parametrize("name", MODELS)
def test_agrees_with_the_definition(name):
    function = FUNCTIONS[name]
    for signature in function.signatures:
        arrays = inputs(function, signature, 400 * len(function.params))
        if name in ("float_as_int", "float_as_uint"):  # Python quiets a signalling NaN
            arrays = (arrays[0][~np.isnan(arrays[0])],)
        wanted = [MODELS[name](signature, *args) for args in zip(*(array.tolist() for array in arrays), strict=True)]
        got = getattr(reference, name)(*arrays)
        outputs = zip(got, zip(*wanted, strict=True), strict=True) if function.outputs else [(got, wanted)]
        for (result, values), dtype in zip(outputs, signature.results, strict=True):
            with np.errstate(invalid="ignore"):
                assert_same(result, to_array(values, dtype), arrays)


def test_bit_casts_keep_the_payload_of_a_signalling_nan():
    bits = np.array([0x7F800001, 0xFFA00000], np.uint32)
    assert reference.float_as_uint(reference.uint_as_float(bits)).tolist() == bits.tolist()
