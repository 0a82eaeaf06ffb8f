"""One measurement, fully decided, and the shards that it is cut into.

The cutting depends only on the job, never on the workers or the clock, so any way of running it gives one result.
"""

from __future__ import annotations

import functools
import uuid
from dataclasses import dataclass, field

from mathlib.accuracy.candidates.kinds import Candidate
from mathlib.accuracy.gpu import Gpu
from mathlib.accuracy.inputs.boxes import Boxes
from mathlib.accuracy.inputs.covering import cover
from mathlib.accuracy.inputs.space import Space
from mathlib.accuracy.oracles.oracle import Oracle
from mathlib.accuracy.results.measurement import Setup


@dataclass(frozen=True)
class Engine:
    """A way of judging, with sizes that suit its speed, all in inputs."""

    on_device: bool
    box: int
    shard: int
    first_search_shard: int
    last_search_shard: int
    default_samples: int
    default_budget: int
    exhaustive_by_default: int
    exhaustive_limit: int


FUSED = Engine(True, 1 << 19, 1 << 32, 1 << 31, 1 << 36, 1 << 30, 1 << 31, 1 << 32, 1 << 36)
STAGED = Engine(True, 1 << 16, 1 << 32, 1 << 30, 1 << 35, 1 << 30, 1 << 30, 1 << 32, 1 << 35)
NUMPY = Engine(False, 1 << 14, 1 << 22, 1 << 16, 1 << 22, 1 << 18, 1 << 18, 1 << 22, 1 << 32)
MPMATH = Engine(False, 1 << 6, 1 << 11, 1 << 10, 1 << 14, 1 << 11, 1 << 11, 1 << 16, 1 << 22)


@dataclass(frozen=True)
class Job:
    setup: Setup
    candidate: Candidate
    oracle: Oracle
    space: Space
    engine: Engine
    gpu: Gpu | None
    excuse_flush: bool
    budget: int | None = None
    """Inputs to sample or search; None for a sweep or a timed search."""
    seconds: float | None = None
    token: uuid.UUID = field(default_factory=uuid.uuid4)
    """Lets a worker know the job again, and keep what it has compiled."""

    def shard_size(self, number: int) -> int:
        """The input budget of a shard; 0 after the last."""
        if self.setup.coverage == "exhaustive":
            return self.swept_boxes(number).inputs
        size, before = self.engine.shard, number * self.engine.shard
        if self.setup.coverage == "searched":
            size, before = self._search_shard(number), self.search_budget_before(number)
        return size if self.budget is None else max(min(size, self.budget - before), 0)

    def swept_boxes(self, number: int) -> Boxes:
        boxes, batches = _sweep(self.space, self.engine)
        return boxes[batches[number] if number < len(batches) else slice(0)]

    def _search_shard(self, number: int) -> int:
        """Each is a whole search. They grow, so that a short run finishes some and a long one goes deep."""
        return min(self.engine.first_search_shard << min(number // 2, 32), self.engine.last_search_shard)

    def search_budget_before(self, number: int) -> int:
        growing = min(number, 64)
        return sum(map(self._search_shard, range(growing))) + (number - growing) * self.engine.last_search_shard

    @property
    def total(self) -> int | None:
        """The input budget of all shards, unless the clock decides it."""
        return self.space.size if self.setup.coverage == "exhaustive" else self.budget


@functools.lru_cache(maxsize=8)
def _sweep(space: Space, engine: Engine) -> tuple[Boxes, list[slice]]:
    boxes = cover(space, engine.box)
    return boxes, list(boxes.batches(engine.shard))
