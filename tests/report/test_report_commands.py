"""`mathlib list`, `show`, `compare` and `doctor`."""

import re
import shutil
import sys

import pytest
from report.made_up import STORED, report, result
from variants.offers import ulp_bound

from mathlib.catalog import FUNCTIONS
from mathlib.cli import main
from mathlib.core.formats import F16, F32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import implementations, select
from mathlib.report import render, shipped


@pytest.fixture
def run(capsys, monkeypatch):
    """The exit status, the lines of stdout with single spaces, and stderr."""
    monkeypatch.setenv("COLUMNS", "200")

    def run(*argv):
        status = main(list(map(str, argv)))
        out, err = capsys.readouterr()
        return status, [" ".join(line.split()) for line in out.splitlines()], err

    return run


@pytest.fixture
def only_the_stored_report_ships(monkeypatch, tmp_path):
    shutil.copy(STORED, tmp_path)
    monkeypatch.setattr(shipped, "FOLDER", tmp_path)


def test_list_has_every_function(run):
    status, lines, _ = run("list")
    assert status == 0
    assert set(FUNCTIONS) <= {line.partition(" ")[0] for line in lines}


@pytest.mark.parametrize(
    ("target", "row"),
    [("SM_90a", "erfinv promoted promoted native native -"), ("gfx942", "byte_perm - - - - composed")],
)
def test_list_says_how_each_type_is_served(run, target, row):
    assert row in run("list", "--target", target)[1]


def test_list_leaves_out_what_a_target_lacks(run, monkeypatch):
    monkeypatch.setenv("MATHLIB_TARGET", "cpu")
    names = {line.partition(" ")[0] for line in run("list")[1]}
    assert "erf" in names and "byte_perm" not in names


@pytest.mark.usefixtures("only_the_stored_report_ships")
def test_show_sets_documented_beside_measured(run):
    status, lines, _ = run("show", "ERFINV")
    assert status == 0
    assert "(float32) -> float32 native 2 steps __nv_erfinvf" in lines
    assert "(float32) -> float32 native 3 ULP __ocml_erfinv_f32" in lines
    assert "float32 3.5494 4 exceeded exhaustive (with assumptions) 4.3e+09" in " ".join(lines)
    assert any(line.startswith("Measured: hip:gfx942 emulated") for line in lines)
    assert any(line.startswith("No measurement ships for cuda") for line in lines)


@pytest.mark.usefixtures("only_the_stored_report_ships")
def test_show_spells_out_ranges(run):
    assert "9 steps for |x| < 8" in run("show", "j0", "--target", "cuda")[1]
    assert "arguments in [0, 128] x any" in run("show", "jn", "--target", "cuda")[1]


@pytest.mark.usefixtures("only_the_stored_report_ships")
def test_show_lists_each_implementation_with_its_error_and_cost(run):
    lines = run("show", "tanh", "--target", "cuda:90")[1]
    offers = implementations("tanh", F16, Target("cuda", "90"))
    assert len(offers) > 1 and not any("ocml" in line for line in lines)
    for offer in offers:
        head = f"float16 {offer.name} {offer.cost:g} {'yes' if offer.portable else 'no'}"
        proven = [f"max_ulp={ulp_bound(offer):g} any {each.basis}" for each in offer.guarantees]
        assert f"{head} {proven[0] if proven else '- - not proven on this target'}" in lines


@pytest.mark.usefixtures("only_the_stored_report_ships")
def test_show_says_what_a_request_selects(run):
    status, lines, _ = run("show", "exp", "--target", "sm_90", "--request", "rtol=2**-9, range=:0")
    chosen = select("exp", [F32], Target("cuda", "90"), Request(rtol=2**-9, range=(None, 0))).implementation
    after = lines[lines.index("On cuda:90, rtol=2**-9,range=:0 selects") :]
    assert status == 0 and any(line.startswith(f"float32 {chosen} ") for line in after)
    assert "bfloat16 nothing -" in after and "`rtol=2**-8, range=(None, 0)`" in " ".join(after)


@pytest.mark.parametrize("name", ["sincos.cos", "pow", "mulhi", "float2int_rz", "gammaln"])
@pytest.mark.parametrize("options", [(), ("--target", "cpu")])
def test_show_takes_any_kind_of_function(run, name, options):
    status, lines, _ = run("show", name, *options)
    assert status == 0
    assert lines[0].startswith(name.partition(".")[0].replace("gammaln", "lgamma") + "(")


@pytest.mark.parametrize(
    ("argv", "complaint"),
    [
        (("show", "erfinf"), "Did you mean erfinv"),
        (("show", "exp", "--target", "tpu"), "unknown target"),
        (("show", "exp", "--request", "rtl=1e-3"), "Did you mean rtol"),
        (("show", "exp", "--request", "rtol=1e-3", "--target", "cpu"), "for a GPU"),
        (("show", "exp", "--dtype", "int32"), "no int32 overload"),
        (("list", "--target", ""), "unknown target"),
        (("compare", "absent.json", STORED), "cannot read absent.json"),
        (("compare", STORED, __file__), "test_report_commands.py is not a JSON report"),
        (("compare", STORED, STORED, "-o", "absent/out.html"), "cannot write absent/out.html"),
    ],
)
def test_bad_usage_is_one_line_and_exit_2(run, argv, complaint):
    status, lines, err = run(*argv)
    assert (status, lines, err.count("\n")) == (2, [], 1)
    assert complaint in err


@pytest.fixture
def good_and_bad(tmp_path):
    paths = tmp_path / "good.json", tmp_path / "bad.json"
    for path, ulp in zip(paths, (1.0, 2.0), strict=True):
        path.write_text(render(report(result(ulp=ulp, x=ulp)), "json"))
    return paths


def test_compare_exits_1_only_on_worse(run, good_and_bad):
    good, bad = good_and_bad
    assert [run("compare", *pair)[0] for pair in ((good, bad), (bad, good), (good, good))] == [1, 0, 0]
    assert "exp float32 worse 1.0000 2.0000 1 2" in run("compare", good, bad)[1]


def test_compare_writes_a_file_but_not_over_its_input(run, good_and_bad, tmp_path):
    good, bad = good_and_bad
    assert run("compare", good, bad, "-o", tmp_path / "both.HTML")[:2] == (1, [])
    assert (tmp_path / "both.HTML").read_text().startswith("<!DOCTYPE html>")
    before = good.read_text()
    assert run("compare", good, bad, "-o", good)[0] == 2
    assert good.read_text() == before


@pytest.mark.parametrize(("new", "status"), [("np.tanh(x)", 0), ("np.tanh(x) * np.float32(1.00001)", 1)])
def test_a_larger_sample_is_a_regression_only_if_the_function_got_worse(run, tmp_path, new, status):
    for side, body, samples in (("old", "np.tanh(x)", 2000), ("new", new, 50_000)):
        source = tmp_path / f"{side}.py"
        source.write_text(f"import numpy as np\ndef f(x): return {body}")
        options = f"--against tanh --target cpu --samples {samples}".split()
        assert run("report", f"{source}:f", *options, "-o", tmp_path / f"{side}.json")[0] == 0
    assert run("compare", tmp_path / "old.json", tmp_path / "new.json")[0] == status


def test_doctor_says_what_is_wrong_and_how_to_cure_it(run, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MATHLIB_CACHE_DIR", str(tmp_path / "file" / "cache"))
    monkeypatch.setenv("MATHLIB_OCML", str(tmp_path / "absent.bc"))
    monkeypatch.setenv("MATHLIB_TARGET", "CPU")
    for module in ("cupy", "triton", "numba.cuda", "distributed"):
        monkeypatch.setitem(sys.modules, module, None)
    status, lines, _ = run("doctor")
    text = "\n".join(lines)
    assert status == 0
    assert re.search(r"^libraries found numpy \d", text, re.MULTILINE)
    assert re.search(r"^ocml missing .*absent\.bc", text, re.MULTILINE)
    assert re.search(r"^Dask (broken|missing) Needed for --cluster.*install", text, re.MULTILINE)
    assert re.search(r"^cache missing .*\sMATHLIB_CACHE_DIR", text, re.MULTILINE | re.DOTALL)
    assert lines[-1].endswith("measures cpu, from MATHLIB_TARGET")


@pytest.mark.gpu
def test_doctor_names_the_gpu(run):
    lines = run("doctor")[1]
    assert any(line.startswith("GPU found") for line in lines)
    assert re.search(r"measures (cuda:\d+|hip:gfx\w+)$", lines[-1])
