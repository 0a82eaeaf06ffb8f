"""A request, however a Triton or Numba kernel writes it, reaches selection as one value."""

import math
import os
import subprocess
import sys
import warnings

import numpy as np
import pytest
from numba import cuda
from numba.core.errors import TypingError
from numba.cuda.types import float32
from triton.compiler.errors import CompilationError
from triton_kernels.kernels import compiled, define, interpret

import mathlib.numba
import mathlib.triton
from mathlib.catalog import Signature
from mathlib.core.formats import F32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch.requests import selection
from mathlib.dispatch.requests.ranges import RangeWarning
from mathlib.numba import launch as numba_launch
from mathlib.triton import launch as triton_launch

SPELLINGS = {
    "rtol=2**-9, range=(None, 0)": Request(rtol=2**-9, range=(None, 0)),
    "rtol=2**-9, atol=1e-6, range=(-math.inf, math.pi)": Request(rtol=2**-9, atol=1e-6, range=(None, math.pi)),
    "max_ulp=1, portable=True, range=None": Request(max_ulp=1, portable=True),
    "atol=TOLERANCE, range=SOFTMAX, portable=False": Request(atol=1e-3, range=(None, 0)),
    "rtol=TOLERANCE, range=((-float('inf'), 2),)": Request(rtol=1e-3, range=(None, 2)),
}


@pytest.fixture
def asked(monkeypatch):
    seen, select = set(), selection.select
    monkeypatch.setattr(selection, "select", lambda *args: (seen.add(args[-1]), select(*args))[1])
    return seen


def triton_kernel(calls, jit="triton.jit", index="tl.arange(0, 4)"):
    return define(f"""
        import math
        TOLERANCE, SOFTMAX = tl.constexpr(1e-3), tl.constexpr((None, 0))

        @{jit}
        def kernel(p):
            x = {jit[0]}l.load(p + {index})
            {jit[0]}l.store(p + {index}, {calls})
    """)["kernel"]


EVERY_SPELLING = " + ".join(f"ml.exp2(x, {each})" for each in SPELLINGS)


@pytest.mark.parametrize("backend", ["cuda", "hip"])
def test_triton(asked, backend):
    compiled(triton_kernel(EVERY_SPELLING), backend)
    assert asked == set(SPELLINGS.values())


def test_gluon(asked):
    index = "gl.arange(0, 128, layout=gl.BlockedLayout([1], [32], [4], [0]))"
    compiled(triton_kernel(EVERY_SPELLING, "gluon.jit", index), "cuda")
    assert asked == set(SPELLINGS.values())


def test_numba(asked):
    scope = {"__name__": __name__, "ml": mathlib.numba, "math": math, "TOLERANCE": 1e-3, "SOFTMAX": (None, 0)}
    cuda.compile_ptx(eval(f"lambda x: {EVERY_SPELLING}", scope), (float32,), device=True, cc=(9, 0))
    assert asked == set(SPELLINGS.values())


def test_the_launchers(asked):
    request, signature = Request(rtol=2**-9, range=(None, (1, 2))), Signature((F32, F32), (F32,))
    triton_launch.compile_elementwise(mathlib.triton.fdiv, signature, Target("cuda", "90"), request=request)
    assert asked == {request}
    asked.clear()
    kernel = numba_launch.elementwise(mathlib.numba.fdiv, signature, request)
    cuda.compile_ptx(kernel, numba_launch.kernel_types(signature), cc=(9, 0))
    assert asked == {request}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ("rtol=1e-3, range=(x, 0)", "range must be (known at compile time|a constant)"),
        ("range=(None, 0)", "needs a tolerance"),
        ("rtol=1e-3, max_ulp=1", "not both"),
        ("rtol=1e-3, range=(1, 0)", "lower end first"),
        ("rtol=1e-3, portable=1", "True or False"),
        ("rtol=1e-9", "nearest request that can be met"),
    ],
)
def test_a_bad_request_is_refused(keywords, message):
    with pytest.raises(CompilationError, match=message):
        compiled(triton_kernel(f"ml.exp2(x, {keywords})"), "cuda")
    function = eval(f"lambda x: ml.exp2(x, {keywords})", {"__name__": __name__, "ml": mathlib.numba})
    with pytest.raises(TypingError, match=message):
        cuda.compile_ptx(function, (float32,), device=True, cc=(9, 0))


def test_the_interpreter_warns_outside_the_range_at_the_kernels_line():
    kernel = triton_kernel("ml.exp2(x, rtol=2**-9, range=(None, 0))")
    data = np.float32([-np.inf, np.nan, -1, 0])
    with warnings.catch_warnings(action="error", category=RangeWarning):
        interpret(kernel, data)
    np.testing.assert_array_equal(data, [0, np.nan, 0.5, 1])
    with pytest.warns(RangeWarning, match=r"exp2: x = 0\.5 is outside range=\(-inf, 0\)") as caught:
        interpret(kernel, data)
    assert caught[0].filename.startswith("<kernel")


def test_the_simulator_warns_outside_the_range():
    call = "ml.fdiv(np.float32(9), y, rtol=1e-3, range=(None, (1, 2)))"
    code = f"import numpy as np, mathlib.numba as ml\nfor y in 1, 3: print({call})"
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["9.0", "3.0"]
    assert done.stderr.count("RangeWarning") == 1
    assert "<string>:2: RangeWarning: fdiv: y = 3.0 is outside range=(1, 2)" in done.stderr
