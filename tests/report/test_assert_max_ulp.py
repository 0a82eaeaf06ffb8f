import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from report.made_up import result

from mathlib import accuracy, reference
from mathlib.core.errors import CandidateError, UsageError
from mathlib.testing import assert_max_ulp

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "test_fast_tanh.py")
NARROW = {"dtype": "float16", "target": "cpu", "range": (-1, 1)}


def sqrt_but(at, value):
    return lambda x: np.where(x.view(np.uint16) == np.float16(at).view(np.uint16), np.float16(value), reference.sqrt(x))


def test_one_bad_input_fails_with_what_was_got_and_expected():
    three_off = sqrt_but(0.25, 0.5 + 3 * 2**-11)
    assert assert_max_ulp(three_off, "sqrt", max_ulp=3, **NARROW).max_ulp == 3
    with pytest.raises(AssertionError) as failure:
        assert_max_ulp(three_off, "sqrt", max_ulp=2.99, **NARROW)
    message = " ".join(str(failure.value).split())
    assert "fails max_ulp=2.99 (float16 on cpu; exhaustive" in message
    assert "3.0 ULP: input: 0.25 (0x1p-2) got: 0.50146484375 (0x1.00cp-1) expected: 0.5 (0x1p-1)" in message


@pytest.mark.parametrize(("at", "value"), [(-0.0, 0.0), (0.25, math.nan), (-0.5, 0.0)])
def test_a_wrong_special_value_fails_any_bound(at, value):
    with pytest.raises(AssertionError, match=f"1 special mismatch .*\n +input: +{at} "):
        assert_max_ulp(sqrt_but(at, value), "sqrt", max_ulp=math.inf, **NARROW)


def test_half_an_ulp_means_ties_go_to_even():
    def halve_away_from_zero(x):
        return (x.astype(np.float64) / 2 * (1 + 2**-20)).astype(x.dtype)

    options = NARROW | {"range": (2**-23, 2**-20)}
    assert assert_max_ulp(halve_away_from_zero, lambda x: x / 2, max_ulp=0.51, **options).max_ulp == 0.5
    with pytest.raises(AssertionError, match="not correctly rounded"):
        assert_max_ulp(halve_away_from_zero, lambda x: x / 2, max_ulp=0.5, **options)


def test_a_library_function_needs_no_reference():
    assert assert_max_ulp("sqrt", max_ulp=0.5, **NARROW).is_proof


@pytest.mark.parametrize(
    ("doubt", "complaint"),
    [
        ({"screen_disagreement": 0.3}, "disagrees with the screen"),
        ({"unsettled": 5}, "5 inputs are unsettled"),
        ({"partial": True}, "stopped early"),
        ({"flushed": 1000, "misrounded": 0}, "No input was judged"),
    ],
)
def test_a_doubtful_measurement_does_not_pass(monkeypatch, doubt, complaint):
    monkeypatch.setattr(accuracy, "measure", lambda *args, **options: result(**doubt))
    with pytest.raises(AssertionError, match=complaint):
        assert_max_ulp("exp", max_ulp=100)


@pytest.mark.parametrize("bound", [None, -1, math.nan, "2", True])
def test_a_bad_bound_is_refused(bound):
    with pytest.raises(UsageError, match="max_ulp must be"):
        assert_max_ulp(np.tanh, "tanh", bound)


def test_a_broken_candidate_is_an_error_and_not_a_failed_assertion():
    with pytest.raises(CandidateError, match="shape"):
        assert_max_ulp(lambda x: x[:1], "tanh", max_ulp=1, **NARROW)


def test_the_example_prints_and_its_gates_pass(capsys):
    example = runpy.run_path(EXAMPLE, run_name="__main__")
    assert [line.partition(":")[0] for line in capsys.readouterr().out.splitlines()] == [
        "bfloat16",
        "float16",
        "float32",
    ]
    gates = [value for name, value in example.items() if name.startswith("test_")]
    assert [gate() for gate in gates] == [None, None]


def test_only_a_failure_by_flushing_gives_the_hint():
    options = {"dtype": "bfloat16", "target": "cpu"}
    with pytest.raises(AssertionError, match="ftz=True"):
        assert_max_ulp(np.zeros_like, "sin", 0.5, range=(0, 1e-38), **options)
    with pytest.raises(AssertionError) as other:
        assert_max_ulp(np.zeros_like, "sin", 0.5, range=(0.5, 1), **options)
    assert "ftz" not in str(other.value)
