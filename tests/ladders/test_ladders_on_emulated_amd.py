"""Every rung that AMD is offered, on all 2^32 inputs, with each instruction a documented step either way.

Each function takes about 8 s on an H200, so only two run unless MATHLIB_EXHAUSTIVE is set.
"""

import os
from functools import partial

import pytest
from accuracy_requests.test_requests_on_gpu import SCREEN_ERROR, worst_errors
from ladders.test_ladders import AMD, UNARY
from variants.runners import choices

from mathlib.accuracy.candidates.kinds import EmulatedCandidate
from mathlib.accuracy.gpu import find_gpu
from mathlib.catalog import FUNCTIONS
from mathlib.core.formats import F32
from mathlib.dispatch import select

pytestmark = pytest.mark.gpu


def emulated(ftz, shift, calls, fmt):
    import cupy

    bindings = [select(name, (fmt,), AMD, request) for name, request in calls]
    runs = {
        each: EmulatedCandidate(each.signature, each.program, AMD.arch, None, ftz, shift=shift).on_device(find_gpu())
        for each in set(bindings)
    }

    def run(inputs):
        results = cupy.empty((len(calls), inputs.size), inputs.dtype)
        for binding, row in zip(bindings, results, strict=True):
            runs[binding]([inputs], [row])
        return results

    return run


WAYS = {"subnormals, a step down": partial(emulated, False, -1), "flush, a step up": partial(emulated, True, 1)}


@pytest.mark.parametrize("name", UNARY if os.environ.get("MATHLIB_EXHAUSTIVE") else ["exp", "tanh"])
def test_bounds_hold(name):
    """Fusion has no say, since no rung has a sum that a product can reach."""
    calls = choices(F32, AMD, [FUNCTIONS[name]])
    own = [call for call in calls if not select(name, (F32,), AMD, call[1]).implementation.startswith("vendor")]
    found = worst_errors(name, own, WAYS)
    assert len(own) >= 3
    assert any(error > 0 for _, _, error, _ in found)
    assert [
        (way, str(request), error, x.hex())
        for way, request, error, x in found
        if error > (request.max_ulp + SCREEN_ERROR if request.max_ulp else (request.rtol or 0) * (1 + SCREEN_ERROR))
    ] == []
