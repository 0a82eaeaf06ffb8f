"""How far an inexact function may be from its reference.

The vendor's documented bound applies wherever it holds, except for `OCML_EXCESS`. Elsewhere, `_own_tolerance` states
one, with its reason.
"""

import math

import numpy as np

from mathlib import dispatch
from mathlib.core.floats import same_bits, steps_between, to_float64, ulp_exponent
from mathlib.core.formats import F32, F64, I32
from mathlib.hip.claims import OCML_EXCESS, claims_that_hold
from mathlib.reference.truth import truth

UNSPECIFIED = math.inf


def _claims(backend, name, signature, output, via):
    if backend == "hip" and (name, signature.results[output]) in OCML_EXCESS:
        return claims_that_hold(name, signature, output)
    return dispatch.claims(name, signature, backend, output, via)


def out_of_bounds(function, signature, backend, via, output, inputs, got, wanted):
    """Which elements of `got` break their bound, or have a wrong NaN, infinity or sign of zero."""
    fmt = signature.results[output]
    claims = _claims(backend, function.name, signature, output, via)
    columns = [to_float64(array).tolist() for array in inputs]
    steps, results, rounded = steps_between(got, wanted, fmt), to_float64(got).tolist(), to_float64(wanted).tolist()
    wrong = np.zeros(got.shape, bool)
    for i in np.flatnonzero(~same_bits(got, wanted)):
        args, result, nearest = [column[i] for column in columns], results[i], rounded[i]
        holding = [claim for claim in claims if claim.region is None or claim.region.holds(args)]
        if _is_unspecified(function.name, backend, args, nearest):
            continue
        if backend == "cuda" and _is_libdevice_defect(function.name, fmt, args, result):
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
            tolerance = _own_tolerance(function.name, backend, F64 if fmt == F64 else F32, args, nearest)
            tipped = tolerance > 0 and steps[i] <= 1  # any error at all can tip the final rounding
            wrong[i] = not (abs(result - nearest) <= tolerance < math.inf or tolerance == UNSPECIFIED or tipped)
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


def _is_unspecified(name, backend, args, nearest):
    """Arguments outside what the catalog says that an approximation is meant for."""
    if name in ("fast_sinf", "fast_cosf", "fast_tanf"):
        # The instruction flushes subnormals, and its absolute bound says nothing of the sign of a zero.
        return not F32.min_normal <= abs(args[0]) <= math.pi
    if name == "fast_dividef":
        return not 2.0**-126 <= abs(args[1]) <= 2.0**126
    if name == "fast_powf":
        return not (0 < args[0] < math.inf and math.isfinite(args[1]))
    if name == "rcp64h":
        return not (F64.min_normal <= abs(args[0]) < 2.0**1022 or args[0] in (0, math.inf, -math.inf))
    return False


def _is_libdevice_defect(name, fmt, args, result):
    """Wrong results seen on an H100. They stay, because a plain call must compile to what Triton's own does."""
    if name not in ("jn", "yn") or args[0] < 2:
        return False
    x = args[1]
    if name == "jn":
        return (abs(x) < 1e-12 and math.isnan(result)) or (x == -math.inf and result == 0)
    return fmt == F64 and x == 0 and math.copysign(1, x) < 0 and result == math.inf


def _own_tolerance(name, backend, fmt, args, nearest):
    """The absolute error allowed to a result computed in `fmt`, where no documented bound applies."""
    x, size, ulp = args[-1], min(abs(nearest), fmt.max), _ulp(nearest, fmt)
    epsilon = 2.0 ** (1 - fmt.precision)
    match name:
        # AMD documents no bound for the fast functions, so both back ends are held to NVIDIA's.
        case "fast_expf" | "fast_exp10f":
            return (2 + min(abs(x), 200) * (1.173 if name == "fast_expf" else 2.97)) * ulp
        case "fast_sinf" | "fast_cosf":
            return 2**-21.41
        case "fast_logf" | "fast_log2f" | "fast_log10f":
            return 3 * ulp
        case "fast_tanhf":
            return 2**-11 * size + ulp
        case "fast_dividef":
            return 2 * ulp
        case "fast_tanf":  # a quotient of the two bounds above, doubled for its own rounding and second-order terms
            return 2 * 2**-21.41 * (1 + size) / abs(math.cos(x))
        case "fast_powf":  # exp2(y log2 x): the logarithm's error of 2^-22, or 2 ULP, and the product's, times y
            exponent_error = abs(x) * (2**-22 + 2.5 * epsilon * abs(math.log2(args[0])))
            return math.expm1(exponent_error) * size + 2 * ulp if exponent_error < 1 else UNSPECIFIED
        case "rcp64h":  # the argument and the result each keep 20 bits, and the instruction may be a step off
            return 3 * 2.0**-20 * size
        case "fdiv":  # correctly rounded on AMD
            return 0
        case "pow":  # libdevice's powi squares and multiplies, which doubles the error with each bit of n
            assert I32.min <= x <= I32.max
            if not fmt.min_normal * 4 <= size <= fmt.max / 4:  # and inverts x^|n|, which may have left the range
                return max(fmt.min_normal * 4, size)
            return (abs(x) + 2) * epsilon * size
        case "lgamma":  # x < 0: reflection subtracts terms of about log |x|, or log of the distance to a pole
            return 16 * epsilon * max(size, 1 + math.log1p(abs(x)), fmt.precision)
        case "j0" | "j1" | "y0" | "y1":  # ocml beyond 12: its bound, against the height of the wave
            return 6 * epsilon * _bessel_height(0, x)
        case "jn" | "yn":
            order = args[0]
            height = size if abs(x) <= order else max(size, _bessel_height(order, x))
            if backend == "cuda":  # NVIDIA's absolute bound for n = 128, and its 2 + 2.5 n ULP of float32 yn
                # float64 yn has no such bound: from 8 up, its recurrence carries the 5e-12 of y0 and y1 along.
                carried = 5e-12 / _bessel_height(0, x) if (name, fmt) == ("yn", F64) and x >= 8 else 0
                return (2.2e-6 if fmt == F32 else 5e-12) + ((2 + 2.5 * order) * epsilon + carried) * size
            # ocml's 6 ULP at the start and a rounding for each order climbed, all in float64.
            return (8 + order) * 2.0**-52 * height + (fmt.min_subnormal if fmt == F64 else 0)
    raise AssertionError(f"no bound is stated for {name}{tuple(args)} on {backend}")


def _bessel_height(order, x):
    """About sqrt(J^2 + Y^2) for |x| > order (DLMF 10.19.6), which levels off near the turning point."""
    width = math.sqrt(abs(x) - order) * math.sqrt(abs(x) + order)
    return math.sqrt(2 / math.pi / max(width, abs(x) ** (2 / 3)))
