import csv
import io
import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from report.made_up import AWKWARD_NAMES, TWO_STEPS, WRONG_ZERO, bessel, report, result

from mathlib.accuracy.results.measurement import Measurement
from mathlib.catalog.claim import Claim
from mathlib.core.errors import UsageError
from mathlib.report import FORMATS, load, phrases, render
from mathlib.report.shipped import FOLDER

EMULATED = {"target": "hip:gfx942", "emulated": True, "bitcode": "ROCm 7.0"}
READABLE = ("table", "markdown", "html")


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")


def words(format, *results):
    return " ".join(render(report(*results), format).split())


@given(st.floats(min_value=0, max_value=1e308))
def test_errors_are_rounded_up_and_only_a_little(error):
    assert error <= float(phrases.ulps(error)) <= error * 1.011 + 1e-4
    assert error <= float(phrases.scientific(error)) <= error * 1.011 + 1e-323


def test_an_error_just_over_its_bound_does_not_print_as_the_bound():
    assert [phrases.ulps(each) for each in (0.5, math.nextafter(2, 3), math.inf)] == ["0.5000", "2.0001", "inf"]
    assert "bound 2 ULP: exceeded, 2.0001 ULP at 1.5 (0x1.8p+0)" in words(
        "table", result(ulp=2 + 1e-9, claims=(Claim(2, "ulp", "a guide"),))
    )


def test_a_row_keeps_the_two_measures_apart():
    text = words("table", result("exp2", 2.38344, claims=(TWO_STEPS,)))
    assert "exp2 2.3835 2 2 steps within 1.00% 1.5 (0x1.8p+0)" in text
    assert "device: Test GPU, toolkit: NVRTC 13.0" in text
    assert "float32, cuda:90 on hardware, via cpp: exhaustive (a proof), 1,000 inputs" in text


@pytest.mark.parametrize("format", [*READABLE, "csv"])
@pytest.mark.parametrize(
    ("measurement", "phrase"),
    [
        (bessel(), "8: measured 4 steps"),
        (bessel(), "8: measured 2.01e-06 absolute"),
        (
            result(special_mismatches=2, special_example=WRONG_ZERO),
            "at -0.0 (-0x0p+0): got 0.0 (0x0p+0), expected -0.0 (-0x0p+0)",
        ),
        (result(flushed=7, ftz=True), "7 subnormals flushed"),
        (result(unsettled=1), "1 input unsettled"),
        (result(screen_disagreement=0.3), "screen disagrees with mpmath by 3.00e-01"),
        (result(partial=True), "partial: stopped after 1,000 inputs"),
        (result(**EMULATED), "ROCm 7.0"),
    ],
)
def test_every_format_shows_what_the_maximum_hides(format, measurement, phrase):
    assert phrase in words(format, measurement)


@pytest.mark.parametrize("format", READABLE)
@pytest.mark.parametrize(
    ("measurement", "phrase"),
    [
        (result(coverage="searched", seed=4), "budget 1000, seed 4"),
        (result(coverage="sampled", ranges=((-5.0, 0.1),)), "-5, 0.1"),
        (result(**EMULATED, approximations=("rcp",), shifted_ulp=(1.5, 0.75)), " 1.5000 "),
        (result("mine", against="tanh"), "1.20e-07"),
    ],
)
def test_a_figure_says_how_it_was_got(format, measurement, phrase):
    assert phrase in words(format, measurement)


@pytest.mark.parametrize("doubt", [{"coverage": "sampled"}, {"unsettled": 1}, {"partial": True}])
def test_only_a_proof_is_called_one(doubt):
    assert "(lower bounds)" in words("table", result(**doubt))


@pytest.mark.parametrize("columns", [80, 100, 120])
def test_a_table_that_cannot_fit_is_split_and_loses_no_figure(monkeypatch, columns):
    long = result("cyl_bessel_i0" * 3, 1e18, -1 / 3, against="a_long_name_of_a_reference")
    monkeypatch.setenv("COLUMNS", "999")
    wide = set(words("table", long).split())
    monkeypatch.setenv("COLUMNS", str(columns))
    assert set(words("table", long).split()) == wide


@pytest.mark.parametrize("columns", [80, 100, None])
@pytest.mark.parametrize("name", ["cuda-float32.json", "hip-float32.json"])
def test_the_default_report_is_one_grid_that_fits(monkeypatch, name, columns):
    monkeypatch.setenv("COLUMNS", str(columns or ""))
    monkeypatch.setattr("sys.__stdout__", io.StringIO())
    text = render(load(FOLDER / name), "table")
    assert max(map(len, text.splitlines())) <= (columns or 100)
    assert (text.count("\nfunction "), text.count("assumes that")) == (1, int(name.startswith("hip")))


def test_an_assumption_names_the_results_that_rest_on_it():
    results = [result(name, assumptions=("p",) * (name != "c") + ("q",) * (name == "c")) for name in "abc"]
    assert "Each result but c assumes that p. c assumes that q." in words("table", *results)


def test_in_a_pipe_a_result_is_one_line(monkeypatch):
    monkeypatch.delenv("COLUMNS")
    monkeypatch.setattr("sys.__stdout__", io.StringIO())
    (row,) = (line for line in render(report(result("x" * 150)), "table").splitlines() if line.startswith("x"))
    assert row.split()[1:] == ["1.0000", "1", "undocumented", "1.00%", "1.5", "(0x1.8p+0)"]


def test_csv_has_unrounded_figures():
    (row,) = csv.DictReader(io.StringIO(render(report(result(ulp=1 / 3, x=-0.1)), "csv")))
    assert (float(row["max_ulp"]), float.fromhex(row["worst_args"]), row["proof"]) == (1 / 3, -0.1, "true")


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_a_name_stays_text(name):
    named = report(result(name))
    assert name in render(named, "table")
    (row,) = csv.DictReader(io.StringIO(render(named, "csv")))
    assert row["function"] == ("'=1+1" if name == "=1+1" else name)
    heading, _, line = (line for line in render(named, "markdown").splitlines() if line.startswith("|"))
    unescaped = re.sub(r"\\.", "", line)
    assert unescaped.count("|") == heading.count("|")
    assert not set(unescaped) & set("<[*`")


@pytest.mark.parametrize("format", FORMATS)
def test_control_characters_are_spelled_out(format):
    text = render(report(result("a\x1b[2J\rb\udcff")), format)
    assert not set(text) & set("\x1b\r\udcff")


@pytest.mark.parametrize("format", FORMATS)
def test_an_empty_report_renders(format):
    assert render(report(), format).endswith("\n")


@pytest.mark.parametrize("format", FORMATS)
def test_a_result_that_was_never_started_is_not_within_its_bound(format):
    text = words(format, Measurement(result(claims=(TWO_STEPS,)).setup, partial=True))
    assert "not started" in text and not re.search(r'[ ,>"]within', text)


def test_a_search_shows_no_share_of_misrounded():
    assert "1.00%" in words("table", result()) + words("html", result())
    assert "1.00%" not in words("table", result(coverage="searched")) + words("html", result(coverage="searched"))


def test_an_unknown_format_lists_the_known():
    with pytest.raises(UsageError, match="table, json, csv, markdown, html"):
        render(report(), "pdf")
