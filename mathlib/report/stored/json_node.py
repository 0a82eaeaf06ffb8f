"""Typed access to parsed JSON, with errors that say where a wrong value is."""

from __future__ import annotations

import json
import math
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")

_HEX_FLOAT = re.compile(r"[+-]?(0x[0-9a-f]*\.?[0-9a-f]*(p[+-]?\d+)?|inf|infinity|nan)", re.IGNORECASE)
_INTEGER = re.compile(r"-?0x[0-9a-f]{1,16}")


class MalformedError(Exception):
    """Valid JSON that does not follow the schema."""


@dataclass(frozen=True)
class Node:
    value: Any
    where: str = ""

    def wrong(self, wanted: str) -> MalformedError:
        containers: dict[type, str] = {dict: "an object", list: "a list"}
        found = containers.get(type(self.value)) or json.dumps(self.value)[:40]
        return MalformedError(f"{self.where} should be {wanted}, not {found}")

    def __contains__(self, key: str) -> bool:
        return key in self._typed(dict, "an object")

    def __getitem__(self, key: str) -> Node:
        where = f"{self.where}.{key}".lstrip(".")
        if key not in self:
            raise MalformedError(f"{where} is missing")
        return Node(self.value[key], where)

    def get(self, key: str, default: Any = None) -> Node:
        return self[key] if key in self else Node(default, f"{self.where}.{key}")

    def optional(self, read: Callable[[Node], T]) -> T | None:
        return None if self.value is None else read(self)

    def keys(self) -> list[str]:
        return list(self._typed(dict, "an object"))

    def items(self, length: int | None = None) -> list[Node]:
        items = self._typed(list, "a list")
        if length not in (None, len(items)):
            raise MalformedError(f"{self.where} should have {length} items, not {len(items)}")
        return [Node(item, f"{self.where}[{index}]") for index, item in enumerate(items)]

    def each(self, read: Callable[[Node], T]) -> tuple[T, ...]:
        return tuple(map(read, self.items()))

    def text(self) -> str:
        return self._typed(str, "a string")

    def flag(self) -> bool:
        return self._typed(bool, "true or false")

    def choice(self, choices: Sequence[T]) -> T:
        if self.value not in choices:
            raise self.wrong(f"one of {', '.join(map(str, choices))}")
        return self.value

    def integer(self) -> int:
        return self._typed(int, "an integer")

    def count(self) -> int:
        if not 0 <= self.integer() < 1 << 128:
            raise self.wrong("a count")
        return self.value

    def figure(self) -> float:
        if self.value == "inf":
            return math.inf
        if type(self.value) not in (int, float) or not 0 <= self.value <= sys.float_info.max:
            raise self.wrong("a number that is not negative")
        return float(self.value)

    def exact(self) -> float:
        if _INTEGER.fullmatch(self.text()):
            return int(self.value, 16)
        try:
            if _HEX_FLOAT.fullmatch(self.value):
                value = float.fromhex(self.value)
                return math.nan if math.isnan(value) else value  # One NaN object, so that equal files load equal.
        except (ValueError, OverflowError):
            pass
        raise self.wrong("a C hex float such as 0x1.8p+1")

    def _typed(self, kind: type[T], wanted: str) -> T:
        if type(self.value) is not kind:
            raise self.wrong(wanted)
        return self.value
