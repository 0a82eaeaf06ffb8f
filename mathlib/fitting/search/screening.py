"""Guesses the degree that each form needs on each stretch. The guesses serve every platform."""

from __future__ import annotations

import numpy as np

from mathlib.core.floats import Array
from mathlib.core.formats import F32, Format
from mathlib.fitting.analysis.allowance import Allowance
from mathlib.fitting.analysis.probes import Probes
from mathlib.fitting.forms.families import PieceLocation, forms_for
from mathlib.fitting.forms.form import FixedParts, Form
from mathlib.fitting.search.axis import ProbeAxis, Stretch
from mathlib.fitting.search.linear import NO_DEGREE, Goals, guess_degrees

_POINTS = 96
_MOST_LANDMARKS_IN_A_PIECE = 4


def goals_for(form: Form, frame: FixedParts, probes: Probes, noise: Array) -> Goals:
    """`middle` is NaN where the form cannot give the result at all."""
    with np.errstate(all="ignore"):
        allowed = np.maximum(probes.tolerance - noise, 0.15 * probes.tolerance)
        middle, below, above = (form.wanted(frame, probes.value + k * allowed) for k in (0, -1, 1))
        room = np.fmin(np.abs(above - middle), np.abs(below - middle))
        has_goal = np.isfinite(middle) & np.isfinite(room) & (room > 0)
        can_pass = has_goal | (below != above)
        can_pass &= (noise < 1.15 * probes.tolerance) & np.isfinite(frame.variable + frame.base + frame.factor)
    return Goals(
        frame.variable, np.where(can_pass, np.where(has_goal, middle, 0), np.nan), np.where(has_goal, room, np.inf)
    )


def noise_of(form: Form, frame: FixedParts, probes: Probes, working: Format, allowance: Allowance) -> Array:
    if allowance.rounds_correctly:
        return np.zeros(len(probes))
    if working == F32:
        return form.noise(frame, probes.value)
    return allowance.ulp(probes.value) / 2 if allowance.fmt == F32 else 2.0**-24 * np.abs(probes.value)


class FormScreen:
    def __init__(self, axis: ProbeAxis, allowance: Allowance, working: Format, most_degree: int) -> None:
        self._axis, self._allowance, self._working, self._most_degree = axis, allowance, working, most_degree
        self._probes, self._x = axis.probes[axis.coarse], axis.x[axis.coarse]
        self._forms: dict[PieceLocation, list[Form]] = {}
        self._goals: dict[Form, Array] = {}
        self._degrees: dict[tuple[float, float], dict[Form, int]] = {}

    def degrees(self, ends: tuple[float, float], place: PieceLocation, *inner: tuple[float, float]) -> dict[Form, int]:
        """For the forms of this place. Those that failed on an `inner` stretch are not tried."""
        if ends not in self._degrees:
            known = [self._degrees.get(each, {}) for each in inner]
            forms = self._forms_for(place)
            hopeless = {form for each in known for form, degree in each.items() if degree == NO_DEGREE}
            hopeful = [form for form in forms if form not in hopeless]
            stretch = self._axis.before(ends[0]), int(np.searchsorted(self._axis.position, ends[1], "right"))
            self._degrees[ends] = dict.fromkeys(hopeless, NO_DEGREE) | self._guess(hopeful, stretch)
        return self._degrees[ends]

    def _forms_for(self, place: PieceLocation) -> list[Form]:
        if place not in self._forms:
            forms = forms_for(self._axis.shape, place, self._axis.width, self._allowance.needs_subnormals)
            usable = [form for form in forms if self._working == F32 or form.link != "tanh"]
            self._forms[place] = usable if len(place.landmarks) <= _MOST_LANDMARKS_IN_A_PIECE else []
        return self._forms[place]

    def _guess(self, forms: list[Form], stretch: Stretch) -> dict[Form, int]:
        points = self._axis.sample(stretch, _POINTS)
        if not forms or not len(points):
            return {}
        goals = np.stack([self._goals_of(form)[:, points] for form in forms], axis=1)
        fails = np.isnan(goals[1]).any(axis=1)
        judged = np.flatnonzero(~fails & np.isfinite(goals[2]).any(axis=1))
        degrees = guess_degrees(Goals(*goals[:, judged]), self._most_degree) if len(judged) else judged
        guesses = {forms[k]: int(degree) for k, degree in zip(judged, degrees, strict=True)}
        return guesses | {forms[k]: NO_DEGREE for k in np.flatnonzero(fails)}

    def _goals_of(self, form: Form) -> Array:
        if form not in self._goals:
            frame = form.frame(self._x)
            noise = noise_of(form, frame, self._probes, self._working, self._allowance)
            self._goals[form] = np.stack(goals_for(form, frame, self._probes, noise))
        return self._goals[form]
