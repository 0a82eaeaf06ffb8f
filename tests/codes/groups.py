"""The conversions in groups, hard inputs for each group, and its kernel in every language.

A kernel takes (x, random, out, n), and writes a row of n results to `out` for each conversion of its group.
"""

from typing import NamedTuple

import numpy as np

from mathlib.core.codes import CODED, Decoding, Encoding, every_conversion
from mathlib.core.floats import from_ordinals, round_to, to_ordinals
from mathlib.core.formats import (
    BF16,
    E4M3,
    F32,
    FORMATS,
    I16,
    I32,
    I64,
    INT8,
    TF32,
    U8,
    U32,
    U64,
    DType,
    Format,
    WholeFormat,
)
from mathlib.cpp.emitter import type_name
from mathlib.reference.codes import evaluate

BLOCK = 128


class Group(NamedTuple):
    name: str
    conversions: tuple
    source: DType
    row: DType

    def __str__(self):
        return self.name


def encodings(fmt, source):
    """Every encoding of a format, and then its block scales."""
    conversions = [each for each in every_conversion() if each.format == fmt and not isinstance(each, Decoding)]
    conversions = [each for each in conversions if isinstance(each, Encoding) or isinstance(source, Format)]
    return Group(f"{source}-{fmt}", tuple(conversions), source, fmt.storage)


DECODINGS = Group("decode", tuple(map(Decoding, CODED)), U32, F32)
GROUPS = [*(encodings(fmt, source) for source in FORMATS for fmt in CODED), DECODINGS]
FROM_INTEGERS = [(BF16, I32), (BF16, U64), (TF32, U32), (TF32, I64), (E4M3, I16), (INT8, I32), (INT8, U8)]
GROUPS += [encodings(*each) for each in FROM_INTEGERS]


def is_stochastic(conversion):
    return isinstance(conversion, Encoding) and conversion.rounding == "stochastic"


def magnitudes(fmt):
    """Each finite value without a sign, as ml_dtypes has it, and then the one that would come next."""
    if isinstance(fmt, WholeFormat):
        return np.arange(2.0**fmt.bits + 2)
    with np.errstate(invalid="ignore"):
        codes = np.arange(1 << (fmt.bits - fmt.specials.signed), dtype=fmt.storage.numpy) << fmt.padding
        values = codes.view(fmt.numpy).astype(np.float64)
    values = values[np.isfinite(values)]
    return np.append(values, 2 * values[-1] - (values[-2] if fmt.precision > 1 else 0))


def boundaries(fmt, source):
    """Every value and tie of the format, every boundary of a block scale, and the special values; with neighbours."""
    table, powers = magnitudes(fmt), 2.0 ** np.arange(-152, 130)
    step = 101 if fmt == TF32 else 1  # which has too many; both ends are among these
    ties = (table[1:] + table[:-1]) / 2
    points = [
        table[::step],
        table[-3:],
        ties[::step],
        ties[-2:],
        powers,
        powers * fmt.max,
        [0, source.min_normal, np.inf],
    ]
    centres = to_ordinals(round_to(np.concatenate(points), source), source)
    ordinals = np.append(centres[:, None] + np.arange(-1, 2), [source.nan_bits, source.nan_bits >> 1])
    return from_ordinals(np.concatenate([ordinals, ~ordinals]), source)


def integers(dtype, rng):
    """Short significands at every scale, which are values and ties, with their neighbours and some noise."""
    short = rng.integers(0, 1 << 13, 1024, np.uint64) << rng.integers(0, dtype.bits - 11, 1024, np.uint64)
    noisy = short | rng.integers(0, 1 << 12, 1024, np.uint64)
    ends = np.uint64([0, 1 << (dtype.bits - 1), 127, 128] * 16)
    sizes = np.concatenate([short - 1, short, short + 1, noisy, ends, ends - 1])
    return np.concatenate([sizes, -sizes]).astype(dtype.numpy)


def inputs(group, extra=1024):
    """x and random bits. Half of the random words lie at or beside the point where the rounding turns."""
    rng, fmt, source = np.random.default_rng(0), group.conversions[0].format, group.source
    if isinstance(group.conversions[0], Decoding):  # every code of 16 bits, and in the high half too
        x = np.arange(1 << 16, dtype=np.uint32) * np.uint32(0x10001)
    elif source.bits <= 16:
        x = np.arange(1 << 16).astype(source.storage.numpy).view(source.numpy)
    elif not isinstance(source, Format):
        x = integers(source, rng)
    else:
        anywhere = np.frombuffer(rng.bytes(extra * source.bits // 8), source.numpy)
        in_range = round_to(2 ** rng.uniform(fmt.emin - 45, fmt.emax + 1, extra) * rng.choice([-1, 1], extra), source)
        x = np.concatenate([boundaries(fmt, source), anywhere, in_range])
        x = np.resize(x, -(-x.size // BLOCK) * BLOCK)
    with np.errstate(invalid="ignore"):
        table = magnitudes(fmt)
        size = np.clip(np.nan_to_num(np.abs(x.astype(np.float64))), table[0], table[-2])
    below = np.searchsorted(table, size, side="right") - 1
    turning = np.floor((size - table[below]) / np.diff(table)[below] * 2.0**32) + rng.integers(-1, 2, x.size)
    random = np.where(rng.random(x.size) < 0.5, turning.clip(0, 2**32 - 1), rng.integers(0, 2**32, x.size))
    return x, random.astype(U32.numpy)


def expected(group, x, random):
    rows = [evaluate(each, x, *[random] * is_stochastic(each)) for each in group.conversions]
    return np.array(rows, group.row.numpy).view(group.row.storage.numpy)


def assert_same(group, x, got, wanted):
    for conversion, ours, theirs in zip(group.conversions, got, wanted, strict=True):
        wrong = np.flatnonzero(ours != theirs)[:4]
        assert not wrong.size, f"{conversion} of {x[wrong]!r} is {ours[wrong]}, not {theirs[wrong]}"


def python_call(conversion):
    options = [f'"{conversion.format}"', *(f"{k}={v!r}" for k, v in vars(conversion).items() if k != "format")]
    return f"ml.{conversion.function}(a, {', '.join(options + ['random=r'] * is_stochastic(conversion))})"


def triton_source(group, note=""):
    """A different `note` makes it a different kernel to Triton's cache."""
    lines = [
        "@triton.jit",
        f"def kernel(x, random, out, n):  # {note}",
        f"    i = tl.program_id(0).to(tl.int64) * {BLOCK} + tl.arange(0, {BLOCK})",
        "    a, r = tl.load(x + i), tl.load(random + i)",
    ]
    for row, conversion in enumerate(group.conversions):
        lines += [f"    y = {python_call(conversion)}", f"    tl.static_assert(y.dtype == tl.{conversion.result})"]
        lines += [f"    tl.store(out + {row} * n + i, y)"]
    return "\n".join(lines)


def triton_types(group):
    names = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64"}
    x, out = (
        names.get(each.name, each.name.replace("int", "i").replace("ui", "u")) for each in (group.source, group.row)
    )
    return {"x": f"*{x}", "random": "*u32", "out": f"*{out}", "n": "i64"}


def numba_function(group):
    """`function(a, r)` gives a tuple of the results."""
    import mathlib.numba

    scope = {"ml": mathlib.numba, "__name__": __name__}
    exec(f"def function(a, r):\n    return ({', '.join(map(python_call, group.conversions))},)", scope)
    return scope["function"]


def cpp_call(conversion):
    options = [f"Format::{conversion.format}"]
    if isinstance(conversion, Encoding):
        options += [f"Rounding::{conversion.rounding}", str(conversion.saturate).lower()]
    elif not isinstance(conversion, Decoding):
        options.append(f"Rule::{conversion.rule}")
    return f"{conversion.function}<{', '.join(options)}>(a{', r' * is_stochastic(conversion)})"


def cpp_source(groups):
    """The kernels are named convert0, convert1 and so on."""
    lines = ["#define MATHLIB_ONLY", *(f"#define MATHLIB_USE_{name}" for name in ("encode", "decode", "block_scale"))]
    lines += ["#include <mathlib.hpp>", "using namespace mathlib;", "namespace t { using namespace mathlib::detail;"]
    lines += ["using mathlib::f16; using mathlib::bf16; using u8 = unsigned char; }"]
    for index, group in enumerate(groups):
        x, out = (f"t::{type_name(each)}" for each in (group.source, group.row))
        lines += [
            f'extern "C" __global__ void convert{index}({x}* x, unsigned* random, {out}* out, long long n) {{',
            f"  long long i = blockIdx.x * {BLOCK}ll + threadIdx.x;",
            "  auto a = x[i]; unsigned r = random[i];",
        ]
        for row, conversion in enumerate(group.conversions):
            call = cpp_call(conversion)
            lines += [f"  static_assert(sizeof({call}) == {conversion.result.bits // 8}); out[{row} * n + i] = {call};"]
        lines.append("}")
    return "\n".join(lines)
