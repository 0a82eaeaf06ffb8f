"""Every HIP overload, native, promoted or composed, executed on the real ocml against its reference."""

import re

import numpy as np
import pytest
from overloads import cases
from overloads.bounds import OCML_EXCESS
from toolchains import gfx942

from mathlib import include_dir
from mathlib.catalog import FAMILIES, FUNCTIONS
from mathlib.core.floats import round_to
from mathlib.core.formats import F16, F32, F64
from mathlib.dispatch import bind
from mathlib.hip.emulator import Emulation

EXACT_COUNT, INEXACT_COUNT = 8000, 1000
"""Inputs for each overload. An inexact result costs far more to judge."""


def problems(function, signature, inputs):
    """Of each form of the overload: languages without pointers get other programs for several results."""
    programs = {bind(function.name, signature.args, "hip", pointer_outputs=flag).program for flag in (True, False)}
    return [
        problem
        for program in programs
        for problem in cases.problems(function, signature, "hip", inputs, Emulation(program).on_host()(*inputs))
    ]


def overload(name, dtype):
    return FUNCTIONS[name], next(signature for signature in FUNCTIONS[name].signatures if signature.dtype == dtype)


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_every_overload_agrees_with_its_reference(function):
    found = []
    for signature in function.signatures:
        if function.exact and [dtype.bits for dtype in signature.args] == [16]:
            inputs = (np.arange(1 << 16, dtype=np.uint16).view(signature.dtype.numpy),)
        elif function in FAMILIES["statistical"]:  # tests/special aims at their hard cases
            inputs = cases.inputs(function, signature, INEXACT_COUNT // 10)
        else:
            inputs = cases.inputs(function, signature, EXACT_COUNT if function.exact else INEXACT_COUNT)
        found += problems(function, signature, inputs)
    assert not found, "\n".join(found)


def test_rsqrt_rn_is_correctly_rounded_for_every_significand():
    """Scaling x by 4 halves the result exactly, so two binades stand for all."""
    function, signature = overload("rsqrt_rn", F32)
    run = Emulation(bind(function.name, signature.args, "hip").program).on_host()
    for start in range(0x3F800000, 0x40800000, 1 << 20):
        inputs = (np.arange(start, start + (1 << 20), dtype=np.uint32).view(np.float32),)
        assert not cases.problems(function, signature, "hip", inputs, run(*inputs))


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize("name", ["jn", "yn"])
def test_bessel_functions_of_high_order(name, dtype):
    """These start from Debye's expansion. Half of the arguments lie about the turning point x = n."""
    rng = np.random.default_rng(0)
    orders = np.repeat([130, 513, 700, 3000, 40_000, 10**6], 6)
    near = orders + np.cbrt(orders) * rng.uniform(-25, 50, orders.size)
    x = np.where(np.arange(orders.size) % 2, near, orders * 10 ** rng.uniform(0, 3, orders.size))
    orders, x = np.append(orders, [2**31 - 1] * 3), np.append(x, [5, 3e9, 1e30])
    assert not problems(*overload(name, dtype), (orders.astype(np.int32), round_to(x, dtype)))


@pytest.mark.parametrize("name", [name for name, function in FUNCTIONS.items() if function.exact])
def test_exact_results_do_not_depend_on_how_the_hardware_approximates(name):
    for signature in FUNCTIONS[name].signatures:
        emulation = Emulation(bind(name, signature.args, "hip").program)
        for shift in (-1, 1) if emulation.approximations else ():
            inputs = cases.inputs(FUNCTIONS[name], signature, EXACT_COUNT)
            assert not cases.problems(FUNCTIONS[name], signature, "hip", inputs, emulation.on_host(shift)(*inputs))


def test_llvm_does_not_shrink_exact_float16_quotients_and_roots_to_approximate_instructions():
    """It would do so after the stage that the emulator runs."""
    calls = ("div_rn(p[0], p[1])", "fdiv(p[1], p[0])", "rcp_rn(p[0])", "sqrt_rn(p[0])", "rsqrt_rn(p[1])")
    body = "".join(f"out[{k}] = mathlib::{call};" for k, call in enumerate(calls))
    source = f"#include <mathlib.hpp>\n__global__ void kernel(const _Float16* p, _Float16* out) {{ {body} }}"
    assembly = gfx942.assembly(source, [include_dir()])
    assert "v_div_fixup_f32" in assembly
    assert not re.findall(r"v_(?:rcp|rsq|sqrt|div_fixup)_f16", assembly)


@pytest.mark.parametrize(
    ("name", "dtype", "x"),
    [
        ("tan", F16, "0x1.2e8p+14"),
        ("erfinv", F32, "0x1.a61ef8p-1"),
        ("y0", F32, "0x1.c9f67ep-5"),
        ("y1", F32, "0x1.09c75cp+1"),
    ],
)
def test_ocml_itself_needs_the_wider_bound(name, dtype, x, monkeypatch):
    function, signature = overload(name, dtype)
    inputs = (round_to([float.fromhex(x)], dtype),)
    assert bind(name, signature.args, "hip").kind == "native"
    assert not problems(function, signature, inputs)
    monkeypatch.delitem(OCML_EXCESS, (name, dtype))
    assert problems(function, signature, inputs)
