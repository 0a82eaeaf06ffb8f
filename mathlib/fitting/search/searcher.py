"""The search for one request: from the function's shape to the cheapest draft for each platform."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from mathlib.backend.cost import Costs
from mathlib.core.errors import UsageError
from mathlib.core.floats import Array, ordinal_span
from mathlib.core.formats import F32, F64, Format
from mathlib.core.numbers import Interval
from mathlib.fitting.analysis.allowance import Allowance
from mathlib.fitting.analysis.probes import Probes, first_ordinals, make_probes
from mathlib.fitting.analysis.shape import Shape
from mathlib.fitting.forms.parts import Argument, Lines
from mathlib.fitting.forms.steps import INSTRUCTION_BITS
from mathlib.fitting.forms.typed import Inexpressible, as_typed
from mathlib.fitting.platform import Platform
from mathlib.fitting.search.assembly import joined, overlaid, patched, with_nans
from mathlib.fitting.search.axis import ProbeAxis
from mathlib.fitting.search.builder import TINY, Draft, ProgramBuilder
from mathlib.fitting.search.cover import Cover, Memory
from mathlib.fitting.search.prices import Prices
from mathlib.fitting.search.repair import repaired
from mathlib.fitting.search.screening import FormScreen
from mathlib.proof.exact import Exact
from mathlib.proof.obligation import Enclosed

_STAGES = (((F32,), 8, 6, 50), ((F32, F64), 8, 8, 50), ((F64,), 24, 32, 200))
"""In turn: the formats that pieces may work in, cuts on each side of zero, the most pieces, and the most fits."""


class Searcher:
    def __init__(self, exact: Exact, allowance: Allowance, span: Interval, shape: Shape) -> None:
        self._exact, self._allowance, self._span, self._shape = exact, allowance, span, shape
        self._deadline = math.inf
        self._landmarks = [each.at for each in shape.landmarks]
        self.ordinals = first_ordinals(exact, allowance, span, self._landmarks)
        self.share, self._is_wary = 1.0, False
        self._probes = probes = self._made()
        with np.errstate(all="ignore"):
            relative = (probes.tolerance / np.abs(probes.value))[np.abs(probes.value) < allowance.fmt.max]
        self._bits = min(max(math.ceil(3 - math.log2(max(np.nanmin(relative, initial=1), 2.0**-60)) - 1e-6), 9), 48)
        if allowance.fmt == F32:  # Rounding errors peak at rare inputs, which the probes would miss.
            self.share = 0.99 if self._bits <= INSTRUCTION_BITS else 0.85
            self._probes = self._made()
        self._first_axes: dict[object, ProbeAxis] = {}
        self._screenings: dict[object, FormScreen] = {}
        self._memories: dict[tuple[Platform, object], Memory] = defaultdict(dict)
        self._prices: dict[object, Prices] = {}
        self._stages: dict[Platform, int] = defaultdict(int)

    def gains_from(self, platform: Platform) -> bool:
        """Whether the platform has any instruction that is accurate enough for the request."""
        is_loose = self._bits <= INSTRUCTION_BITS
        return any(is_loose or not each.errors for each in platform.hardware.instructions.values())

    def _made(self) -> Probes:
        return make_probes(self._exact, self._allowance, self.ordinals, self.share, self._landmarks)

    def learn(self, ordinals: Array) -> None:
        """Takes in inputs at which a draft failed, and their neighbours."""
        self._is_wary |= bool(np.isin(ordinals, self.ordinals).any())
        near = ordinals[:, None] + np.array([-4096, -64, -1, 0, 1, 64, 4096])
        self.ordinals = np.union1d(self.ordinals, np.clip(near, *ordinal_span(self._span, self._allowance.fmt)))
        if self._allowance.fmt == F32:
            self.share -= 0.004 if self._bits <= INSTRUCTION_BITS else 0.03
        self._probes = self._made()

    @np.errstate(all="ignore")
    def drafts(self, platform: Platform, deadline: float) -> list[Draft]:
        """Cheapest first. Each passes every probe. float64 is used only if nothing else does."""
        if (self._probes.low > self._probes.high).any():  # No number of the format is near enough.
            return []
        bounds = cache(partial(Enclosed, hardware=platform.hardware)) if self._is_wary else None
        builder, self._deadline = ProgramBuilder(platform, self._allowance, self._bits, bounds), deadline
        while self._stages[platform] < len(_STAGES):
            if drafts := sorted(self._whole(builder, self._stages[platform]), key=lambda draft: draft.cost):
                return drafts
            self._stages[platform] += 1
        return []

    @np.errstate(all="ignore")
    def drafts_by(self, costs: Costs, platform: Platform) -> list[Draft]:
        """What `drafts` would have given if the platform had other costs."""
        other = replace(platform, costs=costs)
        self._memories |= {(other, key): known for (owner, key), known in self._memories.items() if owner is platform}
        drafts = self._whole(ProgramBuilder(other, self._allowance, self._bits), self._stages[platform])
        return sorted(drafts, key=lambda draft: draft.cost)

    def _whole(self, builder: ProgramBuilder, stage: int) -> Iterator[Draft]:
        """Tiny inputs are left out at first: most code gets them right by itself, and the rest needs other means."""
        formula = self._exact.formula
        at_nan = formula.truth((math.nan,), self._allowance.fmt).rounded if formula else math.nan
        probes, everything = self._probes, with_nans(self._probes, at_nan)
        is_tiny = np.abs(probes.x) < TINY
        mains = self._covers(builder, probes[~is_tiny | (probes.x == 0)], stage, "ordinary")
        drafts = [draft for main in mains if (draft := patched(builder, main, everything))]
        yield from drafts
        if self._exact.formula and not stage:
            with suppress(Inexpressible):
                typed = as_typed(self._exact.formula.root, builder.platform, False)
                yield from repaired(builder, typed, self._shape, everything)
        if not mains or not is_tiny.any() or (drafts and min(each.cost for each in drafts) <= mains[0].cost + 5):
            return
        for tiny in self._covers(builder, probes[is_tiny], stage, "tiny")[:1]:
            if draft := patched(builder, overlaid(builder, mains[0], tiny), everything):
                drafts.append(draft)
                yield draft
        below = min((draft.cost for draft in drafts), default=math.inf)
        if builder.platform.target or not drafts or not self._allowance.needs_subnormals:
            whole = self._covers(builder, probes, stage, "all", below)
            yield from (draft for main in whole if (draft := patched(builder, main, everything)))

    def _covers(
        self, builder: ProgramBuilder, probes: Probes, stage: int, scope: str, below: float = math.inf
    ) -> list[Draft]:
        """Cheapest first, before patches."""
        formats, cuts, most_pieces, effort = _STAGES[stage]
        shape = self._shape
        drafts: list[Draft] = []
        if scope == "tiny":
            origin = tuple(each for each in shape.landmarks if each.at == 0)
            shape, cuts = Shape(origin, parity=shape.parity), cuts // 4 if stage else 0
        ready = list(self._ready(builder, formats, scope))
        prices = self._prices.setdefault((builder.platform, scope == "tiny"), Prices(builder, scope == "tiny"))
        for is_folded in (True, False) if shape.parity or shape.rest_parity else (False,):
            if time.thread_time() > self._deadline:
                raise UsageError("the search ran out of time. Loosen the bound, give a range, or raise --time-limit.")
            axis = ProbeAxis(probes, shape, self._allowance.fmt, is_folded, scope == "tiny")
            # Later rounds keep the first one's cuts, so that what was screened and fitted is of use again.
            key = is_folded, scope == "tiny"
            first = self._first_axes.setdefault(key, axis)
            screenings = {fmt: self._screening(key, fmt) for fmt in formats}
            places = {_moved(cut, first, axis) for cut in first.cuts(cuts * (2 - is_folded))} | axis.cuts(0)
            cover = Cover(builder, axis, ready, self._memories[builder.platform, key], prices)
            if pieces := cover.find(screenings, places, most_pieces, effort // (3 if scope == "all" else 1), below):
                drafts += joined(builder, axis, pieces)
                below = min(draft.cost for draft in drafts)
                if shape.parity or len(pieces) == 1:
                    break
        return sorted(drafts, key=lambda draft: draft.cost)

    def _screening(self, key: object, working: Format) -> FormScreen:
        if (key, working) not in self._screenings:
            most_degree = 15 if working == F64 else 12 if self._bits > 16 else 9
            self._screenings[key, working] = FormScreen(self._first_axes[key], self._allowance, working, most_degree)
        return self._screenings[key, working]

    def _ready(self, builder: ProgramBuilder, formats: tuple[Format, ...], scope: str) -> Iterator[Draft]:
        """Pieces with nothing to fit."""
        shape, value = self._shape, self._probes.value
        constants = [0.0, -0.0, math.nan, math.inf, -math.inf, *value[self._probes.x == 0][-1:].tolist()]
        bodies = {f"{each:.6g}": lambda m, x, each=each: each for each in constants}
        left, right = (tail.line if tail else (0.0, 0.0) for tail in (shape.left, shape.right))
        lines = [Lines(left, left), Lines(right, right), Lines(left, right), Lines((0.0, 1.0), (0.0, 1.0))]
        bodies = {str(line): lambda m, x, line=line: line(Argument(m, x)) for line in lines} | bodies
        for description, body in bodies.items():
            yield builder.draft(builder.code(body, F32), (description,))
        if self._exact.formula is None or scope == "tiny":
            return
        for working in formats:
            # Errors add up over a formula's steps, and float64 has bits to spare for its cancellations.
            for extra, careful in ((0, False), (0, True), (4, False)) if working == F32 else ((6, False), (48, True)):
                finer = replace(builder, bits=builder.bits + extra)
                code = finer.code(as_typed(self._exact.formula.root, builder.platform, careful), working)
                with suppress(Inexpressible):
                    yield builder.draft(code, ("the formula as typed",), working == F64)


def _moved(cut: int, old: ProbeAxis, new: ProbeAxis) -> int:
    """The same cut, among more probes."""
    if not 0 < cut < len(old.probes) or old.position[cut] == 0:
        return 0
    return new.before(old.position[cut])
