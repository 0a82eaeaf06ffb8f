"""docs/results.md and its plot."""

import math
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
from report.made_up import STORED, report, result

from mathlib.cli import main
from mathlib.core.errors import MissingToolError, UsageError
from mathlib.hip.bitcode import find_ocml
from mathlib.report import load, shipped
from tools import gen_results
from tools.results.figure import figure
from tools.results.findings import eval_line
from tools.results.measured import index
from tools.results.page import UNEXPLAINED, page

DOCS = Path(__file__).parents[2] / "docs"
HIP = {"target": "hip:gfx942", "emulated": True}


def library_results():
    return [each for each in load(STORED).results if not each.setup.against and not each.setup.request]


def test_the_docs_follow_the_shipped_measurements():
    assert gen_results.main(["--check"]) == 0
    assert UNEXPLAINED not in (DOCS / "results.md").read_text(encoding="utf-8")


def test_check_notices_new_measurements_and_writes_nothing(monkeypatch, tmp_path):
    (tmp_path / "docs").mkdir()
    monkeypatch.setattr(gen_results, "ROOT", tmp_path)
    monkeypatch.setattr(gen_results, "shipped_reports", lambda: {"a.json": report(result("tanh"))})
    assert [gen_results.main(argv) for argv in (["--check"], [], ["--check"])] == [1, 0, 0]
    monkeypatch.setattr(gen_results, "shipped_reports", lambda: {"a.json": report(result("tanh", 2.0))})
    assert [gen_results.main(["--check"]) for _ in range(2)] == [1, 1]


def test_each_finding_is_listed_with_its_command():
    text = page({"stored.json": report(*library_results())})
    exceeded, mismatches = re.findall(r"## (?:Exceeded bounds|Wrong special values)([^#]*)", text)
    assert "ocml of clang 19.0.0git, modelled | 3.5494 ULP | 3 ULP | `mathlib eval erfinv 0x1.a0a588p-1" in exceeded
    assert "| 0x1.fffffep+127 | inf | `mathlib eval lgamma 0x1.895f1cp+121 --target" in mismatches
    assert "| tgamma | 9.6256\\* | 10\\* | 10 steps |" in text


@pytest.mark.parametrize(
    ("measurement", "why"),
    [
        (result("asin", 1.0, shifted_steps=(1, 3), **HIP), "gives 1 to 3 steps"),
        (result("pow", 4.0, arg_types=("float32",) * 2, coverage="searched", **HIP), "Theirs is a random sample"),
        (result("exp", 4.0, **HIP), UNEXPLAINED),
    ],
)
def test_a_difference_from_the_gfx1030_is_explained_or_said_not_to_be(measurement, why):
    assert why in page({"hip.json": report(measurement)})


def test_the_plot_is_well_formed_and_needs_binades():
    svg = ElementTree.fromstring(figure(index([report(result("tanh"), result("tanh", 1.4, **HIP))])))
    assert len(svg.findall(".//{*}circle")) == 2
    with pytest.raises(UsageError, match="untrimmed"):
        figure(index([report(result("tanh", binades={}))]))


def findings(emulated):
    results = index(shipped.shipped_reports().values()).values()
    return [
        (each, case)
        for each in results
        for case in (*each.violations.values(), each.tally.special_example)
        if case and each.emulated == emulated and not any(map(math.isnan, case.args))  # A report keeps no NaN payload.
    ]


def assert_reproduced(found, capsys):
    for measurement, case in found:
        line = eval_line(measurement, case)
        assert main(shlex.split(line)[1:]) == 0, line
        got = re.search(r"^ +result +(\S+)", capsys.readouterr().out, re.MULTILINE)[1]
        assert got == repr(case.got), line


def test_the_commands_for_ocml_show_what_was_measured(capsys):
    try:
        version = find_ocml().version
    except MissingToolError as error:
        pytest.skip(str(error))
    found = [pair for pair in findings(emulated=True) if pair[0].setup.bitcode == version]
    if not found:
        pytest.skip("the shipped measurements are of another ocml")
    assert_reproduced(found[:: len(found) // 8 + 1], capsys)


@pytest.mark.gpu
def test_the_commands_for_cuda_show_what_was_measured(capsys):
    from mathlib.accuracy.gpu import find_gpu

    found = [pair for pair in findings(emulated=False) if pair[0].target == str(find_gpu().target)]
    if not found:
        pytest.skip("the shipped measurements are of another GPU")
    assert_reproduced(found, capsys)
