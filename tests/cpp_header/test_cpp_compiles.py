"""Every overload of the header compiles, with every compiler, and costs what the vendor's function costs."""

import os
import re
import shutil
import string
import subprocess
from functools import partial

import pytest
from cpp_header.sources import INCLUDES, bounded_calls, instructions, kernels, native_calls, plain_calls, ptx
from cuda.pathfinder import find_nvidia_header_directory
from toolchains import gfx942

import mathlib
from mathlib.catalog import FAMILIES, FUNCTIONS, STANDARD
from mathlib.core.formats import F32
from mathlib.core.targets import Target
from mathlib.cpp import header_digest
from mathlib.cpp.callers import call_statements, cpp_type


def in_the_vendors_words(names, call):
    """The statements of a call, with the vendor's function in place of the header's."""
    text = " ".join(call_statements(*call)).replace(f"mathlib::{call.function.name}(", f"{names[call]}(")
    return [text.replace("auto r0", f"{cpp_type(call.signature.results[0])} r0")]


def cuda_name(call, symbol):
    """What CUDA C++ calls a libdevice symbol."""
    name = symbol.removeprefix("__nv_")
    if call.function.name in ("isnan", "isinf", "signbit"):
        return call.function.name
    if "finite" in name:
        return "isfinite"
    intrinsics = [function for family in ("fast", "bitcast", "integer") for function in FAMILIES[family]]
    is_intrinsic = call.function in intrinsics or re.search(r"_r[nzud]$|saturate", name)
    return f"__{name.removeprefix('fast_')}" if is_intrinsic else name


def test_nvrtc_compiles_every_overload_and_a_native_one_to_the_vendors_instructions():
    names = {call: cuda_name(call, symbol) for call, symbol in native_calls("cuda").items()}
    names = {call: name for call, name in names.items() if not re.search("powi|rcp64h", name)}  # not in CUDA C++
    calls = [*names, *(call for call in plain_calls() if call not in names), *bounded_calls(Target("cuda", "90"))]
    text = ptx(kernels(calls))
    assert text.count(".entry") == len(calls)
    assert ".extern" not in text
    ours, theirs = instructions(text), instructions(ptx(kernels(names, partial(in_the_vendors_words, names))))
    assert len(theirs) > 250 and all(len(body) >= 4 for body in theirs.values())
    assert [str(call) for k, call in enumerate(names) if ours[f"call{k}"] != theirs[f"call{k}"]] == []


def test_on_gfx942_a_native_call_has_the_vendors_instructions():
    names = {call: symbol for call, symbol in native_calls("hip", STANDARD).items() if call.signature.dtype == F32}
    calls = list(names)
    ours, theirs = (
        re.findall(r"^call\d+:(.*?)^\.Lfunc_end", gfx942.assembly(source, [mathlib.include_dir()]), re.S | re.M)
        for source in (kernels(calls), kernels(calls, partial(in_the_vendors_words, names)))
    )
    assert len(calls) > 30
    assert [str(call) for call, one, other in zip(calls, ours, theirs, strict=True) if one != other] == []


def test_clang_compiles_every_overload_for_gfx942():
    calls = plain_calls() + bounded_calls(Target("hip", "gfx942"))
    binary = gfx942.code_object(kernels(calls), [mathlib.include_dir()], ["-O1", "-Wall", "-Wextra", "-Werror"])
    assert len(set(re.findall(rb"call\d+\.kd", binary))) == len(calls)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_nvcc_accepts_every_overload_beside_its_own_headers(tmp_path):
    source = tmp_path / "all.cu"
    source.write_text("#include <cmath>\n#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n" + kernels(plain_calls()))
    command = ["nvcc", "-ptx", "-arch=sm_75", "-Werror=all-warnings", f"-I{mathlib.include_dir()}", source]
    subprocess.run([*command, "-o", tmp_path / "all.ptx"], check=True)
    assert (tmp_path / "all.ptx").read_text().count(".entry") == len(plain_calls())


@pytest.mark.parametrize(("half", "narrow"), [("__half", "__float2half"), ("__nv_bfloat16", "__float2bfloat16")])
def test_a_16_bit_call_costs_no_more_than_converting_by_hand(half, narrow):
    source = f"""#include <cuda_bf16.h>\n{INCLUDES}
    extern "C" __global__ void ours({half}* p) {{ *p = mathlib::erfinv(*p); }}
    extern "C" __global__ void theirs({half}* p) {{ *p = {narrow}(erfinvf(float(*p))); }}"""
    compiled = instructions(ptx(source, options=[f"-I{find_nvidia_header_directory('cudart')}"]))
    ours, theirs = ([line for line in compiled[side] if not line.startswith("mov")] for side in ("ours", "theirs"))
    assert 20 < len(ours) <= len(theirs)


def test_flushing_leaves_alone_what_only_moves_bits():
    names = ("abs", "fabs", "copysign", "signbit", "nextafter")
    calls = [call for call in plain_calls([FUNCTIONS[name] for name in names]) if call.signature.dtype.bits == 16]
    calls += plain_calls(FAMILIES["bitcast"])
    compiled = instructions(ptx(kernels(calls), options=["-ftz=true"]))
    assert [str(call) for k, call in enumerate(calls) if ".ftz" in "".join(compiled[f"call{k}"])] == []


def test_a_kernels_own_macros_and_names_do_not_disturb_the_header():
    before = "".join(f"#define {letter} 256\n" for letter in string.ascii_uppercase)
    before += "struct __half { short bits; }; template <class To, class From> __device__ To bitcast(From);\n"
    after = "using f32 = int; __global__ void k(__half* p) { *p = mathlib::hypot(p[0], mathlib::sin(p[1])); }"
    assert ".entry" in ptx(before + INCLUDES + after)


def test_only_the_named_functions_are_parsed():
    source = "#define MATHLIB_ONLY\n#define MATHLIB_USE_sin\n#include <mathlib.hpp>\n"
    assert ".entry" in ptx(source + "__global__ void k(float* p) { *p = mathlib::sin(*p); }")
    with pytest.raises(mathlib.MathlibError, match='no member "cos"'):
        ptx(source + "__global__ void k(float* p) { *p = mathlib::cos(*p); }")


def test_cupys_options_change_with_the_header(tmp_path, monkeypatch):
    copy = shutil.copytree(mathlib.include_dir(), tmp_path / "include")
    assert os.path.isfile(copy / "mathlib.hpp")
    monkeypatch.setattr(mathlib.cpp, "include_dir", lambda: str(copy))
    monkeypatch.setattr(mathlib.cpp, "header_digest", header_digest.__wrapped__)
    before = mathlib.cupy_options()
    with open(copy / "mathlib" / "generated" / "cuda" / "special.hpp", "a") as file:
        file.write("\n")
    assert mathlib.cupy_options() != before
