"""The values of the online softmax step, in Triton's interpreter."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import logsumexp

pytest.importorskip("torch")
pytest.importorskip("triton", "3.9")  # in 3.6, the interpreter's minimum keeps a NaN that a GPU's drops

# In a process of its own, since Triton chooses the interpreter when it is imported.
PROGRAM = """
import numpy as np, torch, triton, triton.language as tl
from mathlib.torch.softmax import accumulate

@triton.jit
def kernel(rows, maxima, sums, LANES: tl.constexpr, RUN: tl.constexpr):
    row, lane = tl.program_id(0), tl.arange(0, LANES)[None, :]
    greatest, total = tl.full([1, LANES], float("-inf"), tl.float32), tl.zeros([1, LANES], tl.float32)
    for offset in tl.static_range(0, 128, 32):
        x = tl.load(rows + row * 128 + offset + tl.arange(0, 32)[None, :])
        greatest, total = accumulate(greatest, total, x, False, RUN)
    tl.store(maxima + row * LANES + lane, greatest)
    tl.store(sums + row * LANES + lane, total)

rows, states = torch.from_numpy(np.load("rows.npy")), {}
for lanes, run in (32, 1), (4, 1), (4, 4):
    state = torch.empty(2, len(rows), lanes)
    kernel[(len(rows),)](rows, *state, lanes, run)
    states[f"{lanes} sums, runs of {run}"] = state.numpy()
np.savez("states.npz", **states)
"""


def test_single_elements_and_groups_give_the_logsumexp(tmp_path):
    rows = np.random.default_rng(0).normal(0, 3, (9, 128)).astype(np.float32)
    rows[1], rows[2], rows[3] = np.sort(rows[1]), -np.inf, np.finfo(np.float32).min
    rows[4, :70], rows[5, 1:], rows[6, 7], rows[7, -1] = -np.inf, -np.inf, np.nan, np.nan
    np.save(tmp_path / "rows.npy", rows)
    (tmp_path / "run.py").write_text(PROGRAM)
    environment = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    subprocess.run([sys.executable, "run.py"], cwd=tmp_path, env=environment, check=True)

    states = np.load(tmp_path / "states.npz")
    assert len(states) == 3
    for name, (maxima, sums) in states.items():
        np.testing.assert_array_equal(maxima.max(1), rows.max(1), name)
        with np.errstate(divide="ignore"):
            found = logsumexp(maxima + np.log(sums, dtype=np.float64), 1)
        np.testing.assert_allclose(found, logsumexp(rows.astype(np.float64), 1), rtol=0, atol=1e-6, err_msg=name)
