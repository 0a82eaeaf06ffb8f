"""Finds the worst way in which a case fails, and has mpmath confirm it."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mathlib.auditing.judging.cases import Fault, Kind, Level, Scenario
from mathlib.auditing.judging.floating import CONDITIONS, FloatValues, format_of, name_of, rounded
from mathlib.auditing.judging.meaning import meaning_of
from mathlib.auditing.judging.probes import LARGEST_ORDINARY, decimals_inward, probes_for, within
from mathlib.core.errors import UsageError
from mathlib.core.floats import Array
from mathlib.core.formats import BF16, F32
from mathlib.formula import Call, Node
from mathlib.formula.tree import call, variables_of, walk

_RTOL, _ATOL = 2.0**-8, 1e-5
_HUGE, _NEGLIGIBLE = 2.0**100, 2.0**-100
_LEAST_ORDINARY = {1: F32.min_normal, 2: 2.0**-14}
"""For one variable and for two. A tiny factor can bring any overflow back into range."""
_INPUT_ULPS = 8
"""How far an input may already be off, from the roundings that made it."""
_MOST_BY_MPMATH = 6

# From the mildest to the worst.
_GRADES: tuple[tuple[Level, Kind | None] | None, ...] = (
    None,
    ("note", "lost-tail"),
    ("note", "inaccurate"),
    ("note", None),
    ("error", "inaccurate"),
    ("error", None),
)
_LOST_TAIL, _FAR_INACCURATE, _FAR_NOT_FINITE, _INACCURATE, _NOT_FINITE = range(1, 6)


@functools.lru_cache(maxsize=8192)
def judge(case: Scenario) -> Fault | None:
    """Raises UsageError if the expression is too large for a formula."""
    with np.errstate(all="ignore"):
        trial = _Trial.of(case, probes_for(case))
        fault = _worst(case, trial)
        return fault if fault and fault.level == "error" else _at_mask(case) or fault


@dataclass(frozen=True)
class _Trial:
    inputs: list[Array]
    run: FloatValues
    grades: Array
    """Indices into _GRADES. -1 where the result is not used, or has no finite value to compare with."""

    @classmethod
    def of(cls, case: Scenario, inputs: list[Array], is_exact: bool = False) -> _Trial:
        run = FloatValues(inputs, is_exact)
        got, used = run[case.code], case.is_used(run)
        exact = _exact(case.code, inputs, used & (is_exact | ~np.isfinite(got)), is_exact)
        grades = np.where(used, _graded(case.code, inputs, got, exact), -1)
        if (failing := np.flatnonzero(grades > 0)).size:
            excused = _explained_by_rounding(case, [x[failing] for x in inputs], got[failing], exact[failing])
            grades[failing[excused]] = 0
        return cls(inputs, run, grades)

    def most_ordinary(self, grade: int) -> list[tuple[float, ...]]:
        places = np.flatnonzero(self.grades == grade)
        places = places[np.argsort(_strangeness(self.inputs)[places], kind="stable")[:_MOST_BY_MPMATH]]
        return [tuple(float(x[place]) for x in self.inputs) for place in places]


def _worst(case: Scenario, trial: _Trial) -> Fault | None:
    grades = [_NOT_FINITE, _INACCURATE, _FAR_NOT_FINITE, _FAR_INACCURATE, _LOST_TAIL]
    if (_strangeness(trial.inputs)[trial.grades == _NOT_FINITE] > 16 * len(trial.inputs)).all():
        grades[:2] = _INACCURATE, _NOT_FINITE  # NaN only at 1e-30 tells less than a wrong digit at 0.01.
    for grade in grades:
        for point in trial.most_ordinary(grade):
            for witness in dict.fromkeys([_tidied(case, point, grade), point]):
                confirmed = _Trial.of(case, [np.array([x]) for x in witness], is_exact=True)
                if confirmed.grades[0] == grade:
                    return _fault(case, witness, grade, confirmed.run, trial)
    return None


def _exact(code: Node, inputs: Sequence[Array], matters: Array, by_mpmath: bool = False) -> Array:
    """NaN where it is not known closely. mpmath settles the most ordinary of those that matter."""
    formula = meaning_of(code)
    if by_mpmath:
        value = np.full(inputs[0].shape, np.nan)
        unknown = np.flatnonzero(matters)
    else:
        value, error = formula.estimate(*inputs)
        is_vague = error > np.fmax(np.abs(value) * _RTOL / 64, _NEGLIGIBLE / 2**20)
        value, unknown = np.where(is_vague, np.nan, value), np.flatnonzero(is_vague & matters)
    for place in unknown[np.argsort(_strangeness(inputs)[unknown], kind="stable")[:_MOST_BY_MPMATH]]:
        try:
            value[place] = float(formula.value([float(x[place]) for x in inputs]))
        except UsageError:  # It has no limit there, or cancels beyond any precision.
            continue
    return value


def _graded(code: Node, inputs: Sequence[Array], got: Array, exact: Array) -> Array:
    fmt, sizes = format_of(code), np.abs(inputs)
    largest = min(fmt.max, F32.max) * (1 - _RTOL)
    is_ordinary = ((sizes <= LARGEST_ORDINARY) & ((sizes >= _LEAST_ORDINARY[len(inputs)]) | (sizes == 0))).all(axis=0)
    is_ordinary &= np.abs(exact) < _HUGE
    error = np.abs(got - exact)
    is_off = (error > np.abs(exact) * max(_RTOL, 2.0 ** (3 - fmt.precision))) & (
        error > max(_NEGLIGIBLE, fmt.min_normal)
    )
    # A second variable may only scale a harmless error up.
    is_far_off = is_off & (error > _ATOL * (np.fmax(sizes.max(axis=0), 1) if len(inputs) > 1 else 1))
    return np.select(
        [~(np.abs(exact) < largest), ~np.isfinite(got), is_far_off, is_off & is_ordinary],
        [
            -1,
            np.where(is_ordinary, _NOT_FINITE, _FAR_NOT_FINITE),
            np.where(is_ordinary, _INACCURATE, _FAR_INACCURATE),
            _LOST_TAIL,
        ],
        0,
    )


def _explained_by_rounding(case: Scenario, inputs: list[Array], got: Array, exact: Array) -> Array:
    """Whether the value a few ULP away is as far off, or meets a pole or the end of its domain."""
    moved = [
        [
            x * (1 + side * _INPUT_ULPS * 2.0 ** -case.formats[k].precision) if k == moving else x
            for k, x in enumerate(inputs)
        ]
        for moving in range(len(inputs))
        for side in (-1, 1)
    ]
    columns = [rounded(np.concatenate(column), F32) for column in zip(*moved, strict=True)]
    values, errors = (each.reshape(len(moved), -1) for each in meaning_of(case.code).estimate(*columns))
    shifts = np.where(errors > np.abs(values) * _RTOL, 0, np.abs(values - exact))
    is_round = np.all([np.ldexp(np.frexp(x)[0], BF16.precision) % 1 == 0 for x in inputs], axis=0)
    is_unsteady = ~(shifts <= np.abs(exact) / 2).all(axis=0) & ~is_round & (np.abs(exact) > _NEGLIGIBLE)
    is_unsteady |= (shifts > np.fmax(np.abs(exact), _HUGE)).any(axis=0)
    is_within = np.abs(got - exact) <= np.nansum(shifts, axis=0)
    is_at_pole = is_unsteady & (np.abs(exact) > 1)
    return np.where(np.isfinite(got), is_within | is_at_pole, is_unsteady)


def _strangeness(inputs: Sequence[Array]) -> Array:
    """Binades away from 1. Zero is as ordinary as 1/16, and a positive number wins a tie."""
    return sum(np.where(x == 0, 4, np.abs(np.log2(np.abs(x)))) + (x < 0) * 1e-9 for x in inputs)  # type: ignore[return-value]


def _tidied(case: Scenario, point: tuple[float, ...], grade: int) -> tuple[float, ...]:
    """With each coordinate moved to the most ordinary number of three digits that fails in the same way."""
    for moving in (k for k, x in enumerate(point) if x):
        tried = within(decimals_inward(point[moving]), case.formats[moving], case.ranges[moving])
        tried = tried[~np.isin(tried, case.ranges[moving])]
        inputs = [tried if k == moving else np.full(tried.shape, x) for k, x in enumerate(point)]
        tidy = _Trial.of(case, inputs).most_ordinary(grade)[:1] if tried.size else []
        point = tidy[0] if tidy and abs(math.log2(abs(tidy[0][moving] / point[moving]) or 1)) < 7 else point
    return point


def _fault(case: Scenario, witness: tuple[float, ...], grade: int, run: FloatValues, trial: _Trial) -> Fault:
    level, kind = _GRADES[grade] or ("note", None)
    got = float(run[case.code][0])
    onward = _onward(case, witness[0], got, trial) if len(witness) == 1 and not math.isfinite(got) else "="
    alike = (trial.grades == grade) & np.all(
        [np.sign(x) == np.sign(at) for x, at in zip(trial.inputs, witness, strict=True)], axis=0
    )
    values = {node: np.r_[trial.run[node][alike], run[node]] for node in walk(case.code)}
    spans = {node: (float(np.fmin.reduce(each)), float(np.fmax.reduce(each))) for node, each in values.items()}
    expected = float(meaning_of(case.code).value(witness))
    kind = kind or ("nan" if math.isnan(got) else "infinity")
    return Fault(level, kind, witness, got, expected, _cause(case.code, witness, grade, run), onward, spans)


def _onward(case: Scenario, witness: float, got: float, trial: _Trial) -> str:
    """>= or <=, if every ordinary input beyond the witness gives the same NaN or infinity."""
    (x,) = trial.inputs
    beyond = (x * witness > witness**2) & (np.abs(x) <= LARGEST_ORDINARY) & (trial.grades >= 0)
    results = trial.run[case.code][beyond]
    is_same = ((results == got) | (np.isnan(results) & math.isnan(got))).all()
    return "=" if not is_same or LARGEST_ORDINARY not in np.abs(x[beyond]) else ">=" if witness > 0 else "<="


def _cause(code: Node, witness: tuple[float, ...], grade: int, run: FloatValues) -> Node:
    inputs = [np.array([x]) for x in witness]
    operands = code.args if isinstance(code, Call) else ()
    for operand in operands:
        if isinstance(operand, Call) and variables_of(operand) and name_of(operand) not in CONDITIONS:
            is_untaken = name_of(code) == "where" and operand != operands[2 - bool(run[operands[0]][0])]
            exact = _exact(operand, inputs, np.ones(1, bool), by_mpmath=True)
            if not is_untaken and _graded(operand, inputs, run[operand], exact)[0] >= grade:
                return _cause(operand, witness, grade, run)
    return code


def _at_mask(case: Scenario) -> Fault | None:
    run = FloatValues([np.array([-math.inf])], is_exact=True)
    if not case.is_masked or not case.is_used(run)[0] or not math.isnan(run[case.code][0]):
        return None
    expected = float(_exact(case.code, [np.array([-math.inf])], np.ones(1, bool), by_mpmath=True)[0])
    return Fault("note", "masked", (-math.inf,), math.nan, expected, case.code) if math.isfinite(expected) else None


@functools.lru_cache(maxsize=1024)
def is_cured(case: Scenario, level: Level, old: Node, new: Node) -> bool:
    """Whether no fault of this level is left, once `new` replaces the part `old`."""

    @functools.cache
    def replaced(node: Node) -> Node:
        return new if node == old else call(node.name, *map(replaced, node.args)) if isinstance(node, Call) else node

    case = replace(case, code=replaced(case.code))
    with np.errstate(all="ignore"):
        worst = _Trial.of(case, probes_for(case)).grades.max(initial=0)
        return bool(worst < _INACCURATE if level == "error" else worst == 0 and not _at_mask(case))
