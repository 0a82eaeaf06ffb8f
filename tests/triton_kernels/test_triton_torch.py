"""Kernels that call mathlib, launched by Triton on torch tensors and rebuilt by torch.compile."""

import pytest
import triton
import triton.language as tl

import mathlib.triton as libdevice  # Inductor binds this name too
import mathlib.triton as ml
from mathlib.triton import erfinv, rcbrt
from mathlib.triton import sincos as both
from mathlib.triton.fingerprint import fingerprint


@triton.jit
def by_alias(x_ptr, out_ptr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i)
    tl.store(out_ptr + i, ml.erfinv(x) + ml.rcbrt(x) + ml.sincos(x)[1])


@triton.jit
def by_name(x_ptr, out_ptr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i)
    tl.store(out_ptr + i, erfinv(x) + rcbrt(x) + both(x)[1])


@triton.jit
def helper(x):
    return libdevice.erfinv(x) + libdevice.rcbrt(x) + libdevice.sincos(x)[1]


@triton.jit
def as_libdevice(x_ptr, out_ptr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out_ptr + i, helper(tl.load(x_ptr + i)))


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 4)], key=[])
@triton.jit
def with_recipes(x_ptr, out_ptr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i)
    narrow = ml.tanh((x * 0 + 20).to(tl.bfloat16), max_ulp=1)
    narrow *= ml.exp2(x * 0, rtol=2**-24, atol=1e-30, range=(None, 0), portable=True)
    tl.store(out_ptr + i, ml.erfinv(x) + ml.pow(x, -1 / 3) * narrow + ml.cos(x) * ml.exp(0.0))


@triton.jit
def by_argument(x_ptr, out_ptr, function: tl.constexpr):
    i = tl.arange(0, 128)
    tl.store(out_ptr + i, function(tl.load(x_ptr + i)))


@pytest.mark.parametrize("symbol", [ml, erfinv], ids=["package", "function"])
def test_the_import_that_inductor_writes_finds_the_same_object(symbol):
    namespace = {}
    statement = f"from {symbol.__module__} import {symbol.__name__} as restored"
    exec(statement, namespace)
    assert symbol.__module__.startswith("triton") and namespace["restored"] is symbol
    assert fingerprint() in statement  # Inductor's own cache is keyed on this text


@pytest.mark.gpu
def test_a_function_can_be_an_argument_of_a_kernel():
    torch = pytest.importorskip("torch")
    x = torch.linspace(0.2, 0.9, 128, device="cuda")
    out = torch.empty_like(x)
    for ours, theirs in ((ml.erfinv, torch.erfinv), (ml.cos, torch.cos)):
        by_argument[(1,)](x, out, ours)
        torch.testing.assert_close(out, theirs(x))


@pytest.mark.gpu
def test_torch_compile(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))

    def function(x):
        outputs = [torch.empty_like(x) for _ in range(4)]
        by_alias[(1,)](x, outputs[0], BLOCK=128)
        by_name[(1,)](x, outputs[1], BLOCK=128)
        as_libdevice[(1,)](x, outputs[2], BLOCK=128)
        with_recipes[(1,)](x, outputs[3], BLOCK=128)
        return torch.log1p(torch.stack(outputs))

    x = torch.linspace(0.2, 0.9, 128, device="cuda")
    expected = torch.log1p(torch.erfinv(x) + x ** (-1 / 3) + torch.cos(x)).expand(4, -1)
    torch.testing.assert_close(function(x), expected)
    rebuilt = torch.compile(function, fullgraph=True, options={"compile_threads": 1})
    torch.testing.assert_close(rebuilt(x), expected)
