"""The operator that stands in a graph for a call of `mathlib.triton`."""

from collections.abc import Callable
from functools import partial

import torch
from torch.nn import functional

from mathlib.core.request import spelled

aten = torch.ops.aten

_library = torch.library.Library("mathlib", "DEF")
_library.define("call(Tensor x, str function, float rtol) -> Tensor", tags=(torch.Tag.pointwise,))
call = torch.ops.mathlib.call.default

_IN_TORCH: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
    "mish": functional.mish,
    "softplus": functional.softplus,
    "gelu_grad": lambda x: aten.gelu_backward(torch.ones_like(x), x),
    "gelu_tanh_grad": lambda x: aten.gelu_backward(torch.ones_like(x), x, approximate="tanh"),
    "silu_grad": lambda x: aten.silu_backward(torch.ones_like(x), x),
    "mish_grad": lambda x: aten.mish_backward(torch.ones_like(x), x),
}


def evaluate(x: torch.Tensor, function: str, rtol: float) -> torch.Tensor:
    """Only Inductor's constant folding runs the operator. Everywhere else it becomes a line of a kernel."""
    return (_IN_TORCH.get(function) or getattr(torch, function))(x.double()).to(x.dtype)


def source(function: str, rtol: float) -> str:
    """That line, with {} for the argument."""
    return f"ml.{function}({{}}, rtol={spelled(rtol)})"


_library.impl("call", evaluate, "CompositeExplicitAutograd")
torch.library.register_fake(call, lambda x, function, rtol: torch.empty_like(x), lib=_library)
