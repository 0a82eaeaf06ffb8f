"""The typed operations that recipes are written in, and the programs they trace to."""

from mathlib.ir.ops import Ops, Value, trace
from mathlib.ir.program import Block, Operation, Program, Var

__all__ = ["Block", "Operation", "Ops", "Program", "Value", "Var", "trace"]
