"""The proof, which must catch whatever the search and the emitters get wrong."""

import numpy as np
import pytest

import mathlib
from mathlib.core.errors import UsageError
from mathlib.fitting import session
from mathlib.fitting.forms.form import Fitted
from mathlib.ir.printer import Numeral

ODD_ONE = float(np.float32(1.2345678))


def test_a_fault_planted_in_every_form_stops_the_file_being_written(tmp_path, monkeypatch):
    """The search's samples miss it, and once it has learned the input it finds no form that passes there."""
    right = Fitted.__call__
    monkeypatch.setattr(Fitted, "__call__", lambda self, m, x: m.ops.select(x.eq(ODD_ONE), 7.0, right(self, m, x)))
    monkeypatch.setattr(session, "MOST_ROUNDS", 0)
    with pytest.raises(UsageError, match="no code was found"):
        mathlib.fit("erfc(x)", name="f", rtol=2**-9, range=(1.2, 1.3), portable=True, output=tmp_path / "f.py")
    assert not list(tmp_path.iterdir())


def test_a_fault_planted_in_an_emitter_is_caught_because_the_text_is_what_is_proven(monkeypatch):
    monkeypatch.setattr(Numeral, "digits", property(lambda self: f"{self.number:.1f}"))
    monkeypatch.setattr(session, "MOST_ROUNDS", 0)
    with pytest.raises(UsageError, match="no code was found"):
        mathlib.fit("erfc(x)", dtype="bfloat16", max_ulp=1, range=(1, 2), portable=True)


def test_the_name_may_change_the_layout_of_the_file_but_not_its_code():
    fit = mathlib.fit("expm1(x)/x", name="f", dtype="bfloat16", max_ulp=1, portable=True)
    assert fit.error <= 1 and "def f(x)" in fit.source
