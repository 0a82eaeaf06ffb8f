"""Measurements with chosen figures."""

import math
from dataclasses import fields
from pathlib import Path

from mathlib.accuracy.results.measurement import Measurement, Setup
from mathlib.accuracy.results.shards import Run, Shards
from mathlib.accuracy.results.tally import Case, Tally
from mathlib.catalog.claim import Claim, beyond, within
from mathlib.report import Report

STORED = Path(__file__).with_name("schema-1.json")
"""Real results as mathlib 0.1.0 wrote them. Every later release must read this file, so it is never regenerated."""
ENVIRONMENT = {"mathlib": "0.1.0", "device": "Test GPU", "toolkit": "NVRTC 13.0"}
TWO_STEPS = Claim(2, "steps", "a guide")
NEAR, FAR = Claim(9, "steps", "a guide", within(8)), Claim(2.2e-6, "abs", "a guide", beyond(8))
WRONG_ZERO = Case((-0.0,), 0.0, -0.0, "-0.0")
AWKWARD_NAMES = ["<script>alert(1)</script>", "=1+1", "a|b", "[red]x[/red]", '"><img src=x>', "*_`&amp;"]


def case(ulp, x=1.5):
    steps = round(ulp)
    return Case((x,), 1 + steps * 2.0**-23, 1.0, "1.0", ulp, steps, ulp * 2.0**-23, ulp * 2.0**-23)


def result(function="exp", ulp=1.0, x=1.5, *, inputs=1000, misrounded=10, partial=False, **changes):
    """`changes` are fields of Setup or Tally."""
    worst = case(ulp, x)
    setup = {"dtype": "float32", "arg_types": ("float32",), "target": "cuda:90", "coverage": "exhaustive"}
    setup |= {field.name: changes.pop(field.name) for field in fields(Setup) if field.name in changes}
    apart = sum(changes.get(name, 0) for name in ("special_mismatches", "flushed", "unsettled"))
    tally = {
        "histogram": (inputs - misrounded - apart, misrounded),
        "worst_cases": (worst,),
        "worst_by_claim": dict.fromkeys(setup.get("claims", ()), worst),
        "binades": {-128: 0.25, 126: 0.5, 127: ulp},
    }
    tally |= dict.fromkeys(("worst_steps", "worst_abs", "worst_rel"), worst)
    return Measurement(Setup(function, **setup), Tally(**tally | changes), Shards((Run(0, 1, inputs),)), partial)


def bessel(near_ulp=4.0):
    by_claim = {NEAR: case(near_ulp, 2.5), FAR: Case((100.0,), 0.5, 0.5, "0.5", abs=2.01e-6)}
    return result("j0", 3.8e10, 100.0, claims=(NEAR, FAR), worst_by_claim=by_claim)


def nan_result(**changes):
    return result(special_mismatches=3, special_example=Case((2.0,), math.nan, 1.0, "1.0"), **changes)


def report(*results):
    return Report(ENVIRONMENT, results, "mathlib report")
