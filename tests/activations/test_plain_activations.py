"""The plain recipes of the activations family where they are hardest, and the claims that they are held to."""

import numpy as np
import pytest
from overloads.cases import problems

import mathlib
from mathlib.catalog import FAMILIES, FUNCTIONS
from mathlib.core.errors import UnsupportedError
from mathlib.core.floats import from_ordinals, to_ordinals
from mathlib.core.formats import F32, F64
from mathlib.dispatch import bind, claims
from mathlib.hip.emulator import Emulation

NAMES = [function.name for function in FAMILIES["activations"]]
UNARY = [name for name in NAMES if len(FUNCTIONS[name].params) == 1]
ZEROS = [-1.278464542761074, -0.7517915246935645, -0.7524614220710163, -1.1924312145154952, 1.4616321449683622, 0.5]
SEAMS = [-0.6534645, -1.9034645, -0.3774614, -1.1274614, -0.5674312, -1.8174312, 1, 2, 0.375, 10]
TAILS = {F32: [(10, 11.2), (13, 15.1), (43, 54), (86, 117)], F64: [(21, 21.8), (37, 39.1), (353, 374), (707, 761)]}


def hard_inputs(fmt):
    """Beside the zeros and the seams between formulas, and through the subnormals to where each tail ends."""
    steps = np.array([-(1 << 12), -1, 0, 1, 1 << 12])
    marks = from_ordinals(np.add.outer(to_ordinals(np.array(ZEROS + SEAMS, fmt.numpy), fmt), steps).ravel(), fmt)
    tails = np.concatenate([np.linspace(*ends, 12) for ends in TAILS[fmt]])
    tiny = fmt.min_subnormal * np.array([1, 3, 2.0 ** (fmt.precision - 3) + 1, 2.0**fmt.precision + 2])
    sizes = np.concatenate([tails, tiny, [fmt.max, np.inf, 0]]).astype(fmt.numpy)
    return np.concatenate([marks, sizes, -sizes])


def signature_in(name, fmt):
    return next(signature for signature in FUNCTIONS[name].signatures if signature.dtype == fmt)


@pytest.mark.parametrize("fmt", [F32, F64], ids=str)
@pytest.mark.parametrize("name", UNARY)
def test_zeros_seams_and_tails(name, fmt):
    x = hard_inputs(fmt)
    results = Emulation(bind(name, (fmt,), "hip").program).on_host()(x)
    assert problems(FUNCTIONS[name], signature_in(name, fmt), "hip", (x,), results) == []


@pytest.mark.parametrize("name", ["silu", "gelu", "gelu_tanh", "mish", "silu_grad", "gelu_grad", "gelu_tanh_grad"])
def test_flushing_spares_every_normal_result_in_the_tail(name):
    x = -np.concatenate([np.linspace(9.9, 13.5, 200), np.linspace(86, 93, 200)]).astype(np.float32)
    kept, flushed = (Emulation(bind(name, (F32,), "hip").program, ftz=ftz).on_host()(x)[0] for ftz in (False, True))
    normal = np.abs(kept) >= F32.min_normal
    assert 0 < normal.sum() < x.size and np.array_equal(kept[normal], flushed[normal])


@pytest.mark.parametrize("backend", ["cuda", "hip"])
@pytest.mark.parametrize("name", NAMES)
def test_float32_code_has_a_claim_and_no_float64(name, backend):
    signature = signature_in(name, F32)
    assert {claim.bound for claim in claims(name, signature, backend)} == {16 if name == "softcap" else 4}
    assert F64 not in {var.dtype for step in bind(name, signature.args, backend).program.walk() for var in step.results}


def test_a_claim_with_an_absolute_bound_is_met_beside_a_zero_of_digamma():
    m = mathlib.measure("digamma", target="gfx942", emulate=True, range=(-7.7, -7.68))
    assert m.max_ulp > 1000 and m.verdict == "within"


def test_torch_can_be_measured_in_our_place():
    pytest.importorskip("torch")
    options = {"via": "torch", "target": "cpu", "dtype": "bfloat16", "range": (-12, 12)}
    tail, derivative = mathlib.measure("gelu", **options), mathlib.measure("sigmoid_grad", **options)
    assert tail.max_ulp > 200 and tail.setup.implementation == "torch.nn.functional.gelu"
    assert derivative.max_ulp > 200 and derivative.setup.implementation == "autograd of torch.sigmoid"
    with pytest.raises(UnsupportedError, match="torch has no cospi"):
        mathlib.measure("cospi", **options)
