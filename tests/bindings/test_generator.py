"""tools/gen_bindings.py, run on a copy of the project."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mathlib.backend.symbols import SignatureTable
from mathlib.dispatch import BACKENDS
from tools.bindgen import tables

ROOT = Path(__file__).parents[2]


@pytest.fixture
def project(tmp_path):
    for folder in ("mathlib", "tools", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


def python(project, *args):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(project), *sys.path])}
    return subprocess.run([sys.executable, *args], cwd=project, env=environment, capture_output=True, text=True)


def generate(project, *options):
    return python(project, "tools/gen_bindings.py", *options)


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(encoding="utf-8"), count=1, flags=re.M)
    assert count == 1
    path.write_text(text, encoding="utf-8")


def test_check_names_the_stale_files_and_writes_nothing(project):
    """That it names no others shows that the committed files are current."""
    stubs, page = project / "mathlib/numba/functions.py", project / "docs/functions.md"
    edit(stubs, "Inverse of erf", "Edited by hand")
    page.unlink()
    done = generate(project, "--check")
    assert done.returncode == 1
    assert re.findall("out of date: (.*)", done.stdout) == ["mathlib/numba/functions.py", "docs/functions.md"]
    assert "Edited by hand" in stubs.read_text() and not page.exists()


@pytest.mark.parametrize(
    ("table", "pattern", "replacement", "message"),
    [
        ("cuda/libdevice.txt", r"^__nv_sinf .*\n", "", r"sin\(float32\).* on cuda: __nv_sinf is not in every version"),
        ("hip/ocml.txt", r"^(__ocml_cos_f64 .*)all", r"\1triton-3.6", "on hip: __ocml_cos_f64 is not in every version"),
        ("cuda/libdevice.txt", r"^(__nv_sinf +)\(float\)", r"\1(double)", r"__nv_sinf is \(double\) -> float in"),
        ("hip/ocml.txt", r"^(__ocml_cos_f32 .*-> )float", r"\1half", r"__ocml_cos_f32 is \(float\) -> half in ocml"),
        ("cuda/libdevice.txt", r"^__nv_sinf .*", "__nv_sinf (flo", "libdevice.txt has a damaged row"),
    ],
    ids=["missing", "missing from one version", "argument type", "result type", "damaged"],
)
def test_a_table_that_disagrees_with_a_binding_fails_generation(project, table, pattern, replacement, message):
    edit(project / "mathlib" / table, pattern, replacement)
    done = generate(project)
    assert (done.returncode, done.stdout) == (2, "")
    assert re.fullmatch(f"error: .*{message}.*\n", done.stderr)


@pytest.mark.parametrize("backend", BACKENDS.values(), ids=BACKENDS)
def test_the_tables_say_what_the_installed_bitcode_defines(backend):
    installed = dict(tables.installed_bitcode(backend))
    assert installed, "the dev extra installs Triton, whose wheel holds both libraries"
    for version, path in installed.items():
        defined = tables.read_prototypes(backend, path)
        if version in backend.table.versions:
            assert defined == backend.table.versions[version]
        else:  # a release newer than the tables
            assert defined >= set(backend.prototypes.values())
    assert backend.table.text() == backend.table_path.read_text()


def test_refresh_rebuilds_the_tables_from_the_bitcode(project):
    copies = {backend.name: project / backend.table_path.relative_to(ROOT) for backend in BACKENDS.values()}
    for copy in copies.values():
        copy.unlink()
    assert generate(project, "--refresh", "--only", "reference_stubs").returncode == 0
    for name, backend in BACKENDS.items():
        expected = {each: tables.read_prototypes(backend, path) for each, path in tables.installed_bitcode(backend)}
        assert SignatureTable.read(copies[name]).versions == expected
