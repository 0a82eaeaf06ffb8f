"""Keeps a fixed kernel as quick as it was. Plain activations are built for accuracy, and cost more than a formula."""

from __future__ import annotations

import functools

from mathlib import dispatch
from mathlib.auditing.judging.floating import QUICK, name_of
from mathlib.auditing.judging.naming import Identity
from mathlib.core.errors import MathlibError
from mathlib.core.formats import F32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.formula import Call, Node
from mathlib.formula.definitions import ARITIES
from mathlib.formula.tree import walk

_RTOL_EXPONENTS = (-18, -12)
_TARGET = Target("cuda", "90")
_HIDDEN_BY_MEMORY = 25
"""The operations for which a kernel that streams bfloat16 has time. On an H200, 22.5 cost 4% and 26 cost 10%."""
_MADE_OF = {"div": ("rsqrt",), "sigmoid_by_exp": ("exp", "rsqrt"), "pow": ()}
"""A division takes one special-function instruction, as rsqrt does. A power is mostly a square."""


def request_for(old: Node, identity: Identity) -> str:
    """The tightest request that does not slow a streaming kernel, as a last argument. Mostly, none is needed.

    A vendor's own function stays plain, so that it gives the bits that other kernels give.
    """
    if dispatch.bind(identity.function, [F32] * ARITIES[identity.function], _TARGET.backend).kind == "native":
        return ""
    names = [name_of(node) for node in walk(old) if isinstance(node, Call)]
    old_cost = sum(1 if name in QUICK else sum(map(_cost, _MADE_OF.get(name, [name]))) for name in names)
    costs = {"": _cost(identity.function)}
    costs |= {f", rtol=2**{exponent}": _cost(identity.function, 2.0**exponent) for exponent in _RTOL_EXPONENTS}
    return min(costs, key=lambda request: max(costs[request], old_cost, _HIDDEN_BY_MEMORY))


@functools.cache
def _cost(name: str, rtol: float | None = None) -> float:
    """Infinite if no implementation meets the request."""
    types = [F32] * ARITIES[name]
    try:
        binding = (
            dispatch.select(name, types, _TARGET, Request(rtol=rtol)) if rtol else dispatch.bind(name, types, "cuda")
        )
    except MathlibError:
        return float("inf")
    return dispatch.BACKENDS["cuda"].architecture(_TARGET.arch).costs.of(binding.program)
