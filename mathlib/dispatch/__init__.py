"""From a function, argument types and a back end to the program that serves them."""

from mathlib.dispatch.binding import BACKENDS, Binding, bind, claims, lower
from mathlib.dispatch.overloads import clamp_limits, resolve_overload
from mathlib.dispatch.requests.implementations import Guarantee, Implementation, architectures, implementations
from mathlib.dispatch.requests.selection import select

__all__ = [
    "BACKENDS",
    "Binding",
    "Guarantee",
    "Implementation",
    "architectures",
    "bind",
    "claims",
    "clamp_limits",
    "implementations",
    "lower",
    "resolve_overload",
    "select",
]
