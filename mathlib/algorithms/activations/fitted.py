"""The variants of the activations and their derivatives that the fitter writes."""

from collections.abc import Iterator

from mathlib.algorithms.primitives.fitted import Rung
from mathlib.catalog.activations import ACTIVATIONS, DERIVATIVES
from mathlib.core.formats import F32, SIXTEEN_BIT
from mathlib.core.request import Request

FUNCTIONS = [function.name for function in ACTIVATIONS + DERIVATIVES]

TAIL = 2.0**-110
"""The `atol` of a rung that keeps the tail. A result of 2^-100 then still has the bits of a bfloat16."""

_ATOLS = {5: (None, 4.8e-4), 9: (TAIL, 2**-20, 2**-10), 12: (None, 2**-26, 2**-20)}
"""By good bits. 4.8e-4 and 2^-26 are lost in the underflow of float8 (e4m3) and of float16."""

_BETWEEN = {7: ("softplus", "logsigmoid"), 11: ("sigmoid", "silu", "gelu_tanh", "sigmoid_grad", "tanh_grad")}
"""By good bits: the functions whose other rungs would leave a gap of over four bits there."""

_BEATEN = {
    (5, 4.8e-4): ("mish_grad",),
    (9, TAIL): ("mish_grad",),
    (9, 2**-20): ("mish_grad",),
    (12, None): ("mish", "silu_grad", "gelu_tanh_grad", "mish_grad"),
    (12, 2**-26): ("mish", "silu_grad", "mish_grad"),
    (12, 2**-20): ("mish", "mish_grad"),
}
"""By good bits and `atol`: the functions whose 16-bit formula in float32/ costs less than the fitter's code."""

_RARE_PEAKS = ("silu", "gelu", "gelu_tanh", "silu_grad", "gelu_grad", "gelu_tanh_grad")
"""Fitted to 4 ULP on samples, these exceed it on a few other inputs."""


def _rungs(name: str) -> Iterator[Rung]:
    for bits, atols in _ATOLS.items():
        yield from (
            Rung(name, F32, Request(rtol=2**-bits, atol=atol), "sm_90")
            for atol in atols
            if name not in _BEATEN.get((bits, atol), ())
        )
    yield from (Rung(name, F32, Request(rtol=2**-bits), "sm_90") for bits, names in _BETWEEN.items() if name in names)
    if name == "gelu":  # Elsewhere the formula in float32/ is as cheap.
        yield Rung(name, F32, Request(rtol=2**-15, atol=TAIL), "sm_90", asked=Request(rtol=2**-16, atol=TAIL))
    for fmt in SIXTEEN_BIT:
        yield Rung(name, fmt, Request(max_ulp=1), "sm_90")
        yield Rung(name, fmt, Request(max_ulp=0.5))
    yield Rung(name, F32, Request(max_ulp=4), asked=Request(max_ulp=3.25) if name in _RARE_PEAKS else None)
    yield Rung(name, F32, Request(max_ulp=4, atol=2**-24))


FITTED = [rung for name in FUNCTIONS for rung in _rungs(name)]
