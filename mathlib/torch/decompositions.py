"""Whole functions, taken before Inductor would split them into exp, erf and tanh."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from mathlib.torch import internals
from mathlib.torch.call import call
from mathlib.torch.policy import Policy, target_of

aten = torch.ops.aten
Function = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Replacement:
    function: str
    stock: Sequence[str]
    """The costly functions in Inductor's decomposition that it saves."""
    formula: Callable[..., Tensor]
    """Takes our function, and the operator's arguments in float32."""


def _gated(f: Function, x: Tensor, **_: Any) -> Tensor:
    """torch computes x times a gate, which is NaN at -inf. Our functions give the limit."""
    return torch.where(x == -math.inf, math.nan, f(x))


def _gated_backward(f: Function, grad: Tensor, x: Tensor, **_: Any) -> Tensor:
    return grad * torch.where(x.abs() == math.inf, math.nan, f(x))


def _gelu_by_erfc(erfc: Function, x: Tensor, **_: Any) -> Tensor:
    return 0.5 * x * erfc(x * -math.sqrt(0.5))


def _softplus(softplus: Function, x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    """Only the small term is approximate, so that softplus(x) - x is accurate too."""
    scaled = x * beta
    return torch.where(scaled > threshold, x, (scaled.relu() + softplus(-scaled.abs())) / beta)


def _softplus_backward(sigmoid: Function, grad: Tensor, x: Tensor, beta: float, threshold: float) -> Tensor:
    return torch.where(x * beta > threshold, grad, grad * sigmoid(x * beta))


def _log_sigmoid(softplus: Function, x: Tensor) -> Tensor:
    """As in `_softplus`. Binary cross entropy subtracts this from x."""
    return x.clamp_max(0) - softplus(-x.abs())


def _log_sigmoid_backward(sigmoid: Function, grad: Tensor, x: Tensor, buffer: Tensor) -> Tensor:
    return grad * sigmoid(-x)


def _elu(expm1: Function, x: Tensor, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Tensor:
    return torch.where(x > 0, scale * x, alpha * scale * expm1(x * input_scale))


GELU_TANH = Replacement("gelu_tanh", ["tanh"], _gated)

# By operator and `approximate`. The first that is quicker than Inductor's code is taken.
_REPLACEMENTS: dict[tuple[Any, str], list[Replacement]] = {
    (aten.gelu.default, "none"): [Replacement("gelu", ["erf"], _gated), Replacement("erfc", ["erf"], _gelu_by_erfc)],
    (aten.gelu.default, "tanh"): [GELU_TANH],
    (aten.gelu_backward.default, "none"): [Replacement("gelu_grad", ["erf", "exp"], _gated_backward)],
    (aten.gelu_backward.default, "tanh"): [Replacement("gelu_tanh_grad", ["tanh"], _gated_backward)],
    (aten.silu.default, "none"): [Replacement("silu", ["exp", "fdiv"], _gated)],
    (aten.silu_backward.default, "none"): [Replacement("silu_grad", ["exp2", "fdiv"], _gated_backward)],
    (aten.mish.default, "none"): [Replacement("mish", ["exp", "log1p", "tanh"], _gated)],
    (aten.mish_backward.default, "none"): [Replacement("mish_grad", ["exp", "log1p", "tanh"], _gated_backward)],
    (aten.softplus.default, "none"): [Replacement("softplus", ["exp", "log1p"], _softplus)],
    (aten.softplus_backward.default, "none"): [Replacement("sigmoid", ["exp", "fdiv"], _softplus_backward)],
    (aten.log_sigmoid_forward.default, "none"): [Replacement("softplus", ["exp", "log1p"], _log_sigmoid)],
    (aten.log_sigmoid_backward.default, "none"): [Replacement("sigmoid", ["exp", "fdiv"], _log_sigmoid_backward)],
    (aten.elu.default, "none"): [Replacement("expm1", ["expm1"], _elu)],
}


def table(stock: Mapping[Any, Callable[..., Any]], policy: Policy) -> dict[Any, Callable[..., Any]]:
    """Inductor's decompositions, with ours in front of them."""
    ours: dict[Any, Callable[..., Any]] = {operator: partial(_activation, operator) for operator, _ in _REPLACEMENTS}
    ours[aten.logsumexp.default] = _logsumexp

    def either(operator: Any, *args: Any, **keywords: Any) -> Any:
        result = ours[operator](policy, *args, **keywords)
        if result is not None:
            return result
        return stock[operator](*args, **keywords) if operator in stock else NotImplemented

    return {**stock, **{operator: partial(either, operator) for operator in ours}}


def _activation(operator: Any, policy: Policy, *args: Any, **keywords: Any) -> Any:
    x = args[1] if "backward" in operator.__name__ else args[0]
    # A scalar gains nothing, and in a score_mod it claims the query's type although it is computed in float32.
    if x.dim() == 0 or args[0].dtype != x.dtype:
        return None
    name, rtol = operator.__name__.partition(".")[0], policy.rtol(x.dtype)
    for each in _REPLACEMENTS[operator, keywords.get("approximate", "none")]:
        if policy.is_worth_it(name, x, each.function, rtol, each.stock):
            widened = [arg.float() if isinstance(arg, Tensor) else arg for arg in args]
            function = partial(call, function=each.function, rtol=rtol)
            result = each.formula(function, *widened, **keywords).to(x.dtype)
            return (result, x.new_zeros((0,))) if operator is aten.log_sigmoid_forward.default else result
    return None


def _logsumexp(policy: Policy, x: Tensor, dim: Sequence[int], keepdim: bool = False) -> Tensor | None:
    """In the form that Inductor turns into one pass over a row. Its own form takes two."""
    if x.dtype not in (torch.bfloat16, torch.float16, torch.float32) or target_of(x.device) is None:
        return None
    if x.dim() < 2 or list(dim) not in ([-1], [x.dim() - 1]) or not internals.has_many_long_rows(x):
        return None
    wide = x.float()
    greatest = wide.amax(-1, keepdim=True)
    total = (wide - greatest).exp().sum(-1, keepdim=True)
    result = torch.where(greatest.abs() == math.inf, greatest, total.log() + greatest).to(x.dtype)
    return result if keepdim else result.squeeze(-1)
