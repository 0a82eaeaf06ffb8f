"""What is put to the prover, and what it answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mathlib.accuracy.candidates.kinds import DeviceRun
from mathlib.accuracy.gpu import THREADS, Gpu
from mathlib.core.errors import UnsupportedError
from mathlib.core.floats import Array
from mathlib.core.request import Request
from mathlib.ir import Program, jit
from mathlib.ir.hardware import Hardware
from mathlib.proof.enclosure import enclosure, enclosure_between, is_determined
from mathlib.proof.fusible import fusible_sums

Run = tuple[int, int]
"""Ordinals, from the first to the one after the last."""


class Enclosed:
    """A program under any flush and fusion option, on any GPU whose instructions are as documented."""

    def __init__(self, program: Program, hardware: Hardware, tight: bool = False) -> None:
        """`tight` is as in `enclosure`."""
        if sums := fusible_sums(program):
            raise UnsupportedError(f"a compiler may fuse a product into {len(sums)} of its sums. Write them as fma.")
        self.program, self._hardware, self._tight = program, hardware, tight
        self.is_determined = is_determined(program, hardware)

    @cached_property
    def of_input(self) -> Program:
        return enclosure(self.program, self._hardware, self._tight)

    @cached_property
    def of_interval(self) -> Program:
        return enclosure_between(self.program, self._hardware)

    @cached_property
    def _runner(self) -> jit.HostRunner:
        return jit.on_host(self.of_input)

    def results(self, x: Array) -> Sequence[Array]:
        """The least and the greatest."""
        return self._runner(x.astype(self.program.params[0].dtype.numpy))


@dataclass(frozen=True, eq=False)
class Built:
    """Code as one compiler built it, on the GPU that is here."""

    run: DeviceRun
    gpu: Gpu

    def results(self, x: Array) -> Sequence[Array]:
        """The only one."""
        xp, bits = self.gpu.xp, x.view(f"uint{8 * x.itemsize}")
        given = xp.zeros(in_whole_blocks(len(x)), bits.dtype)
        given[: len(x)] = xp.asarray(bits)
        self.run([given], [y := xp.empty(len(given), bits.dtype)])
        return [y.get()[: len(x)].view(x.dtype)]


def in_whole_blocks(count: int) -> int:
    return -(-count // THREADS) * THREADS


@dataclass(frozen=True)
class Obligation:
    """That the code meets the request. If the request is `portable`, also that no option changes a bit of a result.

    Code that takes and gives float32 may serve a 16-bit format. Its result is then rounded to that format.
    """

    code: Enclosed | Built
    request: Request


@dataclass
class Verdict:
    figure: float = 0.0
    """No input that was judged has a greater error. After a failure, it is the error of the worst one."""
    worst: int | None = None
    """The ordinal of the input with the greatest error that was seen."""
    failures: list[int] = field(default_factory=list)
    """Ordinals of inputs that surely fail. Unless the verdict `is_complete`, there may be more."""
    is_complete: bool = True
    """False if inputs were left out, because enough failures had been found in this or in another obligation."""

    @property
    def holds(self) -> bool:
        return self.is_complete and not self.failures

    def add(self, other: Verdict) -> None:
        if self.worst is None or (other.worst is not None and other.figure > self.figure):
            self.worst = other.worst
        self.figure = max(self.figure, other.figure)
        self.failures += other.failures
        self.is_complete &= other.is_complete
