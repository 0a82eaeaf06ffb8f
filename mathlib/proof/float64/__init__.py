"""The error analysis of the float64 recipes, which no sweep can cover. It needs gmpy2, from the `dev` extra.

It runs the traced program on `forms`, with the rules of `rounding`. Each family's module cuts the program at labelled
values into steps, and shows of each step what the next one takes as given. docs/proofs.md says what that covers.
"""

from collections.abc import Callable

from mathlib.algorithms import Variant
from mathlib.algorithms.primitives.labels import LabellingOps
from mathlib.catalog import lookup
from mathlib.ir import Program
from mathlib.proof.float64 import exponential, logarithm, power, trigonometric
from mathlib.proof.float64.evaluation import Subject
from mathlib.proof.float64.forms import Unproven, require
from mathlib.proof.fusible import fusible_sums

__all__ = ["ANALYSES", "Subject", "Unproven", "analyse", "subject_of"]

ANALYSES: dict[str, Callable[[Subject], None]] = {
    "exp": exponential.exp,
    "exp2": exponential.exp2,
    "expm1": exponential.expm1,
    "tanh": exponential.tanh,
    "log": logarithm.log,
    "log2": logarithm.log2,
    "log1p": logarithm.log1p,
    "pow": power.pow,
    "sin": trigonometric.sin,
    "cos": trigonometric.cos,
}


def subject_of(variant: Variant) -> Subject:
    ops = LabellingOps()
    arg_types = variant.arg_types or (variant.format,) * len(lookup(variant.function).params)
    block = ops.block(lambda *args: variant.recipe(ops, *args), arg_types)
    return Subject(Program(block.params, block.operations, block.results), ops.labels)


def analyse(function: str, subject: Subject) -> None:
    """Return if the program is within 0.51 ULP of the function. If that cannot be shown, raise `Unproven`."""
    require(not fusible_sums(subject.program), "no compiler can fuse a product into a sum")
    ANALYSES[function](subject)
