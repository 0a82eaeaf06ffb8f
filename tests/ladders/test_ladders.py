"""What requests on float32 select: that the rungs are there, and that a looser request buys shorter code."""

import re

import pytest

from mathlib.backend.cost import Costs, Work
from mathlib.catalog import FUNCTIONS
from mathlib.core.formats import F32, F64
from mathlib.core.request import Request
from mathlib.core.targets import parse_target
from mathlib.dispatch import BACKENDS, lower, select
from mathlib.proof.tasks import tasks

UNARY = [
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log1p",
    "sin",
    "cos",
    "tanh",
    "erf",
    "erfc",
    "erfinv",
    "normcdf",
    "sqrt",
    "rsqrt",
]
H100, RTX_4090, AMD, RDNA = map(parse_target, ("sm_90", "sm_89", "gfx942", "gfx1100"))
TARGETS = [H100, RTX_4090, parse_target("sm_75"), AMD, RDNA]


def chosen(name, target, request):
    return select(name, (F32,) * len(FUNCTIONS[name].params), target, Request.parse(request)).program


def costs(target):
    return BACKENDS[target.backend].architecture(target.arch).costs


def cost(name, target, request):
    return costs(target).of(chosen(name, target, request))


def opcodes(program):
    steps = (each for each in program.walk() if each.op not in ("const", "bitcast"))
    return [str(each.detail).split()[0] if each.op in ("ptx", "extern") else each.op for each in steps]


def uses_float64(program):
    return any(var.dtype == F64 for each in program.walk() for var in each.results)


@pytest.mark.parametrize("name", UNARY)
def test_every_stated_bound_is_proven_on_every_target(name):
    needed = [task for task in tasks(name) if task.format == F32 and not task.finds_hard_cases]
    assert needed and not [str(task) for task in needed if not task.is_done or task.proof.fails]


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_the_usual_requests_stay_in_float32_and_cost_less_than_the_tightest(target):
    for name in (*UNARY, "fdiv"):
        for request in ("rtol=2**-9", "rtol=2**-12", "max_ulp=4096", "max_ulp=16"):
            assert costs(target).work(chosen(name, target, request)).float64 == 0, (name, request)
        if name != "sqrt":  # an H100's instruction is within 1 ULP
            assert cost(name, target, "rtol=2**-9") < cost(name, target, "max_ulp=1"), name


@pytest.mark.parametrize("name", UNARY)
def test_portable_rungs_reach_1_ulp_with_no_instruction(name):
    for request in ("rtol=2**-9,portable", "max_ulp=1,portable"):
        assert not {"ptx", "extern"} & {each.op for each in chosen(name, RDNA, request).walk()}


@pytest.mark.parametrize("name", ["exp", "exp2", "log", "log2", "tanh", "sqrt", "rsqrt"])
def test_correct_rounding_avoids_float64_where_that_is_slow(name):
    for target in (RTX_4090, parse_target("sm_120"), RDNA):
        assert not uses_float64(chosen(name, target, "max_ulp=0.5"))
    assert uses_float64(chosen("exp", H100, "max_ulp=0.5"))


@pytest.mark.parametrize(
    ("name", "request_", "expected"),
    [
        ("exp", "rtol=2**-9", ["mul", "ex2.approx.ftz.f32"]),
        ("exp", "max_ulp=4096", ["mul", "ex2.approx.f32"]),  # tl.exp
        ("exp2", "rtol=2**-12,range=:0", ["ex2.approx.ftz.f32"]),
        ("tanh", "rtol=2**-9", ["tanh.approx.f32"]),
        ("sqrt", "rtol=2**-12,range=1e-30:", ["sqrt.approx.ftz.f32"]),  # tl.sqrt
        ("fdiv", "rtol=3e-7", ["div.full.f32"]),  # /
        ("cos", "atol=1e-6,range=-pi:pi", ["cos.approx.ftz.f32"]),
    ],
)
@pytest.mark.parametrize("target", [H100, RTX_4090], ids=str)
def test_an_instruction_that_meets_the_request_is_all_that_runs(name, request_, expected, target):
    assert opcodes(chosen(name, target, request_)) == expected


@pytest.mark.parametrize(
    ("name", "request_", "promise"),
    [
        ("exp", "rtol=2**-21", "range=:0"),
        ("exp2", "rtol=2**-12,portable", "range=:0"),
        ("log", "rtol=2**-12", "range=1e-30:"),
        ("sin", "rtol=2**-9,atol=1e-7", "range=0:131072"),
        ("normcdf", "rtol=2**-9", "atol=1e-6"),
        ("fdiv", "rtol=2**-9", "range=:,range=1:"),
    ],
)
@pytest.mark.parametrize("target", [H100, AMD], ids=str)
def test_a_range_or_an_atol_shortens_the_code(name, request_, promise, target):
    assert cost(name, target, f"{request_},{promise}") < cost(name, target, request_)


def test_a_loose_tanh_on_gfx942_is_shorter_than_the_plain_one():
    pytest.importorskip("triton")
    import mathlib.triton as ml
    from mathlib.catalog import Signature
    from mathlib.triton import launch

    def length(assembly):
        return len(re.findall(r"^\s+v_\w+_f32", assembly, re.MULTILINE))

    signature = Signature((F32,), (F32,))
    plain, *loose = (
        length(launch.compile_elementwise(ml.tanh, signature, AMD, request=request).assembly)
        for request in (None, Request(rtol=2**-9), Request(max_ulp=4096))
    )
    assert 0 < 2 * max(loose) < plain


def test_units_that_work_side_by_side_cost_the_busiest():
    def recipe(terms):
        def run(ops, x):
            y = ops.instruction("exp2", x)
            for _ in range(terms):
                y = ops.fma(y, x, 1.0)
            return y

        return lower(run, (F32,), "cuda")

    cycles = Work(float32=1, integer=2, special=8, float64=2, control=1)
    assert [Costs(cycles).of(recipe(terms)) for terms in (0, 3, 11)] == [8.25, 9, 15]
    assert Costs(cycles, side_by_side=False).of(recipe(3)) == 11
