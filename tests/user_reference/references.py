"""mpmath functions as users write them."""

import mpmath

from mathlib.accuracy.oracles.user_reference import UserReference
from mathlib.catalog import Signature
from mathlib.core.formats import F32


def gelu(x):
    return 0.5 * x * (1 + mpmath.erf(x / mpmath.sqrt(2)))


def silu(x):
    return x / (1 + mpmath.exp(-x))


def softplus(x):
    return mpmath.log(1 + mpmath.exp(x))


def relu(x):
    return max(x, 0)


def reference(function, fmt=F32, arity=1):
    return UserReference(function, Signature((fmt,) * arity, (fmt,)))
