import json
import math

import pytest

from mathlib.accuracy.planning import venue
from mathlib.cli import main
from mathlib.core.errors import MissingToolError
from mathlib.hip import bitcode

OWN = """
import mpmath
import numpy as np
print("noise on import")
def rough(x): return np.tanh(x) * x.dtype.type(1.01)
def exact(x): return mpmath.tanh(x)
"""


@pytest.fixture
def mathlib(capsys, tmp_path, monkeypatch):
    """Runs a command line as if there were no GPU, and gives its status, stdout and stderr."""

    def no_gpu():
        raise MissingToolError("CuPy finds no GPU.")

    monkeypatch.setattr(venue, "find_gpu", no_gpu)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN, encoding="utf-8-sig")
    return lambda line: (main(line.split()), *capsys.readouterr())


def results(output):
    return json.loads(output, parse_constant=pytest.fail)["results"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("report erfin", "erfinv"),
        ("repotr", "report"),
        ("report exp --dtype float8", "float16"),
        ("report exp --dtype int32", "no int32 overload"),
        ("report exp --target tpu", "hip:gfx942"),
        ("report exp --target cuda", "needs a GPU"),
        ("report exp --target gfx942", "--emulate"),
        ("report exp --target cuda --emulate", "only hip"),
        ("report exp --target cpu --range 5:1", "lower end first"),
        ("report exp --target cpu --range -pi:two", "LO:HI"),
        ("report exp --target cpu --dtype float64 --exhaustive", "--search"),
        ("report exp --target cpu --samples 0", "samples"),
        ("report exp --target cpu --samples 1.000", "Write 1000"),
        ("report exp --target cpu --samples 0,100", "not a whole number"),
        ("report exp --target cpu --search -1", "seconds"),
        ("report exp --target cpu --jobs 0", "jobs"),
        ("report exp --target cpu --max-ulp -1", "--max-ulp"),
        ("report exp --target cpu --format xml", "markdown"),
        ("report exp --target cpu -o missing/report.json", "cannot write"),
        ("report exp --target cpu --resume", "no partial report"),
        ("report exp --emulate --ocml own.py", "own.py"),
        ("report own.py:rough --target cpu", "against"),
        ("report own.py:ruogh --against tanh", "rough"),
        ("report own:rough --against tanh", "own.py:rough"),
        ("report lost.py:rough --against tanh", "no file"),
        ("report --expr tanhf(x) --against tanh", "needs a GPU"),
        ("eval pow 1 --target cpu", "2 arguments"),
        ("eval exp one --target cpu", "cannot read"),
    ],
)
def test_bad_usage_exits_2_with_one_message(mathlib, line, cause):
    status, output, errors = mathlib(line)
    (message,) = errors.removeprefix("noise on import\n").splitlines()
    assert (status, output) == (2, "")
    assert message.startswith("mathlib: error: ")
    assert cause in message


def test_options_as_people_type_them(mathlib):
    clean = mathlib("report exp log --target cpu --dtype float16 --dtype bfloat16 --range=-2:2 --format json")
    typed = mathlib("report EXP,Log --target CPU --dtype FP16,bf16 --range -2:0x1p1 --format JSON")
    assert len(results(clean[1])) == 4
    assert results(typed[1]) == results(clean[1])


def test_numbers_as_people_type_them(mathlib):
    (result,) = results(mathlib("report sin --target cpu --range -pi:pi --samples 1,000 --format json")[1])
    assert (result["inputs"], [float.fromhex(end) for end in result["ranges"][0]]) == (1000, [-math.pi, math.pi])
    (result,) = results(mathlib("report sin --target cpu --range 0:2**20 --samples 2^6 --format json")[1])
    assert (result["inputs"], result["ranges"]) == (64, [["0x0p+0", "0x1p+20"]])
    assert "| sin " in mathlib("report sin --target cpu --range -pi/2:pi/2 --samples 9 --format md")[1]
    assert "-0x1.921fb6p+1" in mathlib("eval fabs -pi --target cpu")[1]


def test_bitcode_that_cannot_be_read_hides_no_other_and_never_means_numpy(mathlib, monkeypatch, tmp_path):
    pytest.importorskip("triton")
    too_new = tmp_path / "amdgcn/bitcode/ocml.bc"
    too_new.parent.mkdir(parents=True)
    too_new.write_bytes(b"BC\xc0\xde" + bytes(64))
    monkeypatch.delenv("MATHLIB_OCML", raising=False)
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    assert results(mathlib("report cosh --samples 20 --format json")[1])[0]["emulated"]
    monkeypatch.setattr(bitcode, "_installed", lambda: iter([too_new]))
    status, _, errors = mathlib("report cosh --samples 20")
    assert (status, "newer than llvmlite" in errors, "--target cpu" in errors) == (2, True, True)


def test_with_no_gpu_the_default_is_emulated_ocml(mathlib):
    pytest.importorskip("triton")
    (result,) = results(mathlib("report cosh --samples 2000 --format json")[1])
    assert (result["target"], result["emulated"], result["coverage"]) == ("hip:gfx942", True, "sampled")
    assert "emulated" in mathlib("report cosh --samples 2000")[1]


def test_the_environment_names_a_target_and_the_option_wins(mathlib, monkeypatch):
    monkeypatch.setenv("MATHLIB_TARGET", "cuda")
    assert mathlib("report exp")[0] == 2
    assert mathlib("report exp --target cpu --samples 100")[0] == 0


@pytest.mark.parametrize(("gate", "status"), [("", 0), ("--max-ulp 50", 0), ("--max-ulp 2", 1)])
@pytest.mark.parametrize("against", ["tanh", "own.py:exact"])
def test_a_gate_on_the_users_function(mathlib, against, gate, status):
    found = mathlib(f"report own.py:rough --against {against} --dtype float16 --range 1:4 --format json {gate}")
    assert found[0] == status
    assert 20 < results(found[1])[0]["max_ulp"] < 22


def test_check_fails_only_when_asked(mathlib):
    pytest.importorskip("triton")
    line = "report erfinv --emulate --range 0.8:0.82 --exhaustive"
    status, output, _ = mathlib(line)
    assert (status, "exceeded" in output.lower()) == (0, True)
    assert mathlib(f"{line} --check")[0] == 1
    assert mathlib("report cosh --emulate --samples 1000 --check")[0] == 0


def test_the_suffix_chooses_the_format(mathlib, tmp_path):
    assert mathlib("report exp --target cpu --samples 100 -o out.CSV")[:2] == (0, "")
    assert (tmp_path / "out.CSV").read_text().startswith("function,")


def test_eval_shows_the_result_the_exact_value_and_the_error(mathlib):
    status, output, _ = mathlib("eval sqrt 2 -0.0 --target cpu")
    assert status == 0
    for part in ("0x1.6a09e6p+0", "1.4142135623730950488", "0.203031 ULP", "-0x0p+0"):
        assert part in output


def test_eval_states_an_allowance_where_no_bound_is_documented(mathlib):
    pytest.importorskip("triton")
    assert "allowance          2 + 1.173 |x| ULP" in mathlib("eval fast_expf 10 --emulate")[1]
    assert "none here" in mathlib("eval fast_sinf 10 --emulate")[1]


def test_eval_takes_numbers_as_c_and_reports_write_them(mathlib):
    assert mathlib("eval pow 1.5f, 0x1p1f --target cpu")[1] == mathlib("eval pow 1.5 2 --target cpu")[1]
    assert "input              31.0" in mathlib("eval fabs 0x1f --target cpu")[1]


def test_a_function_may_be_an_attribute(mathlib):
    (result,) = results(mathlib("report own.py::np.sqrt --against sqrt --dtype float16 --format json")[1])
    assert (result["function"], result["max_steps"]) == ("np.sqrt", 0)


def test_eval_rounds_a_decimal_once(mathlib):
    assert "0x1.004p+0" in mathlib("eval fabs 1.00048828125000000000001 --target cpu --dtype float16")[1]


def test_a_bound_that_covers_no_input_gives_no_verdict(mathlib):
    pytest.importorskip("triton")
    assert (
        results(mathlib("report j0 --emulate --range 20:99 --samples 99 --format json")[1])[0]["verdict"]
        == "undocumented"
    )


def test_flushed_results_neither_pass_a_gate_nor_exceed_a_bound(mathlib):
    pytest.importorskip("triton")
    status, _, errors = mathlib("report exp --emulate --ftz --range -100:-99.9 --max-ulp 0.5")
    assert (status, "could not be decided" in errors) == (1, True)
    assert "was flushed" in mathlib("eval exp -100 --emulate --ftz")[1]


def test_resume_refuses_an_edited_reference(mathlib, tmp_path):
    line = "report tanh --against own.py:exact --target cpu --samples 50 -o out.json"
    assert mathlib(line)[0] == 0
    (tmp_path / "own.py").write_text(OWN.replace("mpmath.tanh", "mpmath.sinh"))
    assert "other code" in mathlib(f"{line} --resume")[2]


def test_eval_runs_what_a_request_selects(command_line):
    pytest.importorskip("triton")
    status, output, _ = command_line("eval exp 1 -1 --request max_ulp=2,range=:0 --emulate")
    bounds = [line.split(maxsplit=1)[1] for line in output.splitlines() if line.startswith("  bound")]
    assert (status, bounds) == (0, ["none here, outside the range of max_ulp=2,range=:0", "max_ulp=2"])
