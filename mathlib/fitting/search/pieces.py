"""Fits one form to one stretch of inputs, and tries the resulting code on every probe there."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mathlib.core.floats import Array
from mathlib.core.formats import F32, Format
from mathlib.core.numbers import Interval
from mathlib.core.request import EVERYWHERE
from mathlib.fitting.analysis.probes import Probes
from mathlib.fitting.forms.form import Fitted, FixedParts, Form
from mathlib.fitting.forms.steps import INSTRUCTION_BITS
from mathlib.fitting.search.axis import ProbeAxis, Stretch
from mathlib.fitting.search.builder import Draft, ProgramBuilder
from mathlib.fitting.search.linear import Goals, Limits, solve
from mathlib.fitting.search.screening import goals_for, noise_of

MOST_PATCHES = 8
"""Under correct rounding, how many ordinary inputs of a piece may be given their results outright."""

_GOAL_POINTS = 200


def count_patches(failed: Array, probes: Probes, builder: ProgramBuilder) -> int | None:
    """None if patches cannot mend it. x and -x usually share one."""
    if np.count_nonzero(failed & ~probes.is_special) > MOST_PATCHES * builder.allowance.rounds_correctly:
        return None
    return len(np.unique(np.abs(probes.x[failed])))


def clamps(axis: ProbeAxis, stretch: Stretch, form: Form) -> list[Interval]:
    """Where to clamp x: so far out that the limit comes out exactly, or as soon as the asymptote is near enough."""
    lo, hi = axis.ends(stretch)
    beyond = {-1: -lo > axis.reach[-1], 1: hi > axis.reach[1]}
    if axis.is_folded:
        beyond[-1] = beyond[1]
    near = {side: axis.reach[side] if beyond[side] else math.inf for side in (-1, 1)}
    far = dict(near)
    for side in (-1, 1):
        tails = [axis.shape.tail(each) for each in ((-1, 1) if axis.is_folded else (side,))]
        vanishing = max(tail.vanishes_at if tail else math.inf for tail in tails)
        if beyond[side] and vanishing < math.inf and form.link != "tanh":
            far[side] = max(vanishing, near[side])
    return list(dict.fromkeys((-float(np.float32(each[-1])), float(np.float32(each[1]))) for each in (far, near)))


def needs_raising(builder: ProgramBuilder, probes: Probes, form: Form, working: Format) -> bool:
    """Whether the piece has subnormal results that its last step would not keep."""
    if working != F32 or not builder.allowance.needs_subnormals or form.link == "tanh":
        return False
    if "fma" in builder.platform.hardware.instructions and form.link == "plain" and not form.has_exponential:
        return False
    size = np.abs(probes.value)
    return bool(((size < 2 * F32.min_normal) & (size > probes.tolerance / 2)).any())


class PieceFitter:
    def __init__(self, builder: ProgramBuilder, axis: ProbeAxis, stretch: Stretch, form: Form, working: Format) -> None:
        self._builder, self._axis, self._stretch, self._form, self._working = builder, axis, stretch, form, working
        self._probes, self._x = axis.probes[slice(*stretch)], axis.x[slice(*stretch)]
        self._raised = needs_raising(builder, self._probes, form, working)
        self._overflows = bool((np.abs(self._probes.value) > 2.0**126).any())
        self._best_margin = -math.inf
        self.doomed: Stretch | None = None
        """Probes that the form fails although its coefficients have room to spare, and so will fail on any stretch."""

    def fit(self, degrees: range) -> tuple[Draft, int] | None:
        """The cheapest code found, and its degree."""
        best: tuple[float, Draft, int] | None = None
        for clamp in clamps(self._axis, self._stretch, self._form):
            if found := self._with_clamp(clamp, range(degrees.start, best[2] + 2 if best else degrees.stop)):
                price = found[0].cost + 2.5 * found[0].patches
                best = min(best or (math.inf, *found), (price, *found), key=lambda each: each[0])
                if found[1] == degrees.start and not found[0].patches:
                    break
            elif self._best_margin < -1 and not self._builder.allowance.rounds_correctly:
                break
        return best and best[1:]

    def _with_clamp(self, clamp: Interval, degrees: range) -> tuple[Draft, int] | None:
        probes, form, allowance = self._probes, self._form, self._builder.allowance
        frame = form.frame(self._x, clamp)
        noise = noise_of(form, frame, probes, self._working, allowance)
        goals = goals_for(form, frame, probes, noise)
        core = np.flatnonzero(self._axis.is_core[slice(*self._stretch)] & np.isfinite(goals.middle + goals.room))
        if not len(core):
            return None
        order = core[np.argsort(goals.t[core], kind="stable")]
        by_value = np.searchsorted(goals.t[order], np.linspace(goals.t[order[0]], goals.t[order[-1]], _GOAL_POINTS))
        by_rank = np.linspace(0, len(order) - 1, _GOAL_POINTS).astype(int)
        goals = Goals(*(each[order[np.union1d(by_value.clip(max=len(order) - 1), by_rank)]] for each in goals))
        limits = _limits(form, frame, probes, noise)
        least_margin = -8.0 if allowance.rounds_correctly else -0.3 if self._builder.bits > INSTRUCTION_BITS else -0.01
        misses = 0
        for degree in degrees:
            for fitted, margin in self._solutions(goals, limits, degree, clamp):
                self._best_margin = max(self._best_margin, margin)
                if margin < least_margin:
                    break
                piece, failed = self._tried(fitted)
                if piece:
                    return self._simplest(fitted, piece), degree
                if margin > 0.1:
                    misses += 1
                    wrong = self._stretch[0] + np.flatnonzero(failed & ~probes.is_special)
                    ends = wrong[[0, -1] if self._builder.bits > INSTRUCTION_BITS else [len(wrong) // 2] * 2]
                    self.doomed = int(ends[0]), int(ends[1]) + 1
            if misses >= 2:  # The form is wrong in a way that no degree will mend.
                break
        return None

    def _solutions(self, goals: Goals, limits: Limits, degree: int, clamp: Interval) -> Iterator[tuple[Fitted, float]]:
        """In powers of the variable itself, which saves a step, unless its terms would cancel too much."""
        middle = float(np.float32((goals.t.min() + goals.t.max()) / 2))
        is_precise = self._builder.bits > INSTRUCTION_BITS and self._working == F32
        is_far_off = degree > 4 and np.abs(goals.t).min() > 4 * np.ptp(goals.t)
        for centre in dict.fromkeys((0.0, middle) if degree else (0.0,)):
            if is_far_off and not centre:
                continue
            with np.errstate(all="ignore"):
                shifted = goals._replace(t=goals.t - centre), limits._replace(t=limits.t - centre)
                solved = solve(*shifted, degree, np.float32 if is_precise else None)
                if solved is None or not np.isfinite(solved[0]).all():
                    continue
                terms = np.polynomial.polynomial.polyval(np.abs(shifted[0].t), np.abs(solved[0]))
            cancels = (terms * 2.0**-self._working.precision > 8 * goals.room + 2.0**-22 * np.abs(goals.middle)).any()
            if not cancels or solved[1] < 0:
                yield (
                    Fitted(self._form, tuple(solved[0].tolist()), centre, clamp, self._raised, self._overflows),
                    solved[1],
                )

    def _tried(self, fitted: Fitted) -> tuple[Draft | None, Array]:
        code = self._builder.code(fitted, self._working, self._axis.is_magnified)
        piece = self._builder.draft(code, (str(fitted),), self._working != F32)
        failed = self._builder.failures(piece.program, self._probes)
        if self._builder.bounds and count_patches(failed, self._probes, self._builder) is not None:
            failed = self._builder.strict_failures(piece.program, self._probes)
        patches = count_patches(failed, self._probes, self._builder)
        return None if patches is None else replace(piece, patches=patches), failed

    def _simplest(self, fitted: Fitted, piece: Draft) -> Draft:
        """Drops what the code turns out not to need."""
        changes: list[dict] = [{"clamp": EVERYWHERE}] * (fitted.clamp != EVERYWHERE)
        if len(fitted.coefficients) == 1 and abs(fitted.coefficients[0] - 1) < 0.02:
            changes.append({"coefficients": (1.0,)})
        for change in changes:
            simpler, _ = self._tried(replace(fitted, **change))
            if simpler and simpler.patches <= piece.patches:
                fitted, piece = replace(fitted, **change), simpler
        return piece


def _limits(form: Form, frame: FixedParts, probes: Probes, noise: Array) -> Limits:
    """A lower and an upper limit for each probe, but for zeros and infinities of x, which can be patched."""
    parts = []
    with np.errstate(all="ignore"):
        kept = np.minimum(noise, 0.85 * probes.tolerance)
        step = np.fmin(probes.tolerance, np.abs(probes.value) + np.abs(probes.high - probes.low)) / 2
        for bound, inward in ((probes.low, 1), (probes.high, -1)):
            edge = bound + inward * np.where(bound == 0, 0, kept)
            limit = form.wanted(frame, edge)
            inside = edge + inward * np.where(bound == 0, np.fmin(step, np.abs(probes.value) / 2), step)
            change = 2 * (form.wanted(frame, inside) - limit)
            unit = np.where(np.isinf(change), 1.0, np.abs(change))
            usable = np.isfinite(limit + frame.variable + frame.x) & (unit > 0) & (unit < np.inf) & (frame.x != 0)
            parts.append([each[usable] for each in (frame.variable, limit, np.sign(change), unit)])
    return Limits(*map(np.concatenate, zip(*parts, strict=True)))
