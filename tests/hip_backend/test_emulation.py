import platform
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hip_backend.samples import arguments, calling

from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import BF16, BOOL, F16, F32, F64, I32, I64, U32
from mathlib.dispatch import bind
from mathlib.hip.emulator import Emulation, linker
from mathlib.ir import codegen, jit, trace

SPREAD = [
    ("sin", (F64,)),
    ("tgamma", (F32,)),
    ("j0", (F32,)),
    ("tan", (F16,)),
    ("erfinv", (BF16,)),
    ("pow", (F64, I32)),
    ("fma_rd", (F64,) * 3),
    ("remquo", (F32, F32)),
    ("llround", (F32,)),
]


def exp():
    return Emulation(bind("exp", (F32,), "hip").program)


@pytest.mark.parametrize(
    ("symbol", "fmt", "ftz", "expected"),
    [
        ("__ocml_sin_f32", F32, False, ()),
        ("__ocml_exp_f64", F64, False, ()),
        ("__ocml_exp_f32", F32, False, ("v_exp_f32",)),
        ("__ocml_log_f64", F64, False, ("v_rcp_f64",)),
        ("__ocml_rsqrt_f16", F16, False, ("v_rsq_f16",)),
        ("__ocml_sqrt_f32", F32, False, ("v_sqrt_f32",)),
        ("__ocml_sqrt_f32", F32, True, ("v_rsq_f32",)),
    ],
)
def test_approximations_are_those_on_the_paths_that_can_run(symbol, fmt, ftz, expected):
    assert Emulation(calling(symbol, [fmt], fmt), ftz=ftz).approximations == expected


def test_a_program_with_control_flow_and_no_symbol_needs_no_bitcode(monkeypatch):
    monkeypatch.setenv("MATHLIB_OCML", "/nowhere")

    def collatz(ops, n, counted):
        def step(n, count):
            return ops.branch((n & 1).eq(0), lambda: n >> 1, lambda: 3 * n + 1), count + 1

        _, count = ops.loop(lambda n, _: n > 1, step, n, ops.const(0, I64))
        return ops.select(counted, count, -1), count > 10

    run = Emulation(trace(collatz, [U32, BOOL])).on_host()
    counts, long = run(np.uint32([1, 6, 27, 27]), np.array([True, True, True, False]))
    assert (counts.tolist(), long.tolist()) == ([0, 8, 111, -1], [False, False, True, True])


@pytest.mark.parametrize(("name", "types"), SPREAD, ids=str)
def test_bits_depend_on_neither_the_optimiser_nor_the_instruction_set(name, types, monkeypatch):
    program = bind(name, types, "hip").program
    inputs, emulated = arguments(program, 5003), Emulation(program)

    def bits():
        return [result.tobytes() for result in emulated.on_host(shift=1)(*inputs)]

    unoptimised = bits()
    monkeypatch.setattr(jit, "_OPTIMISE_AFTER", 0)
    assert bits() == unoptimised
    if platform.machine() == "x86_64":
        without_fma_or_f16c = codegen.Processor(codegen.host().triple, "x86-64")
        monkeypatch.setattr(codegen, "host", lambda: without_fma_or_f16c)
        assert bits() == unoptimised


@pytest.mark.parametrize(("name", "types"), SPREAD[:4], ids=str)
def test_code_for_arm64_calls_no_library(name, types, monkeypatch):
    arm64 = codegen.Processor("aarch64-unknown-linux-gnu", "generic")
    listings = []

    def compiled(text, *_, optimised):
        listings.append(codegen.assembly(text, arm64).decode())
        return lambda *_: None

    monkeypatch.setattr(codegen, "NativeFunction", compiled)
    program = bind(name, types, "hip").program
    Emulation(program).on_host()(*arguments(program, 1))
    assert "fmadd" in listings[0] or "fmla" in listings[0]
    assert not re.search(r"^\s+bl\s", listings[0], re.M)


def test_arrays_may_be_strided_empty_or_of_any_rank():
    run, x = exp().on_host(), np.linspace(-3, 3, 24, dtype=np.float32)
    (flat,) = run(x)
    np.testing.assert_allclose(flat, np.exp(x), rtol=3e-7)
    np.testing.assert_array_equal(run(x.reshape(4, 6).T[::2])[0], flat.reshape(4, 6).T[::2])
    assert run(x[:0])[0].shape == (0,)
    assert run(x[5])[0] == flat[5]


def test_threads_can_share_a_runner_while_it_is_optimised():
    run, chunks = exp().on_host(), np.split(np.linspace(-80, 80, 2 * jit._OPTIMISE_AFTER, dtype=np.float32), 16)
    with ThreadPoolExecutor(4) as pool:
        results = np.concatenate([result for (result,) in pool.map(run, chunks)])
    np.testing.assert_array_equal(results, exp().on_host()(np.concatenate(chunks))[0])


def test_wrong_arrays_are_refused_before_native_code_sees_them():
    run, x = Emulation(bind("atan2", (F32, F32), "hip").program).on_host(), np.ones(4, np.float32)
    with pytest.raises(UsageError, match="float32, float32, not of float32, float16"):
        run(x, x.astype(np.float16))
    with pytest.raises(UsageError, match="not of float32"):
        run(x)
    with pytest.raises(UsageError, match="one shape"):
        run(x, x[:2])


def test_impossible_requests_name_their_cause():
    with pytest.raises(UsageError, match="shift must be"):
        exp().on_host(2)
    for arch in ("gfx803", "gfx999"):
        with pytest.raises(UsageError, match=f"cannot emulate {arch}"):
            Emulation(bind("exp", (F32,), "hip").program, arch=arch)
    with pytest.raises(UnsupportedError, match="does not define __nv_expf"):
        Emulation(bind("exp", (F32,), "cuda").program)
    with pytest.raises(UnsupportedError, match=r"called as \(double\) -> double, but .* \(float\) -> float"):
        Emulation(calling("__ocml_exp_f32", [F64], F64))
    with pytest.raises(UnsupportedError, match="inline PTX"):
        Emulation(trace(lambda ops, x: ops.ptx("tanh.approx.f32 $0, $1;", [x], F32), [F32]))


@pytest.mark.parametrize(("arch", "number"), [("gfx942", 9402), ("gfx90a", 9010), ("gfx1030", 10300)])
def test_ocml_is_told_the_architecture(arch, number):
    assert linker.control_constants(arch, ftz=False)["__oclc_ISA_version"] == f"i32 {number}"
