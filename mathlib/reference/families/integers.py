"""Integer intrinsics. Results wrap around to their type."""

import numpy as np

from mathlib.catalog import Signature
from mathlib.core.floats import Array
from mathlib.reference.entry import Entry, OnArrays

_LOW_WORD = 0xFFFFFFFF
_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)


def _unsigned(x: Array) -> Array:
    return x.view(f"uint{8 * x.itemsize}")


def _reversed_bits(x: Array) -> Array:
    return _REVERSED_BYTES[x.byteswap().view(np.uint8)].view(x.dtype)


def _trailing_zeros(x: Array) -> Array:
    return np.bitwise_count(_unsigned(~x & (x - 1)))


def _byte_perm(_: Signature, x: Array, y: Array, selector: Array) -> Array:
    """CUDA's __byte_perm reads three bits of each nibble: unlike PTX's prmt, it never replicates a sign."""
    pool = _unsigned(y).astype(np.uint64) << 32 | _unsigned(x)
    picks = [(pool >> 8 * (_unsigned(selector) >> 4 * place & 7) & 0xFF) << 8 * place for place in range(4)]
    return np.bitwise_or.reduce(picks)


def _umulhi(_: Signature, x: Array, y: Array) -> Array:
    a, b = _unsigned(x).astype(np.uint64), _unsigned(y).astype(np.uint64)
    if x.itemsize == 4:
        return a * b >> 32
    a_high, a_low, b_high, b_low = a >> 32, a & _LOW_WORD, b >> 32, b & _LOW_WORD
    first = a_high * b_low + (a_low * b_low >> 32)
    second = a_low * b_high + (first & _LOW_WORD)
    return a_high * b_high + (first >> 32) + (second >> 32)


def _mulhi(signature: Signature, x: Array, y: Array) -> Array:
    """Reading a negative factor as unsigned adds the other factor to the high half."""
    return _umulhi(signature, x, y).astype(x.dtype) - y * (x < 0) - x * (y < 0)


ENTRIES: dict[str, Entry] = {
    "clz": OnArrays(lambda _, x: _trailing_zeros(_reversed_bits(x))),
    "popc": OnArrays(lambda _, x: np.bitwise_count(_unsigned(x))),
    "ffs": OnArrays(lambda _, x: np.where(x == 0, 0, _trailing_zeros(x) + 1)),
    "brev": OnArrays(lambda _, x: _reversed_bits(x)),
    "byte_perm": OnArrays(_byte_perm),
    "mulhi": OnArrays(_mulhi),
    "umulhi": OnArrays(_umulhi),
    "mul24": OnArrays(lambda _, x, y: (x << 8 >> 8) * (y << 8 >> 8)),
    "sad": OnArrays(lambda _, x, y, z: np.abs(x.astype(np.int64) - y) + z),
    "hadd": OnArrays(lambda _, x, y: (x.astype(np.int64) + y) >> 1),
    "rhadd": OnArrays(lambda _, x, y: (x.astype(np.int64) + y + 1) >> 1),
}
