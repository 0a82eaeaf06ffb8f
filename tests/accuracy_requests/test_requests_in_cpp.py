"""The header chooses what Python chooses, on every architecture."""

import itertools
import random
import re
import shutil
import subprocess

import pytest
from cpp_header.sources import instructions, ptx
from toolchains import gfx942

import mathlib
from mathlib.catalog import FUNCTIONS, Signature
from mathlib.core.errors import UsageError
from mathlib.core.formats import BF16, F16, F32, FORMATS
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.cpp.callers import cpp_type, request_argument
from mathlib.cpp.emitter import declarations, definition, type_name
from mathlib.dispatch.requests import selection
from mathlib.dispatch.requests.growth import growth
from mathlib.dispatch.requests.implication import implies
from mathlib.dispatch.requests.refusal import nearest
from tools.bindgen import cpp_choices

OVERLOADS = [("exp2", F32), ("tanh", F32), ("tanh", F16), ("exp2", BF16)]
ONLY = "#define MATHLIB_ONLY\n#define MATHLIB_USE_exp2\n#define MATHLIB_USE_tanh\n#include <mathlib.hpp>\n"


def test_a_guarantee_meets_the_same_requests_as_in_python():
    draw, checks, verdicts = random.Random(12), [], []
    for fmt, name in itertools.product(FORMATS, ["exp", "sinh", "log", "tanh", "sqrt", "tgamma"]):
        facts = growth(name, fmt)
        tolerances = [{"max_ulp": u} for u in (0.5, 0.9, 2.5, 4096)] + [{"rtol": r} for r in (2**-20, 1e-3, 0.3)]
        atols = [None, 0, fmt.min_subnormal, 2**-100, 1e-3]
        ranges = [None, None, (None, 0), (-5, 5), (0.5, 88), (0.4999, 88.01), (1e-9, 7e4), ((None, None), (1, 2))]
        pool = [Request(**t, atol=a, range=r) for t in [*tolerances, {}] for a in atols[not t :] for r in ranges]
        for guarantee, request in zip(draw.sample(pool, 14), draw.sample(pool, 14), strict=True):
            for each in [request, *nearest(request, [guarantee], fmt, facts)]:
                verdicts.append(implies(guarantee, each, fmt, facts))
                asked = request_argument(each).replace("MATHLIB_REQUEST", "")
                about = f"limits({type_name(fmt)}{{}}), {{{cpp_choices.growth_fields(facts)}}}"
                checks.append(
                    f"{{ struct Written : Keywords {{ MATHLIB_CONSTEXPR Written() {{ {asked}; }} }};"
                    f"constexpr Question ask{{Written(), {about}}};"
                    f"static_assert(ask.{cpp_choices.test(guarantee, fmt)} == {int(verdicts[-1])}); }}"
                )
    assert min(verdicts.count(True), verdicts.count(False)) > 200
    body = "\n".join(checks)
    assert ".entry" in ptx(
        f"{ONLY}using namespace mathlib::storage;\nusing namespace mathlib::detail;\n__global__ void k() {{\n{body}\n}}"
    )


def twins(target):
    """Pairs of kernels: one with a request at the edge of each guarantee, one with the program that Python selects."""
    lines, requests = [ONLY], []
    for (name, fmt), portable in itertools.product(OVERLOADS, (False, True)):
        for offer in selection.ladder(FUNCTIONS[name], Signature((fmt,), (fmt,)), target, portable):
            for edge in (each.bound for each in offer.guarantees):
                requests.append((name, fmt, Request(edge.max_ulp, edge.rtol, edge.atol, edge.range, portable)))
    for k, (name, fmt, request) in enumerate(requests):
        program = selection.select(name, (fmt,), target, request).program
        lines += ["namespace mathlib::detail::twin {", *declarations([program]), *definition(f"p{k}", program), "}"]
        calls = {
            "ours": f"mathlib::{name}(*p, {request_argument(request)})",
            "twin": f"mathlib::detail::twin::p{k}(*p)",
        }
        head = 'extern "C" __attribute__((global))' if target.backend == "hip" else 'extern "C" __global__'
        lines += [f"{head} void {side}{k}({cpp_type(fmt)}* p) {{ *p = {call}; }}" for side, call in calls.items()]
    return "\n".join(lines), requests


# NVRTC 13 starts at sm_75. sm_88 and gfx1036 stand for the architectures that have no choice of their own.
NVIDIA = sorted({"88", *(t.arch for t in selection.targets("cuda") if t.arch and int(t.arch) >= 75)} - {"101"})
AMD = sorted({"gfx1036", "gfx942", *(t.arch for t in selection.targets("hip") if t.arch)})


@pytest.mark.parametrize("arch", NVIDIA)
def test_the_header_selects_what_python_selects_on_nvidia(arch):
    source, requests = twins(Target("cuda", arch))
    kernels = instructions(ptx(source, arch))
    assert [each for k, each in enumerate(requests) if kernels[f"ours{k}"] != kernels[f"twin{k}"]] == []


@pytest.mark.parametrize("arch", AMD)
def test_the_header_selects_what_python_selects_on_amd(arch):
    """The header knows the architecture only by its macro, so one compiler target can stand for all."""
    source, requests = twins(Target("hip", arch))
    assembly = gfx942.assembly(
        f"#undef __gfx942__\n#define __{arch.replace('-', '_')}__ 1\n{source}", [mathlib.include_dir()], ["-O1"]
    )
    kernels = dict(re.findall(r"^((?:ours|twin)\d+):(.*?)^\.Lfunc_end", assembly, re.S | re.M))
    steps = {name: re.findall(r"^\t([vs]_\w+)", body, re.M) for name, body in kernels.items()}
    assert [each for k, each in enumerate(requests) if steps[f"ours{k}"] != steps[f"twin{k}"]] == []


SPELLINGS = """
template <int Bits> __device__ float loose(float x) {
  constexpr auto request = MATHLIB_REQUEST(rtol = 1.0 / (1 << Bits), atol = 1e-6);
  return mathlib::tanh(mathlib::tanh(x, request), request);
}
template <long long Num, long long Den> __device__ float pass_on(float x, mathlib::MaxUlp<Num, Den> bound) {
  return mathlib::tanh(x, bound);
}
__global__ void k(float* p) {
  p[0] = mathlib::exp2(loose<9>(p[0]), MATHLIB_REQUEST(rtol = 0x1p-9, range = {-inf, 0}));
  p[1] = mathlib::exp2(pass_on(p[1], mathlib::max_ulp<2>), MATHLIB_REQUEST(max_ulp = 1, portable = true));
}"""


def test_requests_may_be_named_computed_and_passed_on():
    assert ".entry" in ptx(ONLY + SPELLINGS)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_nvcc_takes_requests_in_both_passes(tmp_path):
    (tmp_path / "k.cu").write_text(ONLY + SPELLINGS)
    command = ["nvcc", "-c", "-std=c++17", "-Werror=all-warnings", f"-I{mathlib.include_dir()}", "k.cu"]
    subprocess.run(command, cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ("rtol = 1e-9", r"no mathlib::exp2\(float32\) meets this request .* max_ulp=0.5"),
        ("range = {0, 1}", "needs a tolerance"),
        ("max_ulp = 1, rtol = 1e-3", "not both"),
        ("rtol = 1e-3, atol = -1", "0 or more"),
        ("rtol = 1e-3, range = {1, 0}", "lower end first"),
        ("rtol = 1e-3, range = {{0, 1}, {0, 1}}", "one for each"),
    ],
)
def test_a_bad_request_is_refused(keywords, message):
    with pytest.raises(UsageError, match=f"static assertion failed with .*{message}"):
        ptx(f"{ONLY}__global__ void k(float* p) {{ *p = mathlib::exp2(*p, MATHLIB_REQUEST({keywords})); }}")
