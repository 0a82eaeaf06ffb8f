"""From a function, argument types and a back end to the program that serves them."""

from mathlib.dispatch.binding import BACKENDS, Binding, bind, claims, lower
from mathlib.dispatch.offers import Guarantee, Implementation, architectures, implementations
from mathlib.dispatch.overloads import clamp_limits, resolve_overload
from mathlib.dispatch.selection import select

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
