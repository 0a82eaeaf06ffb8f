"""Which overload a call means, when its arguments mix types or include Python numbers.

Promotion is that of Triton's operators: the widest float wins over narrower ones and over integers, integers combine
as in C, and a Python number takes the type of the tensors beside it, but is never rounded to 16 bits.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from mathlib.catalog import FAMILIES, Function, Signature
from mathlib.catalog.numbers import Argument, with_wide_numbers
from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import BF16, F16, F32, F64, I32, I64, U32, U64, DType, Format, Integer

_WIDTH_MATTERS = {"clz", "popc", "brev", "mulhi", "umulhi", *(function.name for function in FAMILIES["bitcast"])}
"""Widening an argument would change what these return, so that is left to the caller."""


def resolve_overload(function: Function, args: Sequence[Argument]) -> Signature:
    """The overload to call. The caller converts each argument to its type, within `clamp_limits`."""
    if len(args) != len(function.params):
        raise UnsupportedError(
            f"{function.name}({', '.join(function.params)}) takes {len(function.params)} argument(s), not {len(args)}."
        )
    if all(isinstance(arg, Argument) for arg in args):
        for signature in function.signatures:
            if signature.args == tuple(args):
                return signature
        chosen = _integer_overload(function, args) or _float_overload(function, args)
        if chosen is not None:
            return with_wide_numbers(function, chosen, args)
    raise no_overload(function, args)


def clamp_limits(signature: Signature, position: int, given: DType) -> tuple[int, int] | None:
    """The range to clamp an argument of type `given` to before converting it, or None if it needs no clamp.

    An int64 exponent or order must not wrap to int32: ldexp(x, 2**32) is infinite, not x.
    """
    wanted = signature.args[position]
    is_exponent = isinstance(signature.dtype, Format) and isinstance(wanted, Integer)
    if not is_exponent or not isinstance(wanted, Integer) or not isinstance(given, Integer) or _holds(wanted, given):
        return None
    return max(wanted.min, given.min), min(wanted.max, given.max)


def no_overload(function: Function, args: Sequence[object], where: str = "") -> UnsupportedError:
    given = ", ".join(map(repr, args))
    working = ", ".join(f"({', '.join(map(str, signature.args))})" for signature in function.signatures)
    return UnsupportedError(f"{function.name} cannot take ({given}){where}. Convert to one of: {working}.")


def _holds(dtype: DType, arg: Argument) -> bool:
    """Whether `dtype` is an integer type with room for every value of `arg`."""
    if not isinstance(dtype, Integer):
        return False
    if isinstance(arg, Integer):
        return dtype.min <= arg.min and arg.max <= dtype.max
    return isinstance(arg, int) and dtype.min <= arg <= dtype.max


def _float_overload(function: Function, args: Sequence[Argument]) -> Signature | None:
    candidates = [signature for signature in function.signatures if isinstance(signature.dtype, Format)]
    only_numbers = not any(isinstance(arg, DType) for arg in args)

    def takes(signature: Signature, clamping: bool) -> bool:
        pairs = list(zip(signature.args, args, strict=True))
        if not all(
            _holds(wanted, arg) or (clamping and isinstance(arg, Integer))
            for wanted, arg in pairs
            if isinstance(wanted, Integer)
        ):
            return False
        if only_numbers:
            return signature.dtype == max((each.dtype for each in candidates), key=lambda dtype: dtype.bits)
        return signature.dtype == _common_float([arg for wanted, arg in pairs if isinstance(wanted, Format)])

    # pow(x, 2) prefers the integer exponent; pow(x, int64) prefers a float exponent to a clamped one.
    candidates.sort(key=lambda signature: I32 not in signature.args)
    return next((each for clamping in (False, True) for each in candidates if takes(each, clamping)), None)


def _common_float(args: Sequence[Argument]) -> Format | None:
    tensors = {arg for arg in args if isinstance(arg, DType)}
    for fmt in (F64, F32, F16):
        if fmt in tensors:
            return fmt
    if any(isinstance(dtype, Format) for dtype in tensors):
        return BF16 if tensors == {BF16} else F32
    numbers = [arg for arg in args if isinstance(arg, float)]
    if tensors and not numbers:
        return None
    beyond_float32 = any(0 < abs(x) < F32.min_normal or F32.max < abs(x) < math.inf for x in numbers)
    return F64 if beyond_float32 else F32


def _integer_overload(function: Function, args: Sequence[Argument]) -> Signature | None:
    candidates = [signature for signature in function.signatures if isinstance(signature.dtype, Integer)]
    if not candidates or not all(isinstance(arg, Integer | int) for arg in args):
        return None
    promoted = [i for i in range(len(args)) if all(each.args[i] == each.dtype for each in candidates)]
    others = [i for i in range(len(args)) if i not in promoted]
    common = _common_integer([args[i] for i in promoted])
    if common is None:
        return None
    only_numbers = not any(isinstance(arg, DType) for arg in args)

    def same_width(dtype: DType, arg: Argument) -> bool:
        return isinstance(arg, Integer) and arg.bits == dtype.bits

    def takes(signature: Signature) -> bool:
        if not all(_holds(signature.args[i], args[i]) or same_width(signature.args[i], args[i]) for i in others):
            return False
        if only_numbers:
            return all(_holds(signature.dtype, args[i]) for i in promoted)
        if function.name in _WIDTH_MATTERS:
            return same_width(signature.dtype, common)
        return _holds(signature.dtype, common)

    candidates.sort(key=lambda each: (each.dtype.bits, _holds(each.dtype, -1) != common.signed))
    return next(filter(takes, candidates), None)


def _common_integer(args: Sequence[Argument]) -> Integer | None:
    """The widest type, unsigned on a tie. A Python integer counts only if the tensors' type cannot hold it."""

    def rank(dtype: Integer) -> tuple[int, bool]:
        return dtype.bits, not dtype.signed

    common = max((arg for arg in args if isinstance(arg, Integer)), key=rank, default=I32)
    for number in (arg for arg in args if isinstance(arg, int) and not _holds(common, arg)):
        own = next((dtype for dtype in (I32, U32, I64, U64) if _holds(dtype, number)), None)
        if own is None:
            return None
        common = max(common, own, key=rank)
    return common if all(_holds(common, arg) for arg in args if isinstance(arg, int)) else None
