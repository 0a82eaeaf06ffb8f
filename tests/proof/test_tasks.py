"""The library's stored proofs, and making them for 16-bit variants that are put in place of the real ones."""

import math
from dataclasses import replace

import numpy as np
import pytest

from mathlib.algorithms import Variant, variants
from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import BF16, F16, F32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import implementations
from mathlib.dispatch.requests import store
from mathlib.dispatch.requests.implementations import program_of
from mathlib.proof.device import nvidia_gpu
from mathlib.proof.replay import contradiction
from mathlib.proof.tasks import MEASURED_ON, current_records, perform, tasks
from tools import prove

FUNCTIONS = list(dict.fromkeys(name for name, _ in variants()))


def test_the_store_holds_what_today_s_variants_need_and_no_more():
    undone = [str(task) for name in FUNCTIONS for task in tasks(name) if not task.is_done and not task.needs_gpu]
    assert not undone, "run python -m tools.prove"
    stored = {path.stem: path.read_text() for path in store.FOLDER.iterdir()}
    assert stored == {name: text for name in FUNCTIONS if (text := current_records(name).text())}


def test_no_run_on_hardware_exceeds_what_the_documentation_allows():
    for name in FUNCTIONS:
        proofs = store.records(name).proofs.values()
        run = {(p.digest, store.scope_of(p.bound)): p for p in proofs if p.holds_on == str(MEASURED_ON)}
        for documented in (p for p in proofs if p.instructions):
            if measured := run.get((documented.digest, store.scope_of(documented.bound))):
                assert documented.fails or measured.bound.figure <= documented.bound.figure, (name, measured.variant)


def real(function, fmt, name):
    return next(each for each in variants()[function, fmt] if each.name == name)


def proven(variant, monkeypatch):
    """The variant's guarantees on AMD, after all that it needs without a GPU has been done afresh."""
    monkeypatch.setitem(variants(), (variant.function, variant.format), [variant])
    records = store.Records()
    monkeypatch.setattr(store, "records", lambda function: records)
    for _ in ("hard cases", "proofs"):
        for task in tasks(variant.function):
            if task.variant is variant and not (task.is_done or task.needs_gpu) and task.holds_on != "cuda":
                records.add(perform([task])[0])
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


def test_a_float32_hard_case_is_found_by_sweeping():
    search = next(task for task in tasks("log") if task.format == F32 and task.finds_hard_cases)
    stored = store.records("log").corrections[search.digest].cases
    hard = float(np.uint32((stored.too_small + stored.too_large)[0]).view(np.float32))
    (found,) = perform([replace(search, bound=Request(max_ulp=0.5, range=(hard * 0.9999, hard * 1.0001)))])
    assert found.cases.too_small + found.cases.too_large == (stored.too_small + stored.too_large)[:1]
    assert bool(found.cases.too_small) == bool(stored.too_small)


def kinds_of_proof():
    """One float32 task for each place that a proof can hold on."""
    loose = (task for task in tasks("exp") if task.format == F32 and task.bound.rtol)
    return {task.holds_on: task for task in loose}


@pytest.mark.parametrize("holds_on", ["every GPU", "cuda", "cuda:90", "hip"])
def test_a_stored_figure_that_is_too_good_is_contradicted(holds_on, monkeypatch):
    task = kinds_of_proof()[holds_on]
    proof = task.proof
    assert contradiction(task) is None
    for edited, cause in [
        (replace(proof, bound=proof.bound.with_figure(proof.bound.figure * 0.97)), "but an error of"),
        (replace(proof, worst_input=""), "does not name its worst case"),
    ]:
        monkeypatch.setitem(store.records("exp").proofs, task.key, edited)
        assert cause in contradiction(task)


def test_the_check_fails_on_an_edited_record(monkeypatch, capsys):
    task = next(task for task in tasks("sigmoid") if task.holds_on == "cuda:90" and task.bound.rtol)
    edited = replace(task.proof, bound=task.proof.bound.with_figure(task.proof.bound.figure / 7))
    monkeypatch.setitem(store.records("sigmoid").proofs, task.key, edited)
    assert prove.main(["sigmoid", "--check"]) == 1
    assert f"wrong: {task}" in capsys.readouterr().out


def test_the_proofs_of_another_version_of_the_prover_are_void(monkeypatch):
    monkeypatch.setattr(store, "PROVER", store.PROVER + 1)
    records = store.records.__wrapped__("exp")
    assert not records.proofs and records.corrections


@pytest.mark.gpu
@pytest.mark.parametrize("name", FUNCTIONS)
def test_what_was_measured_on_sm_90_happens_again(name):
    if getattr(nvidia_gpu(), "target", None) != MEASURED_ON:
        pytest.skip("needs an sm_90 GPU")
    assert not [cause for task in tasks(name) if task.needs_gpu and (cause := contradiction(task, on_gpu=True))]
