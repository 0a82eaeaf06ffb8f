"""Formulas such as x*tanh(log1p(exp(x))), as references. They are parsed, and never evaluated as Python.

`parsing` reads the text, with the names of `libraries`. `lowering` rewrites it over the primitives of `definitions`.
`enclosing` evaluates that in mpmath's interval arithmetic, and `screen` in float64 with a running error bound.
"""

from mathlib.formula.formula import Formula, parse
from mathlib.formula.tree import Call, Constant, Node, Number, Variable

__all__ = ["Call", "Constant", "Formula", "Node", "Number", "Variable", "parse"]
