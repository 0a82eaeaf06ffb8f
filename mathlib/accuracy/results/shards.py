"""The finished shards of a measurement, in memory that does not grow with their number."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple


class Run(NamedTuple):
    """Consecutive shards with one budget."""

    first: int
    length: int
    budget: int


@dataclass(frozen=True)
class Shards:
    """Iterating gives the number and the input budget of each shard, in order."""

    runs: tuple[Run, ...] = ()

    @classmethod
    def of_runs(cls, runs: Iterable[Run]) -> Shards:
        """Raises ValueError if a shard occurs twice."""
        joined: list[Run] = []
        for run in sorted(run for run in runs if run.length):
            end = joined[-1].first + joined[-1].length if joined else -1
            if run.first < end:
                raise ValueError(f"shard {run.first} occurs twice")
            if run.first == end and run.budget == joined[-1].budget:
                joined[-1] = joined[-1]._replace(length=joined[-1].length + run.length)
            else:
                joined.append(run)
        return cls(tuple(joined))

    @property
    def budget(self) -> int:
        return sum(run.length * run.budget for run in self.runs)

    def overlap(self, other: Shards) -> bool:
        return any(a.first < b.first + b.length and b.first < a.first + a.length for a in self.runs for b in other.runs)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return ((run.first + offset, run.budget) for run in self.runs for offset in range(run.length))
