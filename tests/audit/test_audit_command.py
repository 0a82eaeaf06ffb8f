"""`mathlib audit`: its formats, its exit status, and what --fix does to a file's bytes."""

import json
import subprocess
import sys

import pytest
from audit.planting import TANH, kernel, written

import mathlib
from mathlib.auditing.fixing import patches_for
from mathlib.cli import main

FAULTY, SOUND = kernel(f"y = {TANH}"), kernel("y = tl.exp(x) - 1")


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    def command(files, *args):
        written(tmp_path, files)
        return main(["audit", *args]), capfd.readouterr().out

    monkeypatch.chdir(tmp_path)
    return command


def test_the_table(run):
    cap = kernel("e = tl.exp(2 * (x / cap))\ny = (e - 1) / (e + 1)\ny += tl.exp(w) - 1", "cap")
    assert run({"src/cap.py": cap}, "src") == (
        1,
        "src/cap.py:11:9: error: NaN for x >= 44.4, where the value is 1\n"
        "    (exp(2*x) - 1) / (exp(2*x) + 1), with x = x / cap\n"
        "    This is tanh(x). Write ml.tanh(x / cap).\n"
        "1 error and 1 note in 1 function. --fix mends 1. --all shows the rest.\n",
    )


def test_json(run):
    status, out = run({"a.py": FAULTY, "b.py": SOUND}, "--all", "--format", "JSON")
    document = json.loads(out)
    error, note = document.pop("findings")
    assert (status, document, note["level"]) == (1, {"schema": 1, "functions": 2, "skipped": []}, "note")
    wanted = {"path": "a.py", "line": 10, "column": 9, "level": "error", "kind": "nan", "got": "nan", "expected": 1}
    assert error | wanted == error and error["inputs"] == pytest.approx([44.4]) and error["replacement"] == "ml.tanh(x)"


def test_source_text_stays_text(run):
    files = {"a,b\n::c%.py": kernel(f"y = ({TANH.replace('x)', 'xs[{0}, 5 % 2])')})")}
    assert run(files, "--format", "github")[1].splitlines()[0].startswith("::error file=a%2Cb%0A%3A%3Ac%25.py,line=10,")
    assert len(run(files, "--format", "github")[1].splitlines()) == 2
    assert run(files)[1].startswith("a,b\\n::c%.py:10")
    run(files, "-o", "out.sarif")
    with open("out.sarif") as sarif:
        (result,) = json.load(sarif)["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%2Cb%0A%3A%3Ac%25.py"
    assert "xs\\[{{0}}" in result["message"]["text"]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("def f(:\n", "does not parse"),
        (b"\xff\xfe\x00", "not text"),
        ("x = 1\0", "does not parse"),
        ("x = " + "(" * 300, "does not parse"),
        (FAULTY + ")", "does not parse"),
        ("#" * (5 << 20), "larger than 4 MiB"),
    ],
    ids=range(6),
)
def test_an_unreadable_file_is_reported_and_skipped(run, content, reason):
    status, out = run({"bad.py": content, "good.py": SOUND})
    assert status == 2 and reason in out and "1 function" in out
    assert run({"worse.py": FAULTY})[0] == 1


def test_bad_usage(run):
    assert run({"k.cu": ""}, "k.cu")[0] == run({}, "missing")[0] == run({}, "--diff", "--fix")[0] == 2
    assert run({"k.py": SOUND}, "k.py", "-o", "k.py")[0] == 2
    assert run({"pyproject.toml": "[tool.mathlib.audit]\nexclude = 'k.py'"})[0] == 2


def test_excludes(run):
    names = ["third_party/a.py", "src/gen/b.py", "src/c_test.py", ".venv/d.py", "src/e.py"]
    files = dict.fromkeys(names, FAULTY) | {
        "pyproject.toml": '[tool.mathlib.audit]\nexclude = ["third_party", "src/gen/"]'
    }
    assert [line[:8] for line in run(files, "--exclude", "*_test.py")[1].splitlines() if "error:" in line] == [
        "src/e.py"
    ]
    assert run({}, "src/gen/b.py")[0] == 0


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("latin-1", "\r")])
def test_a_fix_changes_no_other_byte(run, tmp_path, encoding, ending):
    text = "# coding: latin-1\n" * (encoding == "latin-1") + kernel(f"\xe9 = 1;  y = {TANH}\t# \xe9\x0c ").rstrip("\n")
    fixed = text.replace(TANH, "ml.tanh(x)").replace("libdevice\n", "libdevice\nimport mathlib.triton as ml\n")
    before, after = (each.replace("\n", ending).encode(encoding) for each in (text, fixed))
    written(tmp_path, {"k.py": before, "copy/k.py": before})
    (tmp_path / "k.py").chmod(0o751)
    diff = patches_for(mathlib.audit("k.py").errors)[0].diff()
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=diff, cwd=tmp_path / "copy", check=True)
    assert run({}, "k.py", "--fix")[0] == run({}, "k.py", "--fix")[0] == 0
    assert (tmp_path / "k.py").read_bytes() == (tmp_path / "copy/k.py").read_bytes() == after
    assert (tmp_path / "k.py").stat().st_mode & 0o777 == 0o751


def test_a_diff_changes_nothing(run, tmp_path):
    status, out = run({"k.py": FAULTY}, "--diff")
    assert (status, (tmp_path / "k.py").read_text()) == (1, FAULTY) and "\n+    y = ml.tanh(x)\n" in out


@pytest.mark.parametrize(
    ("before", "call", "imports"), [("from mathlib import triton as m", "m.tanh(x)", 0), ("ml = 3", "mlib.tanh(x)", 1)]
)
def test_a_fix_takes_the_files_own_names(run, tmp_path, before, call, imports):
    run({"k.py": kernel(f"y = {TANH}", before=before)}, "--fix")
    text = (tmp_path / "k.py").read_text()
    assert f"y = {call}\n" in text and text.count("import mathlib.triton as mlib") == imports


def test_a_file_that_changed_is_not_fixed(tmp_path):
    errors = mathlib.audit(written(tmp_path, {"k.py": FAULTY})).errors
    written(tmp_path, {"k.py": "\n" + FAULTY})
    with pytest.raises(mathlib.MathlibError, match="changed during the audit"):
        patches_for(errors)


def test_nothing_is_imported(tmp_path):
    written(tmp_path, {"trap.py": "open('sprung', 'w')", "k.py": "from trap import *\n" + FAULTY})
    code = (
        "import mathlib, sys; assert mathlib.audit('.').errors; assert not {'triton', 'torch', 'cupy'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", f"import sys; sys.path[:0] = {sys.path!r}; {code}"], cwd=tmp_path, check=True)
    assert not (tmp_path / "sprung").exists()


def test_workers_do_not_change_the_result(tmp_path):
    written(tmp_path, {f"k{k}.py": FAULTY if k % 9 == 0 else "" for k in range(70)})
    alone, shared = (mathlib.audit(tmp_path, workers=count) for count in (1, 2))
    assert repr(alone) == repr(shared) and len(alone.errors) == 8


IN_CUTE = """import cutlass
from cutlass import cute


@cute.jit
def capped(x):
    e = cute.math.exp(2 * x)
    return (e - 1) / (e + 1)


@cute.jit
def widened(x):
    return cute.math.log(1.0 + cute.math.exp(x.to(cutlass.Float32)))


@cute.jit
def vectorised(values):
    for i in cutlass.range(8, vectorize=True):
        values[i] = cute.math.log(1.0 + cute.math.exp(values[i]))
"""


def test_a_fix_for_cute_dsl_leaves_a_vectorised_loop_alone(tmp_path):
    (path := tmp_path / "k.py").write_text(IN_CUTE)
    findings = mathlib.audit(path).findings
    (patch,) = patches_for(findings)
    assert len(findings) == 3 and "import mathlib.cute as ml" in patch.new
    assert "return ml.tanh(x" in patch.new and "return ml.softplus(x.to(cutlass.Float32)" in patch.new
    assert patch.new.endswith(IN_CUTE[IN_CUTE.index("def vectorised") :])
