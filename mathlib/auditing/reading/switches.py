"""Reads a kernel several times, so that each side of every compile-time `if` is followed at least once."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterator

MAX_PASSES = 24

Side = tuple[Hashable, int]


class Switches:
    def __init__(self) -> None:
        self.decisions = 0
        self._seen: set[Side] = set()
        self._waiting: deque[tuple[Side, dict[Hashable, int]]] = deque()
        self._chosen: dict[Hashable, int] = {}

    def passes(self) -> Iterator[None]:
        for _ in range(MAX_PASSES):
            yield
            if self.is_complete:
                return
            side, self._chosen = self._waiting.popleft()
            self._seen.add(side)

    @property
    def is_complete(self) -> bool:
        while self._waiting and self._waiting[0][0] in self._seen:
            self._waiting.popleft()
        return not self._waiting

    def choose(self, place: Hashable, question: Hashable, count: int = 2, is_negated: bool = False) -> int:
        """Within a pass, one question has one answer wherever it is asked."""
        unseen = [each for each in range(count) if (place, each ^ is_negated) not in self._seen]
        earlier = None if question in self._chosen else dict(self._chosen)
        answer = self._chosen.setdefault(question, unseen[0] if unseen else 0)
        self._seen.add((place, answer ^ is_negated))
        for other in unseen:
            if other != answer:
                self._waiting.append(((place, other ^ is_negated), (earlier or self._chosen) | {question: other}))
        return answer ^ is_negated
