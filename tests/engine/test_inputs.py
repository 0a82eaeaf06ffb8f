import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mathlib.accuracy.inputs.covering import cover, sample
from mathlib.accuracy.inputs.space import Axis, Space, binade_of, ordinal_interval
from mathlib.core.floats import from_ordinals, ordinal_limits, to_float64
from mathlib.core.formats import BF16, F16, F32, F64, I32, U64


@st.composite
def axes(draw, longest):
    dtype = draw(st.sampled_from([F16, BF16, F32, F64, I32, U64]))
    lowest, highest = ordinal_limits(dtype)
    first = draw(st.integers(lowest, highest) | st.integers(-300, 300).map(lambda n: max(n, lowest)))
    last = min(first + draw(st.integers(0, longest)), highest)
    return Axis(dtype, first, last, tuple(draw(st.lists(st.integers(first, last), max_size=2))))


def spaces(longest):
    return st.lists(axes(longest), min_size=1, max_size=2).map(lambda each: Space(tuple(each), 0))


def is_inside(ordinals, space):
    return all(
        a.first <= column.min() and column.max() <= a.last for a, column in zip(space.axes, ordinals.T, strict=True)
    )


@given(spaces(150), st.sampled_from([16, 256, 1 << 14]))
def test_a_sweep_takes_every_input_once(space, box_size):
    boxes = cover(space, box_size)
    ordinals = boxes.ordinals()
    assert len(np.unique(ordinals, axis=0)) == len(ordinals) == space.size
    assert is_inside(ordinals, space)
    first, last = boxes.first[:, 0], boxes.first[:, 0] + (boxes.size[:, 0] - np.uint64(1)).view(np.int64)
    assert not any(((first < cut) & (cut <= last)).any() for cut in space.axes[0].cuts)


@pytest.mark.parametrize(("dtypes", "total"), [((F32,), 2**32), ((F16, F16), 2**32), ((BF16,), 2**16)])
def test_a_whole_sweep_keeps_each_box_in_one_binade(dtypes, total):
    boxes = cover(Space(tuple(Axis(dtype, *ordinal_limits(dtype)) for dtype in dtypes), 0), 1 << 18)
    last = boxes.first[:, 0] + boxes.size[:, 0].astype(np.int64) - 1
    assert boxes.inputs == total
    assert (binade_of(boxes.first[:, 0], dtypes[0]) == binade_of(last, dtypes[0])).all()


@given(spaces(1 << 62), st.integers(1, 300), st.integers(0, 99))
def test_a_sample_has_the_size_asked_and_stays_in_range(space, count, seed):
    first, second = (sample(space, count, 64, np.random.default_rng(seed), True).ordinals() for _ in range(2))
    assert len(first) == count
    assert is_inside(first, space)
    assert (first == second).all()


@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
@given(st.floats(allow_nan=False) | st.floats(-9, 9), st.floats(allow_nan=False) | st.floats(-9, 9))
def test_a_range_holds_exactly_the_values_within_it(fmt, a, b):
    lo, hi = sorted((a, b))
    every = np.arange(-(1 << 15), 1 << 15)
    values, (first, last) = to_float64(from_ordinals(every, fmt)), ordinal_interval((lo, hi), fmt)
    assert np.array_equal(every[(values >= lo) & (values <= hi)], np.arange(first, last + 1))
