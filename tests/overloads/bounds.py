"""How far an inexact function may be from its reference.

The vendor's documented bound applies wherever it holds, except for `OCML_EXCESS`. Elsewhere, the function's
informal bound does.
"""

import math
from dataclasses import replace

import numpy as np

from mathlib.core.floats import same_bits, steps_between, to_float64, ulp_exponent
from mathlib.core.formats import F16, F32, F64
from mathlib.dispatch.informal_bounds import Point, informal_bound
from mathlib.languages import LANGUAGES
from mathlib.reference.truth import truth

OCML_EXCESS = {
    ("tan", F16): 2.25,
    ("atan2", F16): 2.20,  # Only in Triton 3.6's ocml. That of ROCm 7.1 is within its bound.
    ("erfinv", F32): 3.55,
    ("y0", F32): 4.09,
    ("y1", F32): 3.09,
}
"""The largest error in ULP over every input, emulated, of each function that exceeds the printed bound."""


def _claims(backend, name, signature, output, via):
    documented = LANGUAGES[via].claims(name, signature, backend, output)
    if backend == "hip" and (measured := OCML_EXCESS.get((name, signature.results[output]))):
        return [replace(claim, bound=measured) for claim in documented]
    return documented


def out_of_bounds(function, signature, backend, via, output, inputs, got, wanted):
    """Which elements of `got` break their bound, or have a wrong NaN, infinity or sign of zero."""
    fmt = signature.results[output]
    claims = _claims(backend, function.name, signature, output, via)
    allowed = informal_bound(function.name, backend)
    columns = [to_float64(array).tolist() for array in inputs]
    steps, results, rounded = steps_between(got, wanted, fmt), to_float64(got).tolist(), to_float64(wanted).tolist()
    wrong = np.zeros(got.shape, bool)
    for i in np.flatnonzero(~same_bits(got, wanted)):
        args, result, nearest = [column[i] for column in columns], results[i], rounded[i]
        holding = [claim for claim in claims if claim.region is None or claim.region.holds(args)]
        if allowed and not allowed.is_meant_for(*args):
            continue
        if math.isnan(result) or math.isnan(nearest) or result == nearest:
            wrong[i] = True
        elif holding:
            wrong[i] = not all(
                steps[i] <= claim.bound
                if claim.measure == "steps"
                else _is_within(claim, function, signature, output, args, result, nearest)
                for claim in holding
            )
        else:
            assert allowed, f"no bound is stated for {function.name}{tuple(args)} on {backend}"
            tolerance = allowed.absolute(Point(args, nearest, F64 if fmt == F64 else F32))
            tipped = tolerance > 0 and steps[i] <= 1  # any error at all can tip the final rounding
            wrong[i] = not (abs(result - nearest) <= tolerance or tipped)
    return wrong


def _ulp(value, fmt):
    return math.ldexp(1, int(ulp_exponent(min(abs(value), fmt.max), fmt)))


def _is_within(claim, function, signature, output, args, result, nearest):
    fmt = signature.results[output]
    if claim.atol and abs(result - nearest) <= claim.atol:
        return True
    if claim.measure == "abs":
        return abs(result - nearest) <= claim.bound
    if abs(result - nearest) <= (claim.bound / 2 - 0.5) * _ulp(nearest, fmt):
        return True
    exact = truth(function.name, signature, tuple(args), output).value
    if exact is None:
        return False
    if math.isinf(result):  # stands for the power of two after the largest value
        result = (exact * 0 + math.copysign(2, result)) * 2**fmt.emax
    return abs(result - exact) <= claim.bound * (exact * 0 + _ulp(float(exact), fmt))
