"""Finds 0.5 x (1 + tanh(sqrt(2/pi) (x + 0.044715 x^3))) in a graph from Dynamo, however it is grouped.

It becomes torch's own operator, before autograd, so that its backward pass is one function too.
"""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

import torch
from torch.fx import GraphModule, Node

from mathlib.torch.decompositions import GELU_TANH
from mathlib.torch.policy import Policy

Polynomial = dict[tuple[int, int], float]
"""The coefficient of each product of a power of x and a power of the tanh."""

_INNER: Polynomial = {(1, 0): math.sqrt(2 / math.pi), (3, 0): math.sqrt(2 / math.pi) * 0.044715}
_OUTER: Polynomial = {(1, 0): 0.5, (1, 1): 0.5}
_LONGEST = 16
"""Nodes from the first of the expression to its tanh, or from there to its last."""

_STEPS: dict[Any, str] = {operator.truediv: "div", operator.add: "add", operator.mul: "mul", operator.pow: "pow"}
_STEPS |= {key: name for name in ("add", "mul", "div", "pow", "square", "tanh") for key in (name, getattr(torch, name))}
_STEPS[torch.nn.functional.tanh] = "tanh"


def rewrite(module: GraphModule, policy: Policy) -> None:
    for each in module.modules():
        if isinstance(each, GraphModule):
            for node in list(each.graph.nodes):
                if _step(node) == "tanh" and _replace(node, policy):
                    each.recompile()


def _step(node: Node) -> str | None:
    return _STEPS.get(node.target) if node.op in ("call_function", "call_method") and not node.kwargs else None


def _run(node: Node, direction: str) -> Iterator[Node]:
    """The plain arithmetic next to a node. Anything else could change a tensor in place, or turn gradients off."""
    for _ in range(_LONGEST):
        node = getattr(node, direction)
        if _step(node) is None:
            return
        yield node


def _replace(tanh: Node, policy: Policy) -> bool:
    like, after = tanh.meta.get("example_value"), list(_run(tanh, "next"))
    if not isinstance(like, torch.Tensor) or like.dim() == 0:
        return False
    before = list(_run(tanh, "prev"))[::-1]
    for x in dict.fromkeys(argument for node in before for argument in node.all_input_nodes):
        if getattr(x.meta.get("example_value"), "dtype", None) != like.dtype:  # autocast takes pow in float32
            continue
        known: dict[Node, Polynomial] = {x: {(1, 0): 1.0}, tanh: {(0, 1): 1.0}}
        for node in (*before, *after):
            polynomial = _expanded(node, known)
            if polynomial is not None and max(map(sum, polynomial)) <= 3:
                known[node] = polynomial
        result = next((node for node in after if _matches(known.get(node), _OUTER)), None)
        if result is None or not _matches(known.get(tanh.args[0]), _INNER):
            continue
        if not policy.is_worth_it("typed-out GELU", like, GELU_TANH.function, policy.rtol(like.dtype), GELU_TANH.stock):
            return False
        with tanh.graph.inserting_after(result):
            whole = tanh.graph.call_function(torch.nn.functional.gelu, (x,), {"approximate": "tanh"})
        whole.meta.update(result.meta)
        result.replace_all_uses_with(whole)
        for node in reversed([*before, tanh, *after]):
            if node in known and not node.users:
                tanh.graph.erase_node(node)
        return True
    return False


def _expanded(node: Node, known: dict[Node, Polynomial]) -> Polynomial | None:
    operands = [{(0, 0): arg} if isinstance(arg, int | float) else known.get(arg) for arg in node.args]
    match _step(node), operands, node.args[-1]:
        case "add", [dict(left), dict(right)], _:
            return {powers: left.get(powers, 0) + right.get(powers, 0) for powers in {*left, *right}}
        case "mul", [dict(left), dict(right)], _:
            return _product(left, right)
        case "div", [dict(left), _], int(divisor) | float(divisor) if divisor:
            return _product(left, {(0, 0): 1 / divisor})
        case ("square", [dict(base)], _) | ("pow", [dict(base), _], 2):
            return _product(base, base)
        case "pow", [dict(base), _], 3:
            return _product(base, _product(base, base))
    return None


def _product(left: Polynomial, right: Polynomial) -> Polynomial:
    result: Polynomial = defaultdict(float)
    for ((i, j), a), ((k, m), b) in product(left.items(), right.items()):
        result[i + k, j + m] += a * b
    return result


def _matches(found: Polynomial | None, wanted: Polynomial) -> bool:
    """Models write sqrt(2/pi) to six digits or more."""
    if found is None or found.keys() != wanted.keys():
        return False
    return all(math.isclose(found[powers], wanted[powers], rel_tol=1e-6) for powers in wanted)
