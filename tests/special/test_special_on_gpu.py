"""The hard cases of the statistical functions in a Triton kernel, whose compiler fuses products into sums."""

import numpy as np
import pytest
from overloads import cases
from triton_kernels.kernels import Batch, call_of

from mathlib.catalog import FUNCTIONS
from mathlib.core.formats import FORMATS
from mathlib.triton import launch
from tools.special_samples import NAMES, overload, samples

COUNT = 512


def arguments(name, fmt):
    """Half are aimed at the hard places, and half are edge cases and random."""
    anywhere = cases.inputs(FUNCTIONS[name], overload(name, fmt), COUNT)
    if fmt.bits == 16:
        return anywhere
    kinds = samples(name, fmt, COUNT).values()
    aimed = [np.stack(columns, axis=1).ravel() for columns in zip(*kinds, strict=True)]
    return [np.concatenate([first[: COUNT // 2], second[::2]]) for first, second in zip(aimed, anywhere, strict=True)]


@pytest.mark.gpu
@pytest.mark.parametrize("name", NAMES)
def test_in_every_format(name):
    function, backend, found = FUNCTIONS[name], launch.current_target().backend, []
    inputs = [arguments(name, fmt) for fmt in FORMATS]
    outputs = Batch([call_of(function, overload(name, fmt)) for fmt in FORMATS]).on_gpu(inputs)
    for fmt, args, (got,) in zip(FORMATS, inputs, outputs, strict=True):
        found += cases.problems(function, overload(name, fmt), backend, args, got.view(fmt.numpy), via="triton")
    assert not found, "\n".join(found)
