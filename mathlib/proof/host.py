"""The quick look at float32 on the CPU: whole blocks of inputs by interval arithmetic, then single inputs."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mathlib.core.floats import Array
from mathlib.ir import Program, jit
from mathlib.proof.figure import Rules
from mathlib.proof.obligation import Enclosed, Run, Verdict
from mathlib.proof.stretches import GROUP, Stretches, tolerance

_BATCH = 1 << 16
_BLOCK = 4 * GROUP
_LOOSENESS = 1.02
_WARM_UP = 1 << 20
"""Elements after which a runner is optimised. That should happen once, before the threads start."""


class HostLook:
    def __init__(self, code: Enclosed, rules: Rules, stretches: Stretches, seen: float) -> None:
        """`seen` is the greatest error found so far. Blocks may exceed it only a little, so the figure stays tight."""
        self._stretches, self._bound = stretches, rules.request.figure
        self._block_bound = min(self._bound, max(seen * _LOOSENESS, self._bound / 64))
        # Across a block, most functions change by more than a tight bound allows. Nor can a block show equal bits.
        is_tight = tolerance(rules.request, np.ones(1))[0] < _BLOCK * 2.0**-23
        takes_blocks = not (is_tight and code.is_determined) and not rules.request.portable
        self._of_blocks = _optimised(rules.judging(code.of_interval)) if takes_blocks else None
        self._of_inputs = _optimised(rules.judging(code.of_input))

    def over(self, run: Run) -> Iterator[tuple[Verdict, Array]]:
        """In batches: the verdict on the inputs that surely pass, and the ordinals of the others."""
        starts = np.arange(run[0] - run[0] % _BLOCK, run[1], _BLOCK, dtype=np.int32)
        if self._of_blocks:
            first, last = (np.clip(each, run[0], run[1] - 1) for each in (starts, starts + (_BLOCK - 1)))
            (figures,) = self._of_blocks(_floats(first), _floats(last), *self._stretches.enclose(first, last))
            is_settled = (figures < self._block_bound) & ~np.isnan(_floats(first))
            yield Verdict(float(figures[is_settled].max(initial=0))), np.arange(0)
            starts = starts[~is_settled]
        for k in range(0, len(starts), _BATCH // _BLOCK):
            ordinals = starts[k : k + _BATCH // _BLOCK, None] + np.arange(_BLOCK, dtype=np.int32)
            if ordinals[0, 0] < run[0] or ordinals[-1, -1] >= run[1]:
                ordinals = np.clip(ordinals, run[0], run[1] - 1)
            yield self._one_by_one(ordinals.reshape(-1, GROUP))

    def _one_by_one(self, ordinals: Array) -> tuple[Verdict, Array]:
        x = _floats(ordinals)
        (figures,) = self._of_inputs(x, *self._stretches.estimate(ordinals, x))
        doubts, worst = np.arange(0), figures.argmax()
        if figures.flat[worst] > self._bound or figures.flat[worst] == np.inf:
            is_doubted = (figures > self._bound) | (figures == np.inf)
            doubts, figures[is_doubted] = np.unique(ordinals[is_doubted]).astype(np.int64), 0
            worst = figures.argmax()
        return Verdict(float(figures.flat[worst]), int(ordinals.flat[worst])), doubts


def _floats(ordinals: Array) -> Array:
    """For int32 ordinals of one sign."""
    return (ordinals ^ 0x7FFFFFFF if ordinals.flat[0] < 0 else ordinals).view(np.float32)


def _optimised(program: Program) -> jit.HostRunner:
    runner = jit.on_host(program)
    runner(*(np.zeros(_WARM_UP, var.dtype.numpy) for var in program.params))
    return runner
