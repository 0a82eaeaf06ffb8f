import json
from dataclasses import replace

import pytest
from report.made_up import bessel, case, nan_result, report, result

from mathlib.accuracy.results.gate import Gate
from mathlib.accuracy.results.measurement import Measurement
from mathlib.core.errors import UsageError
from mathlib.report import compare, load, render

HIP = {"target": "hip:gfx942", "emulated": True, "via": "llvm"}
SAMPLE = {"coverage": "sampled", "seed": 0}
SEARCH = {"coverage": "searched", "seed": 0}
SMALL = {"ranges": ((0.0, 2.0),), "inputs": 100}


def spread(inputs, two_steps_off, **how):
    return result(ulp=2.0, x=3.0, inputs=inputs, histogram=(inputs - two_steps_off, 0, two_steps_off), **SAMPLE | how)


def statuses(old, new):
    return [change.status for change in compare(report(*old), report(*new)).changes]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(result(), result(ulp=2.0, x=3.0), id="proofs"),
        pytest.param(result(), result(ulp=1.000001, x=3.0), id="slightly"),
        pytest.param(result(), result(ulp=2.0, x=3.0, **HIP), id="another target"),
        pytest.param(result(**SAMPLE), result(ulp=2.0, x=3.0, **SAMPLE), id="the same sample"),
        pytest.param(result(**SEARCH), result(ulp=2.0, x=3.0, **SEARCH), id="the same search"),
        pytest.param(result(), result(ulp=2.0, x=3.0, inputs=50, **SAMPLE), id="a sample over a proof"),
        pytest.param(result(), result(ulp=2.0, x=3.0, inputs=50, partial=True), id="partial over a proof"),
        pytest.param(result(**SMALL), result(ulp=2.0, x=0.5), id="inside the proven range"),
        pytest.param(result(**SAMPLE), result(ulp=2.0, inputs=9000, **SAMPLE), id="the same input"),
        pytest.param(result(**SAMPLE), spread(9000, 2000), id="much of a larger sample"),
        pytest.param(result(inputs=9000, **SAMPLE), spread(1000, 50), id="some of a smaller sample"),
        pytest.param(result(**SAMPLE), result(special_mismatches=2000, inputs=9000, **SAMPLE), id="many NaNs"),
        pytest.param(result(target="cpu", implementation="numpy.exp"), result(ulp=2.0, x=3.0), id="from NumPy"),
        pytest.param(result(), nan_result(), id="a new NaN"),
        pytest.param(result(), nan_result(inputs=50, **SAMPLE), id="a NaN in a sample"),
        pytest.param(result(), result(flushed=4, ftz=True), id="flushing"),
        pytest.param(result(), result(misrounded=20), id="more misrounded"),
        pytest.param(bessel(4.0), bessel(6.0), id="on a documented range"),
    ],
)
def test_a_real_change_is_worse_one_way_and_better_the_other(old, new):
    assert statuses([old], [new]) + statuses([new], [old]) == ["worse", "better"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(result(**SAMPLE), result(ulp=2.0, x=3.0, inputs=9000, **SAMPLE), id="a larger sample"),
        pytest.param(result(**SAMPLE), spread(10**6, 5000), id="the tail of a larger sample"),
        pytest.param(result(inputs=50, **SAMPLE), spread(9000, 8000), id="after a tiny sample"),
        pytest.param(result(inputs=9000, **SAMPLE), spread(100, 3), id="a lucky smaller sample"),
        pytest.param(result(**SEARCH), spread(9000, 8000, **SEARCH), id="a search that dwells on bad inputs"),
        pytest.param(result(**SEARCH), result(ulp=2.0, x=3.0, inputs=9000, **SEARCH), id="a longer search"),
        pytest.param(result(**SAMPLE), result(ulp=2.0, x=3.0, coverage="sampled", seed=1), id="another seed"),
        pytest.param(result(inputs=50, **SAMPLE), result(ulp=2.0, x=3.0), id="a proof after a sample"),
        pytest.param(result(**SMALL), result(ulp=2.0, x=3.0), id="a wider range"),
        pytest.param(result(inputs=50, partial=True), result(ulp=2.0, x=3.0), id="finished after partial"),
        pytest.param(result(**SAMPLE), nan_result(inputs=9000, **SAMPLE), id="a NaN found by more samples"),
        pytest.param(result(unsettled=1), result(ulp=2.0, x=3.0, inputs=50, **SAMPLE), id="a doubtful sweep"),
    ],
)
def test_other_inputs_prove_nothing_either_way(old, new):
    assert statuses([old], [new]) + statuses([new], [old]) == ["inconclusive"] * 2


def test_a_gain_does_not_hide_a_loss():
    assert statuses([result(ulp=3.0)], [nan_result(ulp=1.0)]) == ["worse"]
    assert statuses([result(ulp=1.4)], [result(ulp=1.2, x=3.0, worst_steps=case(2.0))]) == ["worse"]


def test_unsettled_inputs_excuse_a_few_misrounded():
    assert statuses([result(unsettled=5)], [result(misrounded=14)]) == ["same"]


def test_results_pair_with_their_like():
    old = [result(ulp=1.0), result(ulp=3.0, **HIP), result("sin"), result(implementation="fast", ulp=9.0)]
    new = [result(implementation="fast", ulp=9.0), result(ulp=3.0, **HIP), result(ulp=1.0), result("cos")]
    assert statuses(old, new) == ["removed", "added", "same", "same", "same"]
    assert not compare(report(*old), report(*new)).regressed


def test_a_result_that_was_never_started_is_no_improvement():
    unstarted = Measurement(result("sin").setup, partial=True)
    assert statuses([result(), result("sin")], [result(), unstarted]) == ["removed", "same"]


def test_a_request_is_compared_whatever_serves_it():
    old, new = result(request="max_ulp=2", implementation="a"), result(ulp=2.0, request="max_ulp=2", implementation="b")
    assert statuses([old], [new]) == ["worse"]


def test_nothing_in_common_is_an_error():
    with pytest.raises(UsageError, match="in common"):
        compare(report(result()), report(result(dtype="float16", arg_types=("float16",))))


@pytest.mark.parametrize("format", ["table", "markdown", "html"])
def test_a_regression_is_shown_with_its_input(format):
    text = render(compare(report(result()), report(result(ulp=2.0, x=3.0, partial=True))), format)
    assert all(part in text for part in ("worse", "1.0000", "2.0000", "now at 3.0 (0x1.8p+1)", "new result is partial"))


@pytest.mark.parametrize(
    ("changes", "status"),
    [({"max_ulp": 1.23457}, "same"), ({"max_ulp": 3}, "worse"), ({"max_ulp": 3, "inputs": 9000}, "inconclusive")],
)
def test_the_required_keys_decide(tmp_path, changes, status):
    old = report(result(ulp=1.2345678, **SAMPLE))
    stored = json.loads(render(old, "json"))
    stored["results"][0] |= changes
    (tmp_path / "new.json").write_text(json.dumps(stored))
    assert statuses(old.results, load(tmp_path / "new.json").results) == [status]


def test_too_many_results_of_one_subject_are_refused():
    crowded = report(*[result("tanh")] * 101)
    with pytest.raises(UsageError, match="over 100 results for tanh"):
        compare(crowded, report(result("tanh")))


def test_an_error_that_the_tail_hides_is_compared_under_the_gate():
    def gated(error):
        worst = replace(case(error, 2.5), gated=error)
        return report(result("gelu", 254.0, gate=Gate("ulp", 4, 1e-6), worst_gated=worst))

    assert (compare(gated(1.0), gated(3.0)).regressed, compare(gated(3.0), gated(1.0)).regressed) == (True, False)


def test_results_of_another_type_or_request_are_not_paired():
    for other in ({"result_dtype": "bfloat16"}, {"request": "rtol=2**-9"}):
        with pytest.raises(UsageError, match="in common"):
            compare(report(result("exp")), report(result("exp", **other)))
