"""GPU tests that take minutes in all. By default a few cases stand for them."""

import os

import pytest

thorough = pytest.mark.skipif(os.environ.get("MATHLIB_EXHAUSTIVE") != "1", reason="set MATHLIB_EXHAUSTIVE=1 to run it")


def by_default(chosen, cases):
    """The cases, of which those not among `chosen` are `thorough`."""
    return [pytest.param(case, marks=() if case in chosen else thorough, id=str(case)) for case in cases]
