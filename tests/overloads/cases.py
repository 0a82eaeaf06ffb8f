"""Inputs for any overload, and the comparison of its outputs with the reference. Shared by every language's tests."""

import math
import zlib

import numpy as np
from overloads.bounds import out_of_bounds

from mathlib import reference
from mathlib.core.floats import c_hex, from_ordinals, ordinal_limits, round_to, same_bits, to_float64, to_ordinals
from mathlib.core.formats import Format


def inputs(function, signature, count, seed=0):
    """One array of `count` elements for each argument: up to half are edge cases, the rest seeded random."""
    rng = np.random.default_rng([seed, zlib.crc32(f"{function.name}{signature}".encode())])
    edges = _edge_rows(function, signature, count // 2, rng)
    random = [_random(function, signature, dtype, count - len(edges[0]), rng) for dtype in signature.args]
    if len(random) > 1 and len(set(signature.args)) == 1 and isinstance(signature.dtype, Format):
        _correlate(function, random, signature.dtype, rng)
    arrays = [np.concatenate(pair) for pair in zip(edges, random, strict=True)]
    if function.name in ("jn", "yn"):
        arrays[0] = np.where(np.abs(to_float64(arrays[0])) > 128, arrays[0] & 15, arrays[0])  # a call takes n steps
    return tuple(arrays)


def problems(function, signature, backend, inputs, outputs, via="cpp"):
    """One line for each output that is wrong anywhere, with its first few cases. Subnormals must have been kept."""
    expected = getattr(reference, function.name)(*inputs)
    outputs = outputs if isinstance(outputs, tuple | list) else (outputs,)
    found = []
    for index, (got, wanted) in enumerate(zip(outputs, expected if function.outputs else (expected,), strict=True)):
        title = f"{function.name}{signature} on {backend}, output {index}"
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            found.append(f"{title}: got {got.dtype}{got.shape}, not {wanted.dtype}{wanted.shape}")
            continue
        if function.name == "signbit":
            wrong = (got != 0) != (wanted != 0)
        elif function.exact:
            wrong = ~same_bits(got, wanted)
        else:
            wrong = out_of_bounds(function, signature, backend, via, index, inputs, got, wanted)
        if wrong.any():
            examples = (
                f"({', '.join(_show(array[i]) for array in inputs)}) gave {_show(got[i])}, not {_show(wanted[i])}"
                for i in np.flatnonzero(wrong)[:4]
            )
            found.append(f"{title}: {wrong.sum()} of {wrong.size} wrong: {'; '.join(examples)}")
    return found


def _show(value):
    return str(value) if value.dtype.kind in "iub" else c_hex(to_float64(value))


def _edges(dtype, is_exponent):
    """The values that every combination should meet, and the further ones worth trying."""
    if isinstance(dtype, Format):
        core = [0, 1, math.inf, math.nan, dtype.min_subnormal, dtype.max, dtype.min_normal, 0.5, 2, 3]
        limits = [2.0**k for k in (dtype.precision - 1, dtype.precision, 31, 32, 63, 64)]
        exact = round_to([*core, 1.5, 2.5, *limits], dtype)
        near = [
            from_ordinals(to_ordinals(exact[np.isfinite(to_float64(exact))], dtype) + step, dtype) for step in (-1, 1)
        ]
        others = round_to([0.1, 0.25, 3.5, 10, 35.5, 100, 1e4, math.pi, 2**31 - 0.5, 2**31 + 0.5, 2**32 - 0.5], dtype)
        signalling = from_ordinals([dtype.infinity_bits + 1], dtype)
        further = np.concatenate([exact[len(core) :], *near, others, signalling])
        return tuple(_both_signs(values, dtype) for values in (exact[: len(core)], further))
    core = [0, 1, 2, 3, -1, dtype.min, dtype.max]
    if is_exponent:
        further = [sign * k for k in (2, 10, 24, 25, 127, 133, 149, 150, 278, 1023, 1074, 2099) for sign in (1, -1)]
    else:
        powers = [k for k in (8, 23, 24, 25, 31, 32, 53, 54, 63) if k < dtype.bits]
        further = [sign * (2**k + step) for k in powers for step in (-1, 0, 1, 3) for sign in (1, -1)]
    return tuple(
        np.array([value % 2**dtype.bits for value in values], dtype.storage.numpy).view(dtype.numpy)
        for values in (core, further)
    )


def _both_signs(values, fmt):
    return np.concatenate([values, from_ordinals(~to_ordinals(values, fmt), fmt)])


def _edge_rows(function, signature, limit, rng):
    core, further = zip(*(_edges(dtype, isinstance(signature.dtype, Format)) for dtype in signature.args), strict=True)
    shape = [len(each) for each in core]
    combinations = min(math.prod(shape), limit if len(core) == 1 else limit * 7 // 8)
    rows = np.unravel_index(rng.choice(math.prod(shape), combinations, replace=False), shape)
    columns = []
    for position, (first, second) in enumerate(zip(core, further, strict=True)):
        mixed = second if len(core) == 1 else rng.choice(np.concatenate([first, second]), limit)
        columns.append(np.concatenate([first[rows[position]], mixed])[:limit])
    return columns


def _random(function, signature, dtype, count, rng):
    lowest, highest = ordinal_limits(dtype)
    anything = from_ordinals(rng.integers(lowest, highest, count, endpoint=True), dtype)
    if isinstance(dtype, Format):
        lo, hi = max(function.domain[0], -12), min(function.domain[1], 12)
        signs = rng.choice([-1.0, 1.0] if lo < 0 else [1.0], count)
        kinds = [
            anything,
            round_to(rng.uniform(lo, hi, count), dtype),
            round_to(signs * 2 ** rng.uniform(-12, 10, count), dtype),
        ]
        if function.exact:  # few bits make ties and exact results; the ends of the range underflow and overflow
            scale = rng.choice([dtype.emin - dtype.precision, dtype.emin // 2 - 6, -3, -1, dtype.emax - 6], count)
            kinds.append(round_to(signs * np.ldexp(rng.integers(1, 64, count), scale), dtype))
            kinds.append(round_to(signs * 2 ** rng.uniform(0, min(65, dtype.emax), count), dtype))
    elif isinstance(signature.dtype, Format):
        reach = 3 * signature.dtype.emax if function.exact else 130
        kinds = [rng.integers(-limit, limit, count).astype(dtype.numpy) for limit in (12, 40, reach)]
        if function.name in ("jn", "yn"):
            kinds[1:] = map(np.abs, kinds[1:])
    else:
        shifts = [rng.integers(0, dtype.bits, count).astype(dtype.numpy) for _ in range(2)]
        kinds = [anything, anything >> shifts[0], (anything >> shifts[0]) << shifts[1]]
    return np.stack(kinds)[rng.integers(len(kinds), size=count), np.arange(count)]


def _correlate(function, arrays, fmt, rng):
    """Put a third of the last arguments near cancellation with the others, or near half an ULP of them."""
    count, is_fma = len(arrays[0]), function.name.partition("_")[0] == "fma"
    with np.errstate(all="ignore"):
        partner = to_float64(arrays[0]) * to_float64(arrays[1]) if is_fma else to_float64(arrays[0])
        scales = [0, 0, 0, 0, 1, -1, -3, -fmt.precision, -fmt.precision - 1, fmt.precision, -2 * fmt.precision]
        near = round_to(np.ldexp(partner, rng.choice(scales, count)) * rng.choice([-1, 1], count), fmt)
    nudges = rng.choice([0, 0, 1, -1, 2], count) * np.isfinite(to_float64(near))
    chosen = rng.random(count) < 1 / 3
    arrays[-1][chosen] = from_ordinals(to_ordinals(near, fmt) + nudges, fmt)[chosen]
    if is_fma:
        # 96 y is often a tie, which the least addend breaks only if the result is rounded once.
        tied = rng.random(count) < 1 / 8
        arrays[0][tied] = 96
        arrays[2][tied] = round_to(rng.choice([-1, 1], tied.sum()) * fmt.min_subnormal, fmt)
