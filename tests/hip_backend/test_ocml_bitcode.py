import importlib.util
import os
import random
import re

import numpy as np
import pytest
from hip_backend.samples import calling
from llvmlite import binding as llvm

from mathlib.core.errors import MissingToolError, UnsupportedError
from mathlib.core.formats import F32
from mathlib.hip import bitcode
from mathlib.hip.bitcode import find_ocml
from mathlib.hip.emulator import Emulation

EXP = calling("__ocml_exp_f32", [F32], F32)


def write_library(path, body="ret float %x", extra="", triple="amdgcn-amd-amdhsa"):
    text = f'target triple = "{triple}"\n{extra}\ndefine float @__ocml_exp_f32(float %x) {{\n{body}\n}}'
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(llvm.parse_assembly(text).as_bitcode())
    return path


@pytest.fixture
def no_environment(monkeypatch):
    for variable in ("MATHLIB_OCML", "ROCM_PATH", "ROCM_HOME"):
        monkeypatch.delenv(variable, raising=False)


def test_the_version_names_the_compiler_and_the_file():
    assert re.fullmatch(r"(ROCm|clang) \d+\.\S+, sha256 [0-9a-f]{12}", find_ocml().version)


@pytest.mark.usefixtures("no_environment")
def test_a_path_comes_before_the_variable_and_that_before_rocm(tmp_path, monkeypatch):
    places = ("rocm/amdgcn/bitcode/ocml.bc", "variable/ocml.bc", "given.bc")
    in_rocm, from_variable, given = (write_library(tmp_path / place) for place in places)
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))
    assert find_ocml().path == in_rocm
    monkeypatch.setenv("MATHLIB_OCML", str(from_variable.parent))
    assert find_ocml().path == from_variable
    assert find_ocml(given).path == given


@pytest.mark.usefixtures("no_environment")
def test_with_no_bitcode_the_error_says_where_to_get_it(monkeypatch):
    monkeypatch.setattr(bitcode, "_ROCM_PLACES", ())
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(MissingToolError, match=r"was not found.*Triton.*MATHLIB_OCML"):
        find_ocml()


def test_the_users_file_is_what_runs_even_after_it_changes(tmp_path):
    path, x = tmp_path / "ocml.bc", np.float32([3])
    for body, expected in (("ret float %x", 3), ("%y = fadd float %x, 1.0\n%z = fmul float %y, %y\nret float %z", 16)):
        assert Emulation(EXP, bitcode=write_library(path, body)).on_host()(x)[0] == expected


def scrambled(content):
    return content[:3000] + random.Random(0).randbytes(2000) + content[5000:]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda _: b"", "not LLVM bitcode"),
        (lambda _: b"\x7fELF and so on", "not LLVM bitcode"),
        (lambda content: content[:4], "damaged"),
        (lambda content: content[:100_000], "damaged"),
        (scrambled, "damaged"),
        (lambda content: content + bytes(bitcode.MAX_BYTES), "at most 16 MiB"),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, damage, reason):
    path = tmp_path / "broken.bc"
    path.write_bytes(damage(find_ocml().path.read_bytes()))
    with pytest.raises(MissingToolError, match=rf"broken\.bc as ocml bitcode: .*{reason}"):
        find_ocml(path)


def test_a_missing_foreign_or_special_file_is_refused(tmp_path):
    with pytest.raises(MissingToolError, match="No such file"):
        find_ocml(tmp_path)
    with pytest.raises(MissingToolError, match="no __ocml_ function for AMD GPUs"):
        find_ocml(write_library(tmp_path / "nvidia.bc", triple="nvptx64-nvidia-cuda"))
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(MissingToolError, match="not a plain file"):
        find_ocml(tmp_path / "pipe")


@pytest.mark.parametrize(
    ("statement", "extra", "named"),
    [
        ("%y = call float @llvm.amdgcn.cubeid(float %x, float %x, float %x)", "", "llvm.amdgcn.cubeid"),
        ("%y = call float @llvm.pow.f32(float %x, float %x)", "", "llvm.pow"),
        ("%n = call i32 @llvm.amdgcn.workitem.id.x()\n%y = uitofp i32 %n to float", "", "llvm.amdgcn.workitem.id.x"),
        ("call void @llvm.amdgcn.s.setreg(i32 2305, i32 0)\n%y = fneg float %x", "", "s.setreg"),
        ('%y = call float asm "v_exp_f32 $0, $1", "=v,v"(float %x)', "", "v_exp_f32"),
        ("%y = frem float %x, 3.0", "", "frem"),
        ("%y = call float @__ockl_helper(float %x)", "declare float @__ockl_helper(float)", "__ockl_helper"),
        ("%y = load float, ptr @__oclc_novelty", "@__oclc_novelty = external constant float", "__oclc_novelty"),
    ],
)
def test_what_has_no_model_is_an_error_that_names_it(tmp_path, statement, extra, named):
    path = write_library(tmp_path / "ocml.bc", f"{statement}\nret float %y", extra)
    with pytest.raises(UnsupportedError, match=rf"{re.escape(named)}.*MATHLIB_OCML"):
        Emulation(EXP, bitcode=path)
