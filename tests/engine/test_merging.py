import functools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mathlib.accuracy.planning.plan import plan
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.running.shards import Bench


def rough_log(x):
    """Wrong in every way that a tally counts, and alike for x and -x."""
    return np.where(x == 7, np.nan, np.log(np.abs(x).astype(np.float32)) * 1.001).astype(np.float16)


@functools.cache
def shards(size):
    (job,) = plan(Query((rough_log,), ("float16",), "log", "cpu")).jobs
    bench = Bench(replace(job, engine=replace(job.engine, shard=size)))
    return [bench.run(number) for number in range((1 << 16) // size)]


@given(st.data())
def test_any_order_and_grouping_gives_one_measurement(data):
    parts = data.draw(st.permutations(shards(1 << 13)))
    while len(parts) > 1:
        at = data.draw(st.integers(0, len(parts) - 2))
        parts[at : at + 2] = [parts[at].merge(parts[at + 1])]
    assert parts[0] == functools.reduce(type(parts[0]).merge, shards(1 << 13))


def test_merged_shards_say_what_one_shard_says():
    (whole,) = shards(1 << 16)
    merged = functools.reduce(type(whole).merge, shards(1 << 13))
    assert whole.misrounded and whole.special_mismatches
    for figure in ("inputs", "misrounded", "special_mismatches", "max_ulp", "max_steps", "max_abs", "max_rel", "worst"):
        assert getattr(merged, figure) == getattr(whole, figure)
    assert (merged.tally.histogram, merged.tally.binades) == (whole.tally.histogram, whole.tally.binades)


def test_no_shard_counts_twice_and_no_two_setups_mix():
    first, second, *_ = shards(1 << 13)
    for other in (first, replace(second, setup=replace(second.setup, ftz=True))):
        with pytest.raises(ValueError, match="different shards of one setup"):
            first.merge(other)
