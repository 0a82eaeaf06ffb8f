"""The prover, on 16-bit variants that are put in place of the real ones."""

import math
from dataclasses import replace

import pytest

from mathlib.accuracy.running.workers import Workers
from mathlib.algorithms import Variant, variants
from mathlib.algorithms.primitives.corrections import corrected
from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import BF16, F16, F32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import implementations, lower
from mathlib.dispatch.requests import store
from mathlib.dispatch.requests.implementations import program_of
from mathlib.proof import hard_cases, proving
from mathlib.proof.hard_cases import find_hard_cases
from mathlib.proof.sweeps import Sweep, figure

FUNCTIONS = list(dict.fromkeys(name for name, _ in variants()))


def test_the_store_holds_what_today_s_variants_need_and_no_more():
    undone = [
        str(task) for name in FUNCTIONS for task in proving.tasks(name) if not task.is_done and not task.needs_gpu
    ]
    assert not undone, "run python -m tools.prove"
    stored = {path.stem: path.read_text() for path in store.FOLDER.iterdir()}
    assert stored == {name: text for name in FUNCTIONS if (text := proving.current_records(name).text())}


def test_no_run_on_hardware_exceeds_what_the_documentation_allows():
    for name in FUNCTIONS:
        proofs = store.records(name).proofs.values()
        run = {(p.digest, store.scope_of(p.bound)): p for p in proofs if p.holds_on == str(proving.MEASURED_ON)}
        for documented in (p for p in proofs if p.instructions):
            if measured := run.get((documented.digest, store.scope_of(documented.bound))):
                assert store.figure_of(measured.bound) <= store.figure_of(documented.bound), (name, measured.variant)


def real(function, fmt, name):
    return next(each for each in variants()[function, fmt] if each.name == name)


def proven(variant, monkeypatch):
    """The variant's guarantees on AMD, after all that it needs without a GPU has been done afresh."""
    monkeypatch.setitem(variants(), (variant.function, variant.format), [variant])
    records = store.Records()
    monkeypatch.setattr(store, "records", lambda function: records)
    for _ in ("hard cases", "proofs"):
        for task in proving.tasks(variant.function):
            if task.variant is variant and not (task.is_done or task.needs_gpu) and task.holds_on != "cuda":
                records.add(proving.perform(task, Workers()))
    (offer,) = implementations.__wrapped__(variant.function, variant.format, Target("hip"))
    return [each.bound for each in offer.guarantees]


def test_hard_cases_are_found_and_the_corrected_recipe_is_proven(monkeypatch):
    variant = real("exp", F16, "ieee32-rounded")
    stored = program_of(variant, Target("hip"))
    assert proven(variant, monkeypatch) == [Request(max_ulp=0.5, portable=True)]
    assert program_of(variant, Target("hip")) == stored


def test_without_its_corrections_it_is_not_correctly_rounded(monkeypatch):
    variant = replace(
        real("exp", F16, "ieee32-rounded"), corrected=False, bounds=(Request(max_ulp=0.5), Request(rtol=0.01))
    )
    (bound,) = proven(variant, monkeypatch)
    assert 2**-11 * 0.99 < bound.rtol < 2**-11 * 1.01


@pytest.mark.parametrize("wrong", [2.0, math.nan])
def test_one_wrong_input_leaves_only_the_bound_whose_range_excludes_it(wrong, monkeypatch):
    good = real("exp", F16, "hardware-1ulp")

    def planted(ops, x):
        return ops.select(x.bits.eq(0x1234), wrong, good.recipe(ops, x))

    variant = replace(good, recipe=planted, bounds=(Request(max_ulp=1), Request(max_ulp=1, range=(None, 0))))
    assert proven(variant, monkeypatch) == [Request(max_ulp=0.501, range=(None, 0))]


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        (lambda ops, x: (x.to(F32) * 0.5 * 2.0).to(BF16), "flush-to-zero changes its result"),
        (lambda ops, x: (x.to(F32) * 3.0 + 1.0).to(BF16), "may fuse a product"),
    ],
)
def test_a_recipe_that_options_could_change_is_refused(recipe, cause, monkeypatch):
    with pytest.raises(UnsupportedError, match=cause):
        proven(Variant("sin", BF16, "bad", recipe, (Request(max_ulp=1),)), monkeypatch)


def test_a_float32_hard_case_is_found_by_sweeping(monkeypatch):
    variant, around_it = real("log", F32, "ieee64-rounded"), Request(max_ulp=0.5, range=(9.4, 9.5))
    monkeypatch.setattr(hard_cases, "CORRECTLY_ROUNDED", (around_it,))
    monkeypatch.setattr(hard_cases, "nvidia_gpu", lambda: True)  # the way of a GPU, which can keep to a range
    cases = find_hard_cases("log", F32, lambda cases: lower(corrected(variant.recipe, cases), [F32], "hip"), Workers())
    assert (cases.too_small, cases.too_large) == ((), (0x41178FEB,))
    uncorrected = Sweep(lower(variant.recipe, [F32], "hip"), "log", around_it).run(Workers())
    assert figure(uncorrected, around_it) == 0.501
