import subprocess
import sys

import numpy as np
import pytest

from mathlib.core.errors import UnsupportedError
from mathlib.core.floats import round_to, to_float64
from mathlib.core.formats import BF16, F16, F32, I32, U32
from mathlib.ir import trace
from mathlib.ir.jit import as_ptx, on_host


@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
def test_sixteen_bit_conversions_are_exact_at_every_value_and_midpoint(fmt):
    every = np.arange(1 << 16, dtype=np.uint16).view(fmt.numpy)
    (wide,) = on_host(trace(lambda ops, x: x.to(F32), [fmt]))(every)
    np.testing.assert_array_equal(wide, to_float64(every))
    ordered = np.unique(wide[np.isfinite(wide)]).astype(np.float64)
    middles = np.float32(np.append(ordered[:-1] + ordered[1:], ordered[-1] * 3 - ordered[-2]) / 2)
    x = np.concatenate([wide[~np.isnan(wide)], middles, np.nextafter(middles, np.inf), np.nextafter(middles, -np.inf)])
    (narrow,) = on_host(trace(lambda ops, x: x.to(fmt), [F32]))(x)
    np.testing.assert_array_equal(narrow.view(np.uint16), round_to(x.astype(np.float64), fmt).view(np.uint16))


def test_every_nan_comes_out_the_same():
    x = np.uint32([0xFFC00001, 0x7F800001, 0x7F800000]).view(np.float32)
    results = on_host(trace(lambda ops, x: (x - x, (x - x).to(F16), (x - x).to(BF16)), [F32]))(x)
    assert [set(each.view(f"u{each.itemsize}").tolist()) for each in results] == [{0x7FC00000}, {0x7E00}, {0x7FC0}]


def test_conversions_to_integers_saturate():
    signed, unsigned = on_host(trace(lambda ops, x: (x.to(I32), x.to(U32)), [F32]))(
        np.float32([-1e20, -2.5, np.nan, 1e20])
    )
    assert signed.tolist() == [I32.min, -2, 0, I32.max]
    assert unsigned.tolist() == [0, 0, 0, U32.max]


def test_a_product_is_not_fused_into_a_sum():
    program, x = trace(lambda ops, x: x * x - 1, [F32]), np.float32([1 + 2**-12])
    assert on_host(program)(x)[0] == 2**-11
    ptx = as_ptx(program, "90").decode()
    assert ".entry apply(" in ptx
    assert "mul.rn.f32" in ptx
    assert "fma" not in ptx


def test_a_vendors_function_is_refused():
    with pytest.raises(UnsupportedError, match="__nv_expf"):
        on_host(trace(lambda ops, x: ops.extern("__nv_expf", [x], F32), [F32]))


def test_importing_ir_does_not_load_llvm():
    subprocess.run([sys.executable, "-c", "import sys, mathlib.ir; assert 'llvmlite' not in sys.modules"], check=True)
