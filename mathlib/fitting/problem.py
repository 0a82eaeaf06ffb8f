"""What the user asked for, checked."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mathlib.core.errors import UsageError
from mathlib.core.floats import ordinal_span
from mathlib.core.formats import BF16, F16, F32, F64, Format, parse_dtype
from mathlib.core.numbers import Interval
from mathlib.core.request import Request
from mathlib.core.storage import before_rounding
from mathlib.fitting.analysis.allowance import Allowance
from mathlib.proof.exact import Exact, exact_function


@dataclass(frozen=True, eq=False)
class Problem:
    exact: Exact
    allowance: Allowance
    span: Interval

    @classmethod
    def of(cls, function: str | Callable[..., Any], dtype: Any, request: Request) -> Problem:
        fmt = parse_dtype(dtype)
        if not isinstance(fmt, Format) or fmt not in (F16, BF16, F32):
            raise UsageError(f"fit cannot sweep every {fmt}. Use float32, bfloat16 or float16.")
        if request.stored_as == F64:
            raise UsageError("fit computes in float32, so it cannot serve stored_as float64. Choose a narrower type.")
        if request.stored_as and fmt != F32:
            raise UsageError("with stored_as, the function takes a 16-bit x too and returns float32. Leave out dtype.")
        request = before_rounding(request, F32)
        if len(request.range) > 1:
            raise UsageError("fit takes a function of one argument, so give one range.")
        if request.max_ulp is not None and request.max_ulp < 0.5 and not request.atol:
            raise UsageError(
                f"no result can be surely within {request.max_ulp:g} ULP. The best is 0.5: correct rounding."
            )
        if max(request.max_ulp or 0, request.rtol or 0, request.atol or 0) == float("inf") or (request.rtol or 0) >= 1:
            raise UsageError("a tolerance must be finite, and rtol below 1. For 9 good bits, write rtol=2**-9.")
        span = request.range_of(0)
        first, last = ordinal_span(span, fmt)
        if first > last:
            raise UsageError(f"no {fmt} lies between {span[0]!r} and {span[1]!r}. Widen the range.")
        return cls(exact_function(function, fmt, span), Allowance(request, fmt), span)
