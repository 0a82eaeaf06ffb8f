"""Finds the cheapest row of pieces that covers an axis.

It is a shortest path over the cuts, with optimistic prices. The pieces on the best path are then really fitted, which
corrects their prices or rules them out, until every piece on the best path is fitted.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mathlib.core.formats import F32, Format
from mathlib.core.request import EVERYWHERE
from mathlib.fitting.analysis.probes import Probes
from mathlib.fitting.forms.form import Form
from mathlib.fitting.search.axis import ProbeAxis, Stretch
from mathlib.fitting.search.builder import Draft, ProgramBuilder
from mathlib.fitting.search.linear import NO_DEGREE
from mathlib.fitting.search.pieces import PieceFitter, clamps, count_patches, needs_raising
from mathlib.fitting.search.prices import SELECT, Price, Prices, arithmetic
from mathlib.fitting.search.screening import FormScreen

_BEAM, _OPTIONS = 3, 5


@dataclass(eq=False)
class _Option:
    stretch: Stretch
    price: Price
    cost: float
    piece: Draft | None = None
    """None while the price is a guess."""
    form: Form | None = None
    working: Format = F32
    degree: int = 0


class _Path(NamedTuple):
    cost: float
    work: int
    steps: frozenset[int]
    options: tuple[_Option, ...]


Memory = dict[tuple[tuple[float, float], Form, Format], tuple[Draft, int] | None]
"""What came of fitting a form between two positions."""


class Cover:
    def __init__(
        self, builder: ProgramBuilder, axis: ProbeAxis, ready: Sequence[Draft], memory: Memory, prices: Prices
    ) -> None:
        """`ready` pieces need no fitting: constants, asymptotes and the formula as typed."""
        self._builder, self._axis, self._memory = builder, axis, memory
        self._prices = prices
        self._ready = [
            (each, builder.strict_failures(each.program, axis.probes), prices.of_program(each.program))
            for each in ready
        ]
        self._options: dict[Stretch, list[_Option]] = {}

    def find(
        self, screenings: dict[Format, FormScreen], cuts: set[int], most_pieces: int, effort: int, below: float
    ) -> list[tuple[Stretch, Draft]] | None:
        """`effort` is how many pieces may be fitted. None unless the cover costs less than `below`."""
        nodes = sorted(cuts | self._ready_cuts())
        self._options = {}
        for length in range(1, len(nodes)):
            for k in range(len(nodes) - length):
                inner = [(nodes[k + 1], nodes[k + length]), (nodes[k], nodes[k + length - 1])] * (length > 1)
                stretch = nodes[k], nodes[k + length]
                self._options[stretch] = self._options_for(stretch, inner, screenings, below)
        for spent in itertools.count():
            path = self._best_path(nodes, most_pieces, only_fitted=spent >= effort)
            if path is None or path.cost >= below:
                return None
            guesses = [option for option in path.options if option.piece is None]
            if not guesses:
                return [(option.stretch, option.piece) for option in path.options if option.piece]
            self._settle(max(guesses, key=lambda option: option.cost))
        raise AssertionError

    def _ready_cuts(self) -> set[int]:
        """The ends of the longest runs that each ready piece gets right."""
        axis, cuts = self._axis, set()
        for piece, failed, _ in self._ready:
            wrong = np.r_[-1, np.flatnonzero(failed & ~axis.probes.is_special), len(failed)]
            lengths = np.diff(wrong) - 1
            is_constant = len(piece.program.operations) <= 4
            for run in np.argsort(-lengths, kind="stable")[:3]:
                first, end = int(wrong[run]) + 1, int(wrong[run + 1])
                is_undefined = end > first and not np.isfinite(axis.probes.low[first:end]).any()
                if lengths[run] > len(failed) // 40 or (is_constant and is_undefined and lengths[run] > 2):
                    # Where rounding errors decide, the true end of a float32 run lies somewhat further in.
                    margin = 0 if is_constant or self._builder.allowance.fmt != F32 else 40
                    for cut in (first + margin * (first > 0), end - margin * (end < len(failed))):
                        cuts.add(self._between_inputs(cut, later=cut < (first + end) // 2))
        return cuts

    def _between_inputs(self, cut: int, later: bool) -> int:
        """On a folded axis, x and -x may not be parted. Neither zero is parted from its neighbours."""
        position = self._axis.position
        if not 0 < cut < len(position):
            return min(max(cut, 0), len(position))
        if position[cut] == 0 or position[cut - 1] == 0:
            return int(np.count_nonzero(np.signbit(position)))
        return cut + (1 if later else -1) * int(position[cut] == position[cut - 1])

    def _options_for(
        self, stretch: Stretch, inner: list[Stretch], screenings: dict[Format, FormScreen], below: float
    ) -> list[_Option]:
        axis, options = self._axis, []
        probes = axis.probes[slice(*stretch)]
        for piece, failed, price in self._ready:
            if (patches := count_patches(failed[slice(*stretch)], probes, self._builder)) is not None:
                options.append(self._fitted_option(stretch, replace(piece, patches=patches), price))
        if any(option.cost == 0 for option in options) or np.isnan(probes.low[~probes.is_special]).any():
            return sorted(options, key=lambda option: option.cost)
        ends, place = axis.ends(stretch), axis.place(stretch)
        has_tanh = "tanh" in self._builder.platform.hardware.instructions
        known: dict[object, tuple[bool, bool]] = {}
        for working, screening in screenings.items():
            for form, degree in screening.degrees(ends, place, *map(axis.ends, inner)).items():
                if degree == NO_DEGREE or (form.link == "tanh" and not has_tanh):
                    continue
                if (kind := (working, form.link, form.has_exponential)) not in known:
                    is_clamped = clamps(axis, stretch, form)[0] != EVERYWHERE
                    known[kind] = is_clamped, needs_raising(self._builder, probes, form, working)
                option = _Option(stretch, self._prices.guess(form, working, *known[kind]), 0, None, form, working)
                self._raise_degree(option, degree)
                options.append(option)
        return sorted((option for option in options if option.cost < below), key=lambda option: option.cost)

    def _raise_degree(self, option: _Option, degree: int) -> None:
        own = option.price.own + (degree - option.degree) * arithmetic(option.working)
        option.price, option.degree = option.price._replace(own=own), degree
        option.cost = self._prices.cost(option.price.work)

    def _fitted_option(self, stretch: Stretch, piece: Draft, price: Price) -> _Option:
        price = price._replace(own=piece.patches * SELECT)
        return _Option(stretch, price, self._prices.cost(price.work), piece)

    def _best_path(self, nodes: list[int], most_pieces: int, only_fitted: bool) -> _Path | None:
        paths = {nodes[0]: [_Path(0, 0, frozenset(), ())]}
        for k, end in enumerate(nodes[1:], 1):
            found = []
            for start in nodes[:k]:
                options = self._options[start, end]
                options = [each for each in options if each.piece] if only_fitted else options
                for path, option in itertools.product(paths[start], options[:_OPTIONS]):
                    if len(path.options) < most_pieces - (end != nodes[-1]):
                        work = path.work + option.price.own + SELECT * bool(path.options)
                        work += sum(each for step, each in option.price.steps.items() if step not in path.steps)
                        found.append((self._prices.cost(work), work, path, option))
            found.sort(key=lambda each: each[0])
            paths[end] = [
                _Path(cost, work, path.steps.union(option.price.steps), (*path.options, option))
                for cost, work, path, option in found[:_BEAM]
            ]
        return next(iter(paths[nodes[-1]]), None)

    def _settle(self, option: _Option) -> None:
        """Fits a guessed option. What that shows also holds for the same form on any longer stretch."""
        builder, axis, stretch, form = self._builder, self._axis, option.stretch, option.form
        assert form is not None
        key = axis.ends(stretch), form, option.working
        probes = axis.probes[slice(*stretch)]
        known, decisive = self._memory.get(key), stretch
        if key not in self._memory or (known and self._patches(known[0], probes) != known[0].patches):
            first = known[1] if known else max(option.degree - (builder.allowance.fmt != F32), 0)
            degrees = range(first, max(first, option.degree) + 3)
            fitter = PieceFitter(builder, axis, stretch, form, option.working)
            self._memory[key] = fitter.fit(degrees)
            decisive = stretch if self._memory[key] else fitter.doomed or stretch
        result = self._memory[key]
        self._options[stretch].remove(option)
        if result:
            self._options[stretch].append(
                self._fitted_option(stretch, result[0], self._prices.of_program(result[0].program))
            )
        for (first, end), options in self._options.items():
            if first <= decisive[0] and end >= decisive[1]:
                for other in [each for each in options if each.form == form and each.working == option.working]:
                    if result:
                        self._raise_degree(other, max(other.degree, result[1]))
                    else:
                        options.remove(other)
                options.sort(key=lambda each: each.cost)

    def _patches(self, piece: Draft, probes: Probes) -> int | None:
        return count_patches(self._builder.strict_failures(piece.program, probes), probes, self._builder)
