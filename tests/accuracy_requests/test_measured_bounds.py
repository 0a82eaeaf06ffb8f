"""A bound measured on sm_90 serves only code that cannot run on a later GPU."""

import re
from types import SimpleNamespace

import pytest
from numba import cuda
from numba.cuda.dispatcher import _Kernel
from numba.cuda.types import float32
from triton_kernels.kernels import compiled, define

import mathlib
import mathlib.numba as ml
from mathlib.catalog import FUNCTIONS
from mathlib.core.formats import F32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.cuda import nvrtc
from mathlib.cuda.backend import CUDA
from mathlib.cuda.instructions import UNMEASURED_TWIN
from mathlib.dispatch import select
from mathlib.dispatch.requests import store

# ex2.approx is measured to meet this on sm_90. Its documented error does not, so elsewhere it takes a polynomial.
ULPS = 2.4
SOURCE = f"""#define MATHLIB_ONLY
#define MATHLIB_USE_exp2
#include <mathlib.hpp>
extern "C" __global__ void k(float* p) {{ *p = mathlib::exp2(*p, MATHLIB_REQUEST(max_ulp = {ULPS})); }}"""


def rests_on_measurement(ptx):
    return "ex2.approx" in ptx


def test_the_request_of_these_tests_tells_the_two_apart():
    chosen = [select("exp2", (F32,), Target("cuda", arch), Request(max_ulp=ULPS)) for arch in ("90", "100")]
    assert [rests_on_measurement(str([each.detail for each in one.program.walk()])) for one in chosen] == [True, False]


def test_each_measured_architecture_has_a_twin_that_differs_only_in_that():
    places = {proof.holds_on for name in FUNCTIONS for proof in store.records(name).proofs.values()}
    assert {place.removeprefix("cuda:") for place in places if place.startswith("cuda:")} == set(UNMEASURED_TWIN)
    for arch, twin in UNMEASURED_TWIN.items():
        one, other = CUDA.architecture(arch), CUDA.architecture(twin)
        assert (one.hardware, one.costs) == (other.hardware, other.costs)


@pytest.mark.parametrize(
    ("arch", "options", "measured"), [("90", [], False), ("90a", [], True), ("90", ["-DMATHLIB_CUBIN_ONLY"], True)]
)
def test_the_header(arch, options, measured):
    ptx = nvrtc.build(SOURCE, arch, [f"-I{mathlib.include_dir()}", *options], "ptx").decode()
    assert rests_on_measurement(ptx) == measured


def test_our_own_cubins_get_the_measured_choice():
    source = SOURCE + "static_assert(MATHLIB_CHOOSE_FOR_SM == 90);"
    assert nvrtc.build(source, "90", [f"-I{mathlib.include_dir()}"]).startswith(b"\x7fELF")


@pytest.mark.parametrize(("setting", "measured"), [("", True), ("0", True), ("1", False)])
def test_cupy_gets_the_measured_choice_unless_it_is_told_to_keep_ptx(monkeypatch, setting, measured):
    monkeypatch.setenv("CUPY_COMPILE_WITH_PTX", setting)
    assert rests_on_measurement(nvrtc.build(SOURCE, "90", mathlib.cupy_options(), "ptx").decode()) == measured


def test_tritons_ptx_is_for_sm_90_alone():
    kernel = define(f"""
        @triton.jit
        def kernel(p):
            tl.store(p, ml.exp2(tl.load(p), max_ulp={ULPS}))
    """)["kernel"]
    ptx = compiled(kernel, "cuda").asm["ptx"]
    assert re.search(r"^\.target (\w+)", ptx, re.M)[1] == "sm_90a" and rests_on_measurement(ptx)


def exp2(x):
    return ml.exp2(x, max_ulp=ULPS)


@pytest.mark.parametrize(("cc", "target", "measured"), [((9, 0), "sm_90", False), ((9, 0, "a"), "sm_90a", True)])
def test_numbas_exported_ptx(cc, target, measured):
    ptx, _ = cuda.compile_ptx(exp2, (float32,), device=True, cc=cc)
    assert (re.search(r"^\.target (\w+)", ptx, re.M)[1], rests_on_measurement(ptx)) == (target, measured)


def test_a_kernel_that_numba_launches_gets_the_measured_choice_but_shares_it_with_no_export(monkeypatch):
    h100 = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: h100)
    monkeypatch.setattr("numba.cuda.codegen.devices.get_context", lambda: SimpleNamespace(device=h100))
    helper = cuda.jit(device=True)(exp2)

    inlined = cuda.jit(device=True, inline="always")(exp2)

    def direct(p):
        p[0] = ml.exp2(p[0], max_ulp=ULPS)

    def through_inlined(p):
        p[0] = inlined(p[0])

    def through_helper(p):
        p[0] = helper(p[0])

    for kernel in (direct, through_inlined):
        ptx = _Kernel(kernel, (float32[::1],)).library.get_asm_str()
        assert ".target sm_90a" in ptx and rests_on_measurement(ptx)
    _Kernel(through_helper, (float32[::1],))
    assert not rests_on_measurement(cuda.compile_ptx(through_helper, (float32[::1],), cc=(9, 0))[0])


@pytest.mark.gpu
def test_on_sm_90_cupy_and_numba_launch_the_measured_choice():
    import cupy

    if cupy.cuda.runtime.is_hip or cupy.cuda.Device().compute_capability != "90":
        pytest.skip("needs sm_90")
    source = SOURCE + 'extern "C" __global__ void chosen_for(int* p) { *p = MATHLIB_CHOOSE_FOR_SM; }'
    sm = cupy.zeros(1, "int32")
    cupy.RawKernel(source, "chosen_for", options=mathlib.cupy_options())((1,), (1,), (sm,))
    assert sm.item() == 90

    @cuda.jit
    def kernel(p):
        p[0] = ml.exp2(p[0], max_ulp=ULPS)

    x = cupy.full(1, 3, "float32")
    kernel[1, 1](x)
    assert x.item() == 8 and rests_on_measurement(*kernel.inspect_asm().values())
