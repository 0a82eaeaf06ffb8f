import numpy as np
import pytest
from double_double.arguments import arguments
from double_double.screens import CASES, RECORD, faults, kernels

from mathlib.cuda import nvrtc

pytestmark = pytest.mark.gpu


def run_on_gpu(case, rows):
    import cupy

    module = cupy.cuda.function.Module()
    module.load(nvrtc.build(kernels([case]), cupy.cuda.Device().compute_capability))
    out = cupy.zeros(len(rows) * RECORD.itemsize, np.uint8)
    module.get_function("run0")((-(-len(rows) // 128),), (128,), (cupy.asarray(rows), out, np.int64(len(rows))))
    return out.get().view(RECORD)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_device_is_within_a_thousandth_of_an_ulp_and_its_own_bound(case):
    rows = arguments(case, 40, seed=1)
    assert faults(case, rows, run_on_gpu(case, rows)) == []
