"""The variants of the activations and their derivatives, which the fitter writes."""

from collections.abc import Iterator

from mathlib.algorithms.primitives.fitted import Rung
from mathlib.catalog.activations import ACTIVATIONS, DERIVATIVES
from mathlib.core.formats import F32, SIXTEEN_BIT
from mathlib.core.request import Request

FUNCTIONS = [function.name for function in ACTIVATIONS + DERIVATIVES]

_RARE_PEAKS = ("silu", "gelu", "gelu_tanh", "silu_grad", "gelu_grad", "gelu_tanh_grad")
"""Fitted to 4 ULP on samples, these exceed it on a few other inputs."""


def _rungs(name: str) -> Iterator[Rung]:
    for bits, atol in ((12, None), (12, 2**-20), (9, None), (9, 2**-10), (9, 2**-20)):
        yield Rung(name, F32, Request(rtol=2**-bits, atol=atol), "sm_90")
    for fmt in SIXTEEN_BIT:
        yield Rung(name, fmt, Request(max_ulp=1), "sm_90")
        yield Rung(name, fmt, Request(max_ulp=0.5))
    yield Rung(name, F32, Request(max_ulp=4), asked=Request(max_ulp=3.25) if name in _RARE_PEAKS else None)
    yield Rung(name, F32, Request(max_ulp=4, atol=2**-24))


FITTED = [rung for name in FUNCTIONS for rung in _rungs(name)]
