"""A loop that is tested for several elements at once gives each what it would get alone."""

import numpy as np
import pytest

import mathlib
from mathlib.core.formats import F32
from mathlib.core.targets import Target
from mathlib.hip.emulator import Emulation
from mathlib.ir import trace

triton = pytest.importorskip("triton")

import triton.language as tl  # noqa: E402

import mathlib.triton as ml  # noqa: E402
from mathlib.language.grouping import can_group, for_group  # noqa: E402
from mathlib.triton import internals  # noqa: E402


def halvings(ops, x, limit):
    return ops.loop(lambda x, _: x > limit, lambda x, count: [x * 0.5, count + 1.0], x, limit)


@pytest.mark.parametrize("size", [2, 4])
def test_each_element_takes_its_own_turns(size):
    program = trace(halvings, [F32, F32])
    (loop,) = program.operations
    x, limit = np.random.default_rng(0).uniform(1, 20, (2, size, 200)).astype(np.float32)
    x[:, :50], x[0, 25:75] = 0, np.nan
    assert can_group(loop)
    grouped = Emulation(for_group(loop, program.params, size)).on_host()(*x, *limit)
    alone = Emulation(program).on_host()(x.ravel(), limit.ravel())
    assert {(x > limit).any(axis=0).all(), (x > limit).any()} == {False, True}
    assert np.array_equal(np.concatenate(grouped), np.concatenate(alone), equal_nan=True)


@triton.jit
def sine_of_product(source, result, rows: tl.constexpr, columns: tl.constexpr):
    """A matrix unit's layout, and a tensor that only repeats a column."""
    at = tl.arange(0, rows)[:, None] * columns + tl.arange(0, columns)[None, :]
    a = tl.load(source + at)
    b = tl.load(source + tl.arange(0, columns)[:, None] * columns + tl.arange(0, columns)[None, :])
    repeated = tl.broadcast_to(tl.sum(a.to(tl.float32), 1)[:, None], (rows, columns))
    tl.store(result + at, ml.sin(tl.dot(a, b), rtol=2**-9) + ml.cos(repeated, rtol=2**-9))


@pytest.mark.parametrize(("rows", "columns", "warps"), [(16, 16, 8), (64, 16, 4)])
def test_a_group_fits_whatever_share_a_thread_has(rows, columns, warps):
    types, constants = {"source": "*fp16", "result": "*fp32"}, {"rows": rows, "columns": columns}
    binary = internals.compile_binary(sine_of_product, types, constants, [], Target("cuda", "90"), {"num_warps": warps})
    assert ("max.f32" in binary.assembly) == (rows * columns > 64 * warps)


@pytest.mark.gpu
@pytest.mark.parametrize(("name", "request_"), [("sin", "rtol=2**-12"), ("cos", "max_ulp=3"), ("erfinv", "max_ulp=4")])
def test_bounds_hold_when_elements_are_grouped(name, request_):
    found = mathlib.measure(name, request=request_, via="triton", exhaustive=True)
    assert found.passes_gate and found.is_proof
