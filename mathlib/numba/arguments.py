"""Which overload a call means in Numba, where integer arithmetic is always 64-bit and `math.sin(i)` is float64."""

from collections.abc import Sequence

from mathlib.catalog import Function, Signature
from mathlib.catalog.numbers import Argument
from mathlib.core.formats import DType, Format, Integer
from mathlib.dispatch import resolve_overload


def resolve(function: Function, args: Sequence[Argument]) -> Signature:
    if len(args) != len(function.params):
        return resolve_overload(function, args)
    columns = list(zip(*(signature.args for signature in function.signatures), strict=True))
    if not any(isinstance(signature.dtype, Format) for signature in function.signatures):
        args = list(map(_narrowed, args, columns))
    elif not any(isinstance(arg, Format) for arg in args):
        args = list(map(_as_float, args, columns))
    return resolve_overload(function, args)


def _narrowed(arg: Argument, offered: Sequence[DType]) -> Argument:
    """`int_as_float(bits | 1)` must work, though Numba makes its argument int64."""
    if not isinstance(arg, Integer) or arg.bits < 64 or any(dtype.bits == 64 for dtype in offered):
        return arg
    return next((dtype for dtype in offered if isinstance(dtype, Integer) and dtype.signed == arg.signed), offered[0])


def _as_float(arg: Argument, offered: Sequence[DType]) -> Argument:
    """With no float variable to follow, compute in the widest float."""
    if all(isinstance(dtype, Format) for dtype in offered):
        return max(offered, key=lambda dtype: dtype.bits)
    return arg
