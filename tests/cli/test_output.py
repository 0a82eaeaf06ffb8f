"""A command loses no file, and its result holds nothing else."""

import json
import os
import stat

import pytest

QUICK = "report exp --target cpu --samples 20"
OWN = "report k.py:f --against fabs --dtype float16 --range 1:2 --target cpu"


@pytest.mark.parametrize("name", ["k.py", "./utils.py", "link.txt", "hard.txt", "scale.txt"])
def test_no_input_is_overwritten(command_line, write, tmp_path, name):
    files = {"k.py": "import utils\nopen('scale.txt').read()\nf = abs", "utils.py": "# mine", "scale.txt": "1"}
    for file, text in files.items():
        write(file, text)
    (tmp_path / "link.txt").symlink_to("k.py")
    (tmp_path / "hard.txt").hardlink_to(tmp_path / "utils.py")
    status, _, errors = command_line(f"{OWN} --format json -o {name}")
    assert (status, len(errors.splitlines())) == (2, 1)
    assert {file: (tmp_path / file).read_text() for file in files} == files


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nodir/", "a folder"),
        ("nodir/.", "a folder"),
        ("loop", "symbolic links"),
        ("~nobody-here/a", "No such"),
        ("/dev/fd/99", "Bad file"),
    ],
)
def test_an_output_that_cannot_be_written(command_line, tmp_path, name, cause):
    (tmp_path / "loop").symlink_to("loop")
    status, _, errors = command_line(f"{QUICK} -o {name}")
    assert (status, len(errors.splitlines()), os.listdir(tmp_path)) == (2, 1, ["loop"])
    assert cause in errors


def test_a_tilde_that_names_no_user_is_part_of_the_name(command_line, tmp_path):
    assert command_line(f"{QUICK} -o ~out.json")[0] == 0
    assert command_line("compare ~out.json ~out.json -o ~same.md")[0] == 0
    assert sorted(os.listdir(tmp_path)) == ["~out.json", "~same.md"]


def test_a_file_keeps_its_mode_and_its_link(command_line, write, tmp_path):
    (path := write("private.json", "")).chmod(0o600)
    (tmp_path / "latest.json").symlink_to(path)
    assert command_line(f"{QUICK} -o latest.json")[0] == 0
    assert (stat.S_IMODE(path.stat().st_mode), json.loads(path.read_text())["partial"]) == (0o600, False)


def test_a_change_of_directory_does_not_move_the_output(command_line, write, tmp_path):
    write("k.py", "import os\nos.chdir('elsewhere')\nf = abs"), write("elsewhere/note", "")
    assert command_line(f"{OWN} -o out.json")[0] == 0
    assert ((tmp_path / "out.json").exists(), os.listdir(tmp_path / "elsewhere")) == (True, ["note"])


def test_stdout_by_name_is_appended_to(shell, write):
    log = write("log", "before\n")
    assert shell(f"(mathlib {QUICK} --format json -o /dev/stdout; echo after) >> log")[0] == 0
    first, *report, last = log.read_text().splitlines()
    assert (first, len(json.loads("".join(report))["results"]), last) == ("before", 1, "after")


@pytest.mark.parametrize("line", [f"{QUICK} >&-", "list > /dev/full"])
def test_a_stdout_that_takes_nothing(shell, line):
    status, _, errors = shell(f"mathlib {line}")
    assert (status, len(errors.splitlines())) == (2, 1)


def test_a_file_can_be_written_with_both_streams_closed(shell, tmp_path):
    assert shell(f"mathlib {QUICK} -o out.json >&- 2>&-")[0] == 0
    assert json.loads((tmp_path / "out.json").read_text())["results"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_what_the_function_prints_stays_out_of_the_report(shell, write, jobs):
    write(
        "k.py", "import ctypes\ndef f(x):\n    print('Python', flush=True), ctypes.CDLL(None).puts(b'C')\n    return x"
    )
    status, output, errors = shell(f"mathlib {OWN} --format json --jobs {jobs}")
    assert (status, json.loads(output)["results"][0]["max_ulp"], "Python" in errors) == (0, 0, True)


def test_compare_passes_no_interrupted_report(command_line, tmp_path):
    assert command_line("report exp log --target cpu --samples 20 -o old.json")[0] == 0
    report = json.loads((tmp_path / "old.json").read_text())
    report["partial"] = report["results"][1]["partial"] = True
    (tmp_path / "new.json").write_text(json.dumps(report))
    for pair in ("old.json new.json", "new.json old.json"):
        status, _, errors = command_line(f"compare {pair}")
        assert (status, "new.json is the report of an interrupted run" in errors) == (2, True)


def test_no_output_replaces_a_file_of_another_kind(command_line, write):
    assert command_line(f"{QUICK} -o old.json")[0] == 0
    for line, name in ((QUICK, "kernel.cu"), ("compare old.json old.json", "third.json")):
        path = write(name, "mine")
        assert (command_line(f"{line} -o {name}")[0], path.read_text()) == (2, "mine")


def test_check_refuses_a_function_that_has_no_bound(command_line, write):
    write("k.py", "def f(x): return 0 * x")
    status, output, errors = command_line(f"{OWN} --check")
    assert (status, output, "--max-ulp" in errors) == (2, "", True)
    assert command_line(f"{OWN} --check --request max_ulp=1")[0] == 1
