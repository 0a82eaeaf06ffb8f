"""A function's local variables, now and at any earlier moment.

Generated kernels have thousands of them, so a moment is a place in one shared history, not a copy.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

_UNBOUND = object()


class _Change(NamedTuple):
    name: str
    old: Any
    new: Any


class Moment(NamedTuple):
    history: list[_Change]
    length: int

    def names(self) -> dict[str, Any]:
        latest = {name: new for name, _, new in self.history[: self.length]}
        return {name: value for name, value in latest.items() if value is not _UNBOUND}


class LocalNames:
    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.now: dict[str, Any] = {}
        """Changed only by `bind` and `undo`."""
        self.moment = Moment([], 0)
        self.bind(arguments)

    def bind(self, values: Mapping[str, Any]) -> None:
        history = self.moment.history
        for name, value in values.items():
            history.append(_Change(name, self.now.get(name, _UNBOUND), value))
            if value is _UNBOUND:
                self.now.pop(name, None)
            else:
                self.now[name] = value
        self.moment = Moment(history, len(history))

    def changed_since(self, moment: Moment) -> dict[str, Any]:
        """The present value of each name that had another then, or none."""
        then = self._values_at(moment)
        return {name: self.now[name] for name, old in then.items() if self.now.get(name, old) is not old}

    def undo(self, moment: Moment) -> None:
        then = self._values_at(moment)
        self.bind({name: old for name, old in then.items() if self.now.get(name, _UNBOUND) is not old})

    def _values_at(self, moment: Moment) -> dict[str, Any]:
        """Only of the names that have been bound since."""
        values: dict[str, Any] = {}
        for name, old, _ in moment.history[moment.length :]:
            values.setdefault(name, old)
        return values
