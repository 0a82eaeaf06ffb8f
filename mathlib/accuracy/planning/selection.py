"""From the names and dtypes that a user types to overloads, one for each output."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mathlib.catalog import FAMILIES, FUNCTIONS, STANDARD, Function, Signature, lookup_label
from mathlib.core.errors import UsageError
from mathlib.core.formats import F32, DType, parse_dtype

GROUPS: dict[str, tuple[Function, ...]] = {
    "standard": STANDARD,
    "others": tuple(function for function in FUNCTIONS.values() if function not in STANDARD),
    "all": tuple(FUNCTIONS.values()),
    **FAMILIES,
}


@dataclass(frozen=True)
class Overload:
    function: Function
    signature: Signature
    output: int = 0

    @property
    def part(self) -> str:
        """What tells it from the others of its function and dtype: `sin` in `sincos.sin`, `int32` in `pow.int32`."""
        if self.function.outputs:
            return self.function.outputs[self.output]
        main = next(each for each in self.function.signatures if each.dtype == self.signature.dtype)
        return "" if self.signature.args == main.args else self.signature.args[-1].name

    @property
    def label(self) -> str:
        return f"{self.function.name}.{self.part}" if self.part else self.function.name


def parse_dtypes(spellings: Sequence[Any]) -> tuple[DType, ...] | None:
    """None stands for `all`."""
    each = [part for s in spellings for part in (s.replace(",", " ").split() or [s] if isinstance(s, str) else [s])]
    if any(isinstance(part, str) and part.lower() == "all" for part in each):
        return None
    return tuple(dict.fromkeys(map(parse_dtype, each)))


def group_overloads(group: str, dtypes: tuple[DType, ...] | None) -> list[Overload]:
    return [overload for function in GROUPS[group] for overload in overloads_of(function, dtypes)]


def named_overloads(label: str, dtypes: tuple[DType, ...] | None) -> list[Overload]:
    function, part = lookup_label(label)
    available = dict.fromkeys(signature.dtype for signature in function.signatures)
    if missing := [dtype for dtype in dtypes or () if dtype not in available]:
        raise UsageError(f"{function.name} has no {missing[0]} overload. It has {', '.join(map(str, available))}.")
    overloads = list(overloads_of(function, dtypes))
    chosen = [each for each in overloads if each.part == part or (function.outputs and not part)]
    if not chosen:
        labels = " or ".join(dict.fromkeys(each.label for each in overloads))
        raise UsageError(f"{function.name} has no part {part!r}. Use {labels}.")
    return chosen


def overloads_of(function: Function, dtypes: tuple[DType, ...] | None) -> Iterator[Overload]:
    """With no dtype named, float32 if the function has it, and otherwise all that it has."""
    available = tuple(dict.fromkeys(signature.dtype for signature in function.signatures))
    for dtype in available if dtypes is None else dtypes or ((F32,) if F32 in available else available):
        for signature in function.signatures:
            if signature.dtype == dtype:
                yield from (Overload(function, signature, output) for output in range(len(signature.results)))
