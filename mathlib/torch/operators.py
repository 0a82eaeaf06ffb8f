"""Single operators, replaced in the graph that holds both the forward and the backward pass.

There we can see what becomes of each result, and a value that the backward pass recomputes gets the same code twice.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import Graph, Node

from mathlib.torch import internals
from mathlib.torch.call import call
from mathlib.torch.policy import Policy, target_of

aten = torch.ops.aten


def _overloads(names: str) -> set[Any]:
    packets = [getattr(aten, name) for name in names.split()]
    return {getattr(packet, overload) for packet in packets for overload in packet.overloads()}


# Inductor's sigmoid is two hardware instructions already.
_NAMES = ("exp", "expm1", "log", "log2", "log1p", "tanh", "erf", "erfc", "erfinv", "sin", "cos")
_FUNCTIONS = {getattr(aten, name).default: name for name in _NAMES}
_CAST = torch.ops.prims.convert_element_type.default
_COPIES = _overloads("alias detach clone view reshape expand permute squeeze unsqueeze slice select") | {_CAST}
_PRODUCTS = _overloads("mul div neg abs pow reciprocal where")
_SUMS = _overloads("add sub rsub")
_CONSTANTS = _overloads("full full_like scalar_tensor")
_SINGULAR_AT_ONE = _overloads("log log2 log10 log1p acos asin acosh atanh erfinv")


def rewrite(graph: Graph, policy: Policy) -> None:
    for node in list(graph.nodes):
        if node.target is torch.ops.higher_order.flex_attention:
            _rewrite_attention(node, policy)
        elif node.target in _FUNCTIONS and _is_gpu_array(node):
            if node.target is aten.exp.default and _is_summed_below_its_maximum(node):
                _rewrite_softmax(node, policy)
            else:
                _rewrite_operator(node, policy)


def _is_gpu_array(node: Node) -> bool:
    """Scalars are left out for the reason that `decompositions` gives."""
    value, argument = node.meta.get("val"), node.all_input_nodes[0].meta.get("val")
    if not isinstance(value, torch.Tensor) or not isinstance(argument, torch.Tensor):
        return False
    return value.dim() > 0 and value.dtype == argument.dtype and target_of(value.device) is not None


def _rewrite_operator(node: Node, policy: Policy) -> None:
    value, function = node.meta["val"], _FUNCTIONS[node.target]
    name, rtol = function, policy.rtol(value.dtype)
    # A log of a sum is taken once a row, and a log-softmax's is exponentiated again.
    if not rtol or (function == "log" and _source(node.args[0]).target is aten.sum.dim_IntList):
        return
    if _may_cancel(node):
        policy.note(name, value.dtype, "left alone, because what follows it may cancel")
        return
    if function == "tanh" and (cap := _cap(node)) > 1:
        name, rtol = f"softcap at {cap:g}", policy.capping_rtol(value.dtype, cap)
    if policy.is_worth_it(name, value, function, rtol, [function]):
        _make_call(node, rtol)


def _make_call(node: Node, rtol: float) -> None:
    with node.graph.inserting_after(node):
        replacement = node.graph.call_function(call, (node.args[0], _FUNCTIONS[node.target], rtol))
    replacement.meta.update(node.meta)
    node.replace_all_uses_with(replacement)
    node.graph.erase_node(node)


def _factor(node: Node) -> float | None:
    """The magnitude of the constant by which the node multiplies its argument, if that is what it does."""
    if node.target in (aten.mul.Tensor, aten.mul.Scalar) and isinstance(node.args[1], int | float):
        return abs(node.args[1])
    if node.target in (aten.div.Tensor, aten.div.Scalar) and isinstance(node.args[1], int | float) and node.args[1]:
        return 1 / abs(node.args[1])
    return None


def _cap(node: Node) -> float:
    """The greatest constant by which a value is scaled. Inductor moves a softmax's scale to after its subtraction."""
    caps = [1.0]
    for user in node.users:
        factor = 1.0 if user.target in _COPIES or user.target is aten.sub.Tensor else _factor(user)
        caps += [factor * _cap(user)] if factor else []
    return max(caps)


def _is_part_of(node: Node, decomposed: Any) -> bool:
    return str(node.meta.get("original_aten")) == str(decomposed)  # torch records a copy of the operator


def _source(value: Any) -> Any:
    """What a value is a copy of, perhaps negated."""
    is_copy = isinstance(value, Node) and (value.target in _COPIES or value.target is aten.neg.default)
    return _source(value.args[0]) if is_copy else value


def _may_cancel(node: Node) -> bool:
    """Whether the result goes into something like 1 - cos(x), y - y cos(x), x - sin(x) or acos(cos(x)).

    Where a function is close to 1 or to x, rounding costs it little, so our error is not lost in that of rounding.
    The 1 - y^2 in tanh's gradient is let through: it loses only gradients that are nearly 0.
    """
    multiples, pending = {node}, [node]
    while pending:
        found = {user for user in pending.pop().users if user.target in _COPIES or user.target in _PRODUCTS}
        pending += found - multiples
        multiples |= found
    related = {_source(operand) for each in multiples for operand in each.all_input_nodes} - multiples
    for user in {user for each in multiples for user in each.users}:
        if user.target in _SINGULAR_AT_ONE:
            return True
        if user.target in _SUMS and not _is_part_of(user, aten.tanh_backward.default):
            terms = map(_source, user.args[:2])
            if any(not isinstance(term, Node) or term.target in _CONSTANTS or term in related for term in terms):
                return True
    return False


def _is_summed_below_its_maximum(node: Node) -> bool:
    """Whether this is the exp of a softmax. Inductor must find it as it is, to take maximum and sum in one pass."""
    (difference,) = node.all_input_nodes
    is_shifted = difference.target is aten.sub.Tensor and getattr(difference.args[1], "target", 0) is aten.amax.default
    return is_shifted and any(user.target is aten.sum.dim_IntList for user in node.users)


def _rewrite_softmax(node: Node, policy: Policy) -> None:
    """A long row is exponentiated twice: for the sum, in `softmax.py`, and here for the result."""
    quotients = [user for user in node.users if user.target is aten.div.Tensor and user.args[0] is node]
    if len(quotients) != 1 or not _is_part_of(quotients[0], aten._softmax.default) or _may_cancel(quotients[0]):
        return
    (quotient,), value = quotients, node.meta["val"]
    (dim, *_) = next(user for user in node.users if user.target is aten.sum.dim_IntList).args[1]
    if not quotient.users or not internals.is_long_row(value.shape[dim]):
        return
    results = [(user if user.target is _CAST else quotient).meta.get("val", value) for user in quotient.users]
    result = min(results, key=lambda each: policy.rtol(each.dtype))
    rtol = policy.rtol(result.dtype) if value.dtype == torch.float32 else 0.0
    if policy.is_worth_it("softmax", result, "exp", rtol, ["exp"]):
        with node.graph.inserting_after(node):
            numerator = node.graph.node_copy(node)
        quotient.replace_input_with(node, numerator)
        _make_call(numerator, rtol)


def _rewrite_attention(forward: Node, policy: Policy) -> None:
    """A score is a float32 that is about to be exponentiated, so only an absolute bound will do. tanh has one."""
    query, score_mod = forward.args[0].meta["val"], _subgraph(forward, 3)
    nodes = score_mod.find_nodes(op="call_function", target=aten.tanh.default)
    if not nodes or forward.args[6].get("BACKEND") == "FLASH":  # which is not written in Triton
        return
    if any(node.args[0].meta["val"].dtype not in (torch.bfloat16, torch.float16, torch.float32) for node in nodes):
        return
    statistics = [user for user in forward.users if user.target is operator.getitem and user.args[1] != 0]
    readers = {reader for each in statistics for reader in _readers(each)}
    backwards = [each for each in readers if each.target is torch.ops.higher_order.flex_attention_backward]
    # The logsumexp is a float32 result.
    dtype = query.dtype if len(backwards) == len(readers) else torch.float32
    slopes = _slopes(score_mod)
    cap = sum(slopes[node] for node in nodes)
    rtol = policy.capping_rtol(dtype, cap) if policy.rtol(query.dtype) else 0.0
    if policy.is_worth_it(f"softcap at {cap:g} in flex attention", query, "tanh", rtol, ["tanh"]):
        for graph in (score_mod, *(_subgraph(each, position) for each in backwards for position in (7, 8))):
            for node in graph.find_nodes(op="call_function", target=aten.tanh.default):
                _make_call(node, rtol)
            graph.owning_module.recompile()
    elif policy.rtol(query.dtype) and not rtol:
        reason = "the logsumexp is used" if math.isfinite(cap) else "its effect on the score has no known bound"
        policy.note("tanh in flex attention", query.dtype, f"left alone, because {reason}")


def _subgraph(node: Node, position: int) -> Graph:
    return operator.attrgetter(node.args[position].target)(node.graph.owning_module).graph


def _readers(node: Node) -> Iterator[Node]:
    for user in node.users:
        yield from _readers(user) if user.target in _COPIES else [user]


def _slopes(score_mod: Graph) -> dict[Node, float]:
    """For each node, a bound on the change in the final score for a unit change in its value."""
    slopes: dict[Node, float] = {}
    for node in reversed(score_mod.nodes):
        slopes[node] = 1.0 if node.op == "output" else 0.0
        for user in node.users:
            adds = user.target in _SUMS and len(user.args) == 2 and not user.kwargs
            passes_on = adds or user.op == "output" or user.target in _COPIES or user.target is aten.where.self
            slope = max(user.args.count(node), 1) if passes_on else (_factor(user) or math.inf)
            slopes[node] += slope * slopes[user] if slopes[user] else 0.0
    return slopes
