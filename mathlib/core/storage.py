"""What `stored_as=T` asks of a result before it is rounded to T. mathlib/request.hpp repeats `before_rounding`.

Let y be the exact value, w the result and p the precision of T. Rounding is monotonic, so w rounds to a neighbour of y
unless it passes the midpoint between a neighbour and the next value of T beyond it. The midpoint is nearest when y is
that neighbour itself, a value that T holds. It is then half a step away, and a half step is

- more than 2^-(p+1) |y|, except just below a power of two, where it is that much and the tie goes to the power of two;
- at least half of T's least subnormal, where a tie may go either way.

So an error of at most 2^-(p+1) |y| is enough, and so is one below half the least subnormal. Neither can be any larger.
Beyond T's largest value, the next neighbour is whatever overflow gives: an infinity, a NaN or that value again.

If w rounds to any other value r, a neighbour lies between y and w, and w is no nearer to it than to r. So r is at most
twice as far from y as w is, and half of the user's `atol` is enough.
"""

from __future__ import annotations

import math
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from mathlib.core.errors import UsageError
from mathlib.core.formats import F32, F64, FORMATS, NARROW, Format, dtype_name, find_dtype

if TYPE_CHECKING:
    from mathlib.core.request import Request

STORAGE_FORMATS = (*reversed(FORMATS), *NARROW)
WIDE_ULPS = 4.0
"""What `stored_as` float32 or float64 allows."""
MAY_FLUSH = 2.0**-100
"""A result below this may be flushed to zero. From here up, the promise holds in full."""


def storage_format(spelling: object) -> Format:
    """From a name such as bf16 or fp8_e4m3, a dtype of any library, or Triton's pointer to one."""
    spelling = getattr(spelling, "element_ty", spelling)
    name = re.sub(r"[\s_-]", "", dtype_name(spelling).lower().rpartition(".")[2])
    found = find_dtype(spelling) or find_dtype(re.sub(r"^(nv|hip)?((float|fp|f)[468](?=e))?", "", name))
    if not isinstance(found, Format):
        names = ", ".join(fmt.name for fmt in STORAGE_FORMATS)
        raise UsageError(f"stored_as must be a floating-point type, not {dtype_name(spelling)!r}. Use one of {names}.")
    return found


def before_rounding(request: Request, result: Format) -> Request:
    """The ordinary request that a result of this type must meet. Without `stored_as`, that is the request itself."""
    stored, atol = request.stored_as, request.atol or 0.0
    if stored is None:
        return request
    if stored.precision >= result.precision:
        flushed = MAY_FLUSH * 2.0**-21 if stored == F32 else 0.0  # 4 ULP of MAY_FLUSH
        return replace(request, stored_as=None, max_ulp=WIDE_ULPS, atol=max(atol, flushed))
    rtol = 2.0 ** -(stored.precision + 1)
    underflow = max(math.nextafter(stored.min_subnormal / 2, 0), MAY_FLUSH * rtol)
    return replace(request, stored_as=None, rtol=rtol, atol=max(atol / 2, underflow))


def computed_in(stored: Format, *given: object) -> Format:
    """The type of a call's result, for arguments of these types."""
    return F64 if F64 in (stored, *given) else F32
