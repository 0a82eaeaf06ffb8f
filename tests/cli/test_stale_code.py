"""What is measured is the code on disk now, and nothing else."""

import json
import os
import pickle
import sys

import numpy as np
import pytest

import mathlib
from mathlib.accuracy.user_code import FileFunction, fingerprint
from mathlib.cli import main
from mathlib.core.errors import MissingToolError, UsageError
from mathlib.testing import assert_max_ulp

FABS = "--against fabs --dtype float16 --range 1:2 --target cpu"
EARLY = "from utils import SCALE\ndef f(x): return x * SCALE\n"
LATE = "def f(x):\n    from utils import SCALE\n    return x * SCALE\n"
WRONG = 2047
"""ULP, for zero in place of the float16 below 2."""


def figures(output):
    return [(result["function"], result["max_ulp"]) for result in json.loads(output)["results"]]


def edit(path, old, new):
    """As if within one tick of the clock, which Python's own cache of bytecode cannot see."""
    status = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("kernel", "helper"),
    [(EARLY, "utils.py"), (LATE, "utils.py"), (EARLY.replace("utils", "lib.utils"), "lib/utils.py")],
    ids=["at import", "in the call", "from a folder"],
)
def test_each_file_has_its_own_modules_and_label(command_line, write, kernel, helper):
    for folder, scale in (("a", 1), ("b", 0)):
        write(f"{folder}/k.py", kernel)
        write(f"{folder}/{helper}", f"SCALE = {scale}")
    status, output, errors = command_line(f"report a/k.py:f b/k.py:f {FABS} --max-ulp 1 --format json")
    assert (status, figures(output)) == (1, [("a/k.py:f", 0), ("b/k.py:f", WRONG)])
    assert "failed for b/k.py:f" in errors


TRITON = """
import triton, triton.language as tl, utils
@triton.jit
def inner(x):
    return x * utils.SCALE
@triton.jit
def f(x):
    return inner(x)
@triton.jit
def g(x, scale: tl.constexpr = utils.SCALE):
    return x * scale
"""


@pytest.mark.parametrize("where", ["--target gfx942 --emulate", pytest.param("--target cuda", marks=pytest.mark.gpu)])
def test_tritons_cache_hides_no_edit_of_a_constant(write, capfd, where):
    pytest.importorskip("triton")
    kernel, helper = write("k.py", TRITON), write("utils.py", "import triton.language as tl\nSCALE = tl.constexpr(1.0)")
    line = f"report {kernel}:f {kernel}:g --against fabs --dtype float16 --range 1:2 {where} --format json"
    for error in (0, WRONG):
        main(line.split())
        assert figures(capfd.readouterr().out) == [("f", error), ("g", error)]
        edit(helper, "1.0", "0.0")


def test_a_file_and_its_reference_keep_their_own_modules(command_line, write):
    write("a/k.py", LATE), write("a/utils.py", "SCALE = 0"), write("b/k.py", LATE), write("b/utils.py", "SCALE = 1")
    output = command_line("report a/k.py:f --against b/k.py:f --dtype float16 --range 1:2 --format json")[1]
    assert figures(output) == [("f", WRONG)]


def test_the_files_folder_comes_before_the_working_directory(command_line, write, monkeypatch, tmp_path):
    write("a/k.py", EARLY), write("a/utils.py", "SCALE = 0"), write("utils.py", "SCALE = 1")
    monkeypatch.syspath_prepend(tmp_path)
    before = list(sys.path)
    assert figures(command_line(f"report a/k.py:f {FABS} --format json")[1]) == [("f", WRONG)]
    assert sys.path == before


@pytest.mark.parametrize(
    ("kernel", "edited"),
    [
        (EARLY, "a/utils.py"),
        (LATE.replace("    from", "    if x.size < 999: return x\n    from"), "a/utils.py"),
        ("import sys\nsys.path.insert(0, 'elsewhere')\n" + EARLY, "elsewhere/utils.py"),
        (
            "SCALE = int(open('a/scale.txt').read()[-1])\ndef f(x): return x * (SCALE if x.size > 999 else 1)",
            "a/scale.txt",
        ),
    ],
    ids=["sibling", "sibling imported for some inputs", "module elsewhere", "data"],
)
def test_an_edit_is_measured_and_cannot_be_resumed_across(command_line, write, kernel, edited):
    write("a/k.py", kernel)
    path, line = write(edited, "SCALE = 1"), f"report a/k.py:f {FABS} --max-ulp 1 -o out.json"
    assert command_line(line)[0] == 0
    write("a/unrelated.py", "")
    assert command_line(f"{line} --resume")[0] == 0
    edit(path, "1", "0")
    status, _, errors = command_line(f"{line} --resume")
    assert (status, "other code" in errors) == (2, True)
    assert command_line(line)[0] == 1


def test_resume_notices_a_change_that_no_file_shows(command_line, write, monkeypatch):
    write("k.py", "import os\ndef f(x): return x * int(os.environ.get('SCALE', 1))")
    assert command_line(f"report k.py:f {FABS} -o out.json")[0] == 0
    monkeypatch.setenv("SCALE", "0")
    assert "other code" in command_line(f"report k.py:f {FABS} -o out.json --resume")[2]


def test_bytecode_left_by_an_earlier_import_is_not_used(command_line, write):
    import py_compile

    write("k.py", EARLY)
    py_compile.compile(path := write("utils.py", "SCALE = 1"))
    edit(path, "1", "0")
    assert figures(command_line(f"report k.py:f {FABS} --format json")[1]) == [("f", WRONG)]


def test_a_worker_refuses_files_that_differ_from_the_planned_ones(write, monkeypatch):
    function, path = FileFunction(write("k.py", EARLY), "f"), write("utils.py", "SCALE = 1")
    fingerprint(function)
    monkeypatch.setattr("mathlib.accuracy.user_code._modules", {})
    edit(path, "1", "0")
    with pytest.raises(UsageError, match=r"utils\.py was edited during the run"):
        pickle.loads(pickle.dumps(function))(1)


def test_a_reinstalled_package_asks_for_a_restart(write, monkeypatch):
    monkeypatch.setattr("mathlib.accuracy.user_code.importing._permanent", {})
    package = write("site-packages/installed_scale.py", "SCALE = 1")
    monkeypatch.syspath_prepend(package.parent)
    assert FileFunction(write("a/k.py", EARLY.replace("utils", "installed_scale")), "f")(2) == 2
    os.utime(package, (0, 0))
    with pytest.raises(MissingToolError, match=r"installed_scale\.py has changed"):
        FileFunction(write("b/k.py", "f = abs"), "f").load()


def test_a_cluster_measures_the_file_as_it_is_now(command_line, write):
    distributed = pytest.importorskip("distributed")
    kernel, helper = write("k.py", EARLY), write("utils.py", "SCALE = 1")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        line = f"report k.py:f {FABS} --format json --cluster {cluster.scheduler_address}"
        found = [figures(command_line(line)[1])]
        for path, old, new in ((helper, "1", "0"), (kernel, "x * SCALE", "x + SCALE")):
            edit(path, old, new)
            found.append(figures(command_line(line)[1]))
    assert found == [[("f", 0)], [("f", WRONG)], [("f", 0)]]


@pytest.mark.parametrize("library", ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def test_a_function_that_answers_differently_is_no_proof_and_passes_no_gate(library):
    xp, seen = pytest.importorskip(library), set()

    def right_once(x):
        """Wrong at one input, and only when it gets an array for the second time."""
        is_again = (key := x.tobytes()) in seen
        seen.add(key)
        return xp.abs(x) * ~((x == 1.2345) & is_again)

    options = {"dtype": "float16", "via": library, "target": "cpu" if xp is np else "cuda"}
    m = mathlib.measure(right_once, "fabs", **options)
    assert (m.is_proof, "second call" in m.assumptions[0]) == (False, True)
    assert mathlib.measure(xp.abs, "fabs", **options).is_proof
    seen.clear()
    with pytest.raises(AssertionError, match="second call"):
        assert_max_ulp(right_once, "fabs", 1, **options)


def test_one_buffer_returned_twice_hides_nothing():
    buffer, rng = np.empty(1 << 16, np.float16), np.random.default_rng(0)

    def noisy(x):
        return np.multiply(x, rng.choice([1, 1.001], len(x)), out=buffer[: len(x)])

    assert not mathlib.measure(noisy, "fabs", dtype="float16", range=(1, 2), target="cpu").is_proof
