"""What depends on how the process starts: Numba's simulator, NumPy 2.5, and a missing numba-cuda."""

import os
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "numba_sampling.py"

CHECKS = f"""
import runpy
import numpy as np
import mathlib.numba as ml

runpy.run_path({str(EXAMPLE)!r}, run_name="__main__")
for got, expected in [
    (ml.pow(np.float32(3), 2.0), np.float32(9)),
    (ml.sqrt(np.int32(2)), np.float64(2**0.5)),
    (ml.ldexp(np.float16(1), np.int64(1 << 32)), np.float16("inf")),
    (ml.clz(np.int64(1)), np.int32(63)),
    (ml.tanh(np.float32(20), max_ulp=1), np.float32(1)),
    (ml.frexp(np.float32(12)), (np.float32(0.75), np.int32(4))),
]:
    assert repr(got) == repr(expected), (got, expected)
"""


def python(code, **environment):
    return subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)


def test_the_simulator_gives_the_references_values():
    done = python(CHECKS, NUMBA_ENABLE_CUDASIM="1")
    assert (done.returncode, done.stdout) == (0, "the 99th percentile is 2.3263\n"), done.stderr


def test_it_works_with_a_numpy_that_has_no_row_stack():
    done = python(
        "import numba, numpy; vars(numpy).pop('row_stack', None); numpy.__all__ = [*{*numpy.__all__} - {'row_stack'}];"
        "from numba import cuda; import mathlib.numba as ml;"
        "print(cuda.compile_ptx(lambda x: ml.erf(x), (numba.float32,), device=True, cc=(9, 0))[1]);"
        "print(hasattr(numpy, 'row_stack'))"
    )
    assert done.stdout.split() == ["float32", "False"], done.stderr


def test_without_numba_cuda_the_error_names_the_extra():
    guarded = "try: import mathlib.numba\nexcept ImportError as error: print(error)"
    done = python(f"import sys; sys.modules.update(numba_cuda=None, numba_cuda_mlir=None)\n{guarded}")
    assert done.stdout.startswith("mathlib.numba needs numba-cuda"), done.stderr
    assert 'pip install ".[numba]"' in done.stdout
