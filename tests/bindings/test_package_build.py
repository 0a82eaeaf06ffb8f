"""The build writes the header, and a checkout knows when its own is missing or out of date."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from mathlib.cpp import freshness

ROOT = Path(__file__).parents[2]
INCLUDE = "mathlib/cpp/include"
ASK = "import mathlib; print(mathlib.include_dir())"
GENERATE_AND_LIST_MODULES = """
import sys
from tools import gen_bindings
assert gen_bindings.main(["--header"]) == 0
for module in list(sys.modules.values()):
    print(getattr(module, "__file__", None))
"""


@pytest.fixture
def checkout(tmp_path):
    project = tmp_path / "a checkout"
    for folder in ("mathlib", "tools"):
        shutil.copytree(ROOT / folder, project / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "MANIFEST.in", "README.md", "triton_mathlib.py"):
        shutil.copy(ROOT / name, project)
    return project


def python(folder, code, *path):
    """With no site-packages."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (folder, *path)))}
    return subprocess.run(
        [sys.executable, "-S", "-c", code], cwd=folder, env=environment, capture_output=True, text=True
    )


def append(path):
    with path.open("a") as file:
        file.write("\n")


@pytest.mark.parametrize(
    ("path", "change", "fault"),
    [
        (f"{INCLUDE}/mathlib/generated", shutil.rmtree, "missing"),
        (f"{INCLUDE}/mathlib.hpp", os.unlink, "missing"),
        ("mathlib/algorithms/__init__.py", append, "out of date"),
        ("mathlib/algorithms/new_recipe.py", append, "out of date"),
        ("mathlib/dispatch/proofs/exp.jsonl", os.unlink, "out of date"),
        ("mathlib/algorithms/__init__.py", os.utime, None),
        ("mathlib/cli/__init__.py", append, None),
    ],
)
def test_a_missing_or_stale_header_is_an_error_that_names_the_command(checkout, path, change, fault):
    change(checkout / path)
    done = python(checkout, ASK)
    if fault:
        assert f"it is {fault}. Run `" in done.stderr and f"'{checkout}/tools/gen_bindings.py'`" in done.stderr
    else:
        assert done.stdout == f"{checkout / INCLUDE}\n"


def test_the_prover_keeps_its_header_while_it_stores_proofs(checkout):
    code = f"""
import os, subprocess, sys
from mathlib.cpp import freshness
with freshness.pinned():
    os.unlink("mathlib/dispatch/proofs/exp.jsonl")
    subprocess.run([sys.executable, "-S", "-c", {ASK!r}], check=True)
print(freshness.fault())"""
    assert python(checkout, code).stdout == f"{checkout / INCLUDE}\nout of date\n"


@pytest.mark.slow
def test_a_fresh_clone_builds_with_only_the_declared_dependencies(checkout, tmp_path):
    shutil.rmtree(checkout / INCLUDE / "mathlib/generated")
    (checkout / INCLUDE / "mathlib.hpp").unlink()
    declared = tmp_path / "declared"
    declared.mkdir()
    for requirement in tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]:
        name = requirement.partition(">")[0]
        for folder in Path(find_spec(name).origin).parents[1].glob(f"{name}*"):  # with a wheel's bundled libraries
            (declared / folder.name).symlink_to(folder)

    done = python(checkout, GENERATE_AND_LIST_MODULES, declared)
    assert done.returncode == 0, done.stderr
    modules = [Path(line) for line in done.stdout.splitlines()]
    read = {ROOT / path.relative_to(checkout) for path in modules if path.is_relative_to(checkout)}
    unwatched = {path.relative_to(ROOT).as_posix() for path in read.difference(freshness.sources())}
    assert len(read) > 50 and unwatched <= {"mathlib/__init__.py", "tools/__init__.py", "tools/generated.py"}

    def build(folder, hook):
        command = [sys.executable, "-c", f"from tools import build_backend; build_backend.{hook}({str(tmp_path)!r})"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    build(checkout, "build_sdist")
    subprocess.run(["tar", "xf", next(tmp_path.glob("*.tar.gz"))], cwd=tmp_path, check=True)
    assert "writing: mathlib/cpp" not in build(next(tmp_path.glob("*/PKG-INFO")).parent, "build_wheel")
    installed = tmp_path / "installed"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed)

    def header(root):
        return {path.relative_to(root): path.read_bytes() for path in (root / INCLUDE).rglob("*.hpp")}

    assert header(installed) == header(ROOT) and not (installed / "tools").exists()
    append(installed / "mathlib/algorithms/__init__.py")
    assert python(installed, ASK).stdout == f"{installed / INCLUDE}\n"
