"""Inputs at which a function's result changes character, which is where worst cases tend to hide."""

import numpy as np

from mathlib.accuracy.inputs.covering import random_binades
from mathlib.accuracy.inputs.space import Space
from mathlib.accuracy.judging.screening import Judge
from mathlib.core.floats import Array, to_float64
from mathlib.core.formats import DType, Format


def find_landmarks(judge: Judge, space: Space, result: DType, tries: int, rng: np.random.Generator) -> list[Array]:
    """Rows of ordinals, found by bisection, in up to three lists.

    They are where the result goes subnormal, vanishes or overflows; where it changes sign, at a zero or a pole; and
    where it crosses a power of two.
    """
    (first, size), (other_first, other_size) = (random_binades(space, tries, rng) for _ in range(2))
    feature, rows, axis = np.arange(tries) % 3, np.arange(tries), rng.integers(len(space.axes), size=tries)
    stays_in_binade = (feature[:, None] > 0) & (rng.random((tries, 1)) < 0.8)
    other_first, other_size = np.where(stays_in_binade, first, other_first), np.where(stays_in_binade, size, other_size)
    point = first + rng.integers(0, size, dtype=np.uint64).view(np.int64)
    near = point[rows, axis]
    far = (other_first + rng.integers(0, other_size, dtype=np.uint64).view(np.int64))[rows, axis]

    def character(along_axis: Array) -> Array:
        point[rows, axis] = along_axis
        return _characters(to_float64(judge.apply(point)), result)[feature, rows]

    start = character(near)
    changes = character(far) != start
    for _ in range(max(each.size for each in space.axes).bit_length()):
        middle = (near >> 1) + (far >> 1) + (near & far & 1)
        alike = character(middle) == start
        near, far = np.where(alike, middle, near), np.where(alike, far, middle)
    point[rows, axis] = np.minimum(near, far)
    found = (np.unique(point[changes & (feature == k)], axis=0) for k in range(3))
    return [marks for marks in found if len(marks)]


def _characters(values: Array, result: DType) -> Array:
    least_normal = result.min_normal if isinstance(result, Format) else 1
    magnitude = np.abs(values)
    kind = np.where(np.isnan(values), 4, (magnitude > 0).astype(int) + (magnitude >= least_normal) + np.isinf(values))
    return np.stack([kind, values < 0, np.frexp(np.nan_to_num(values))[1]])
