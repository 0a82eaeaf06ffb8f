"""Under an option of clang's that gives up IEEE arithmetic, our own code does not compile."""

import re
import shutil
import subprocess

import pytest
from toolchains.gfx942 import CLANG

import mathlib

pytestmark = pytest.mark.skipif(not shutil.which(CLANG), reason=f"needs {CLANG}")

LANGUAGES = {
    "hip": ["-x", "hip", "--offload-arch=gfx942", "--offload-device-only", "--no-gpu-bundle-output"],
    "cuda": ["-x", "cuda", "--offload-arch=sm_80", "--cuda-device-only", "-Wno-unknown-cuda-version"],
}
REQUEST = "exp(*p, mathlib::correctly_rounded)"
UNSAFE = [
    "-ffast-math",
    "-ffast-math -fno-finite-math-only",
    "-ffinite-math-only",
    "-funsafe-math-optimizations",
    "-fassociative-math -fno-signed-zeros",
    "-freciprocal-math",
    "-fapprox-func",
    "-fno-honor-nans",
    "-fno-honor-infinities",
]


def compiled(call, options, language="hip"):
    name = re.match(r"\w+", call)[0]
    source = f"""#define MATHLIB_ONLY\n#define MATHLIB_USE_{name}\n#include <mathlib.hpp>
        extern "C" __attribute__((global)) void k(float* p) {{ *p = mathlib::{call}; }}"""
    fixed = ["-nogpulib", "-nogpuinc", "-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{mathlib.include_dir()}"]
    command = [CLANG, *LANGUAGES[language], *fixed, *options.split(), "-S", "-", "-o", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True)


def is_refused(done):
    return done.returncode != 0 and "-fno-fast-math" in done.stderr


def instructions(done):
    assert done.returncode == 0, done.stderr
    return re.findall(r"^\t[vs]_.*", done.stdout, re.M)


@pytest.mark.parametrize(("language", "level"), [("hip", "-O3"), ("hip", "-O1"), ("hip", "-O0"), ("cuda", "-O3")])
def test_a_request_is_refused_under_each_option_and_only_then(language, level):
    assert [each for each in UNSAFE if not is_refused(compiled(REQUEST, f"{level} {each}", language))] == []
    for safe in ("", "-ffp-contract=fast -fgpu-flush-denormals-to-zero", "-ffast-math -fno-fast-math"):
        assert compiled(REQUEST, f"{level} {safe}", language).stderr == ""


def test_losing_the_sign_of_zero_is_refused_where_it_changes_the_code():
    assert is_refused(compiled(REQUEST, "-O2 -fno-signed-zeros"))
    assert instructions(compiled(REQUEST, "-O0 -fno-signed-zeros")) == instructions(compiled(REQUEST, "-O0"))


@pytest.mark.parametrize("option", ["-ffast-math", "-funsafe-math-optimizations"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_of_plain_calls_only_the_vendors_compile(language, option):
    for ours in ("gelu(*p)", "encode<mathlib::Format::float8_e4m3fn>(*p)", "floor(1.0 + *p, mathlib::max_ulp<1>)"):
        assert is_refused(compiled(ours, f"-O2 {option}", language)), ours
    for unharmed in ("exp(*p)", "hadd(int(*p), 1)"):
        assert compiled(unharmed, f"-O2 {option}", language).stderr == ""


def test_hips_option_for_loose_division_does_not_reach_ours():
    call = "fdiv(p[0], p[1])"
    loose = instructions(compiled(call, "-O2 -fno-hip-fp32-correctly-rounded-divide-sqrt"))
    assert loose == instructions(compiled(call, "-O2")) and "v_div_fixup_f32" in "".join(loose)
