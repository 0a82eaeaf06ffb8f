"""Functions that the tests with and without a GPU share."""

import math

import torch
from torch.nn import functional as F

SPECIAL = [0.0, -0.0, math.nan, math.inf, -math.inf, 1e-4, -1e-4, 1.0, -1.0, 19.0, 21.0, -30.0, 100.0, -100.0]


def typed_gelu(x):
    return 0.5 * x * (1.0 + torch.tanh(math.sqrt(2.0 / math.pi) * (x + 0.044715 * torch.pow(x, 3.0))))


def binary_cross_entropy(x):
    return F.binary_cross_entropy_with_logits(x, (x.detach().roll(1, -1) > 0).to(x.dtype), reduction="none")


# The function, and what its forward and its backward pass must call in bfloat16.
ACTIVATIONS = {
    "gelu": (lambda x: F.gelu(x), "gelu", "gelu_grad"),
    "gelu_tanh": (lambda x: F.gelu(x, approximate="tanh"), "gelu_tanh", "gelu_tanh_grad"),
    "typed_gelu": (typed_gelu, "gelu_tanh", "gelu_tanh_grad"),
    "silu": (lambda x: F.silu(x), "silu", None),
    "mish": (lambda x: F.mish(x), "mish", "mish_grad"),
    "softplus": (lambda x: F.softplus(x), "softplus", "sigmoid"),
    "softplus_beta": (lambda x: F.softplus(x, beta=-0.5, threshold=1), "softplus", "sigmoid"),
    "logsigmoid": (lambda x: F.logsigmoid(x), "softplus", "sigmoid"),
    "selu": (lambda x: F.selu(x), "expm1", None),
    "binary_cross_entropy": (binary_cross_entropy, "softplus", None),
    "softcap": (lambda x: 30 * torch.tanh(x / 30), "tanh", None),
}


def output_and_gradient(function, x, upstream):
    x = x.detach().requires_grad_()
    y = function(x)
    return y.detach(), *torch.autograd.grad(y, x, upstream.to(y.dtype))
