"""`stored_as` and `softcap` as a GPU runs them."""

import pytest
import triton
import triton.language as tl
from codes.thorough import by_default

import mathlib
import mathlib.triton as ml
from mathlib.catalog.activations import ACTIVATIONS, DERIVATIVES

pytestmark = pytest.mark.gpu

FORMATS = ["float32", "bfloat16", "float16", "float8_e4m3fn", "float8_e5m2", "float6_e2m3fn", "float4_e2m1fn"]


@pytest.mark.parametrize("name", by_default(["gelu"], [function.name for function in ACTIVATIONS + DERIVATIVES]))
def test_every_float32_after_rounding_to_each_format(name):
    for fmt in FORMATS:
        found = mathlib.measure(name, dtype="float32", ftz=True, request={"stored_as": fmt}, exhaustive=True)
        assert (fmt, found.passes_gate, found.inputs) == (fmt, True, 1 << 32)


@pytest.mark.parametrize("via", ["cpp", "triton", "numba"])
@pytest.mark.parametrize(("dtype", "fmt"), [("bfloat16", "bfloat16"), ("float16", "e4m3"), ("bfloat16", "float64")])
def test_every_16_bit_input_in_each_language(via, dtype, fmt):
    if via == "numba":
        pytest.importorskip("numba.cuda")
    for name in ("silu", "log"):
        assert mathlib.measure(name, dtype=dtype, via=via, ftz=True, request={"stored_as": fmt}).passes_gate


@pytest.mark.parametrize("cap", by_default([50], [1, 30, 50, 170, 2000]))
def test_softcap_on_every_score(cap):
    found = mathlib.measure("softcap", ftz=True, request={"atol": 2**-9, "range": (None, (cap, cap))}, exhaustive=True)
    assert found.passes_gate and found.gate_error > 0


@pytest.mark.parametrize("asked", ["stored_as=bfloat16", "rtol=2**-15", "rtol=2**-19,portable", "max_ulp=0.501"])
def test_softcap_at_any_cap(asked):
    assert mathlib.measure("softcap", via="triton", ftz=True, request=asked, budget=1 << 26).passes_gate


@triton.jit
def capped_gelu(x_ptr, out_ptr, cap):
    i = tl.arange(0, 128)
    s = ml.softcap(tl.load(x_ptr + i).to(tl.float32), cap.to(tl.float32), atol=2**-9, range=(None, (1, 100)))
    tl.store(out_ptr + i, ml.gelu(s, stored_as=out_ptr.dtype.element_ty))


def test_torch_compile(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))

    def function(x):
        out = torch.empty_like(x)
        capped_gelu[(1,)](x, out, 5.0)
        return out

    x = torch.linspace(-2, 9, 128, device="cuda").bfloat16()
    torch.testing.assert_close(function(x), torch.nn.functional.gelu(5 * torch.tanh(x.double() / 5)).bfloat16())
    assert torch.equal(torch.compile(function, fullgraph=True, options={"compile_threads": 1})(x), function(x))
