"""Short runs of `python -m tools.same_bits`, and the same comparison for Numba."""

from dataclasses import replace

import numpy as np
import pytest
from overloads.cases import inputs

from mathlib.accuracy.candidates.kinds import through_device
from mathlib.accuracy.gpu import find_gpu
from mathlib.catalog import lookup
from mathlib.core.floats import same_bits
from mathlib.core.formats import F64
from mathlib.dispatch import bind
from mathlib.hip.emulator import Emulation
from mathlib.languages import LANGUAGES
from tools import same_bits as tool

pytestmark = pytest.mark.gpu
NAMES = ("exp", "exp2", "expm1", "log", "log2", "log1p", "sin", "cos", "tanh", "pow")


@pytest.mark.parametrize("name", NAMES)
def test_every_language_gives_the_bits_of_emulated_amd(name):
    gpu, function = find_gpu(), lookup(name)
    calls = list(tool.portable_calls(gpu.target, [name], F64))
    assert len(calls) == 1 + (name == "pow")
    for call in calls:
        assert tool.compare(call, gpu, limit=1 << 24) == (1 << 24, None)
        args = inputs(function, call.signature, 1 << 16)
        in_numba = LANGUAGES["numba"].launcher().library(function, call.signature, ftz=None, request=call.request)
        on_cpu = Emulation(call.on_amd.program).on_host()
        assert same_bits(through_device(in_numba, call.signature, gpu)(*args)[0], on_cpu(*args)[0]).all()


def test_a_difference_is_noticed(monkeypatch):
    (call,) = tool.portable_calls(find_gpu().target, ["exp"], F64)
    emulated, header = tool._candidates(call)
    ocml = replace(emulated, program=bind("exp", (F64,), "hip").program)
    monkeypatch.setattr(tool, "_candidates", lambda _: (ocml, header))
    assert "Triton gives" in tool.compare(call, find_gpu(), limit=1 << 16)[1]
    assert "NVRTC gives" in tool.compare(replace(call, request=None), find_gpu(), limit=1 << 16)[1]


def test_the_inputs_hold_every_edge_case_and_every_binade():
    ((bits,),) = tool.input_batches(find_gpu(), [F64], 1 << 20)
    assert np.isin(tool.edge_cases(F64), bits.get()).all()
    assert np.unique(bits.get() >> np.uint64(52)).size == 4096
    assert np.unique(bits.get()).size > 0.6 * bits.size
