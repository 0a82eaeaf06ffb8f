"""What pieces cost, alone and together. Pieces that share a step, such as an exponential, pay for it once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from mathlib.backend.cost import Work
from mathlib.core.formats import F32, Format
from mathlib.fitting.forms.form import Fitted, Form
from mathlib.fitting.forms.parts import SIGNED, Argument, Part
from mathlib.fitting.search.builder import ProgramBuilder
from mathlib.ir import Block, Program

_ROOM = 1 << 12


def packed(work: Work) -> int:
    """The counts as one integer, so that adding two is quick."""
    return sum(round(count) * _ROOM**k for k, count in enumerate(work))


SELECT = packed(Work(integer=2))


def arithmetic(working: Format) -> int:
    return packed(Work(float32=1) if working == F32 else Work(float64=1))


class Price(NamedTuple):
    steps: dict[int, int]
    """The work of each step that could be shared, by a hash of what it computes."""
    own: int

    @property
    def work(self) -> int:
        return self.own + sum(self.steps.values())


class Prices:
    def __init__(self, builder: ProgramBuilder, is_magnified: bool) -> None:
        self._builder, self._is_magnified = builder, is_magnified
        self.cost = cache(self._cost)
        self.guess = cache(self._guess)
        self._of_part, self._of_link = cache(self._part), cache(self._link)

    def _cost(self, work: int) -> float:
        counts = (work // _ROOM**k % _ROOM for k in range(len(Work._fields)))
        return self._builder.platform.costs.of_work(Work(*counts))

    def of_program(self, program: Program) -> Price:
        names, steps = {program.params[0]: 0}, {}
        for operation in program.operations:
            (result,) = operation.results
            names[result] = hash((operation.op, operation.detail, result.dtype, *map(names.get, operation.operands)))
            if work := packed(self._builder.platform.costs.work(Block((), (operation,), ()))):
                steps[names[result]] = work
        return Price(steps, 0)

    def _guess(self, form: Form, working: Format, is_clamped: bool, raised: bool) -> Price:
        """The price of the form with a constant for its polynomial."""
        parts = [form.variable, *form.factors, *[form.base] * bool(form.base)]
        steps = {step: work for part in parts for step, work in self._of_part(part, working).steps.items()}
        clamped = [form.variable, *form.factors * form.clamps_factors]
        clamps = is_clamped and not all(part.is_bounded for part in clamped)
        clamp = packed(Work(integer=1)) if "min_nan" in self._builder.platform.hardware.instructions else SELECT
        products = max(len(form.factors) + (abs(form.gain) != 1), bool(form.base))
        own = products * arithmetic(working) + clamps * clamp + form.is_odd * packed(Work(integer=1))
        return Price(steps, own + self._of_link(form.link, working, raised))

    def _traced(self, body: Callable[..., Any], working: Format, is_magnified: bool) -> Price:
        return self.of_program(self._builder.program(self._builder.code(body, working, is_magnified)))

    def _part(self, part: Part, working: Format) -> Price:
        return self._traced(lambda m, x: part(Argument(m, x)), working, self._is_magnified)

    def _link(self, link: Any, working: Format, raised: bool) -> int:
        line = Fitted(Form(SIGNED), (0.3, 0.7))
        linked = replace(line, form=Form(SIGNED, link=link), raised=raised)
        return self._traced(linked, working, False).work - self._traced(line, working, False).work
