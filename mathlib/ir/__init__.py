"""The typed operations that recipes are written in, and the programs they trace to."""

from mathlib.ir.ops import Ops, Recipe, Value, trace
from mathlib.ir.program import Block, Operation, Program, Var

__all__ = ["Block", "Operation", "Ops", "Program", "Recipe", "Value", "Var", "trace"]
