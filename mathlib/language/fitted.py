"""What a language needs to write a fitted function as a file that stands alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from mathlib.algorithms.primitives.listing import instruction_name
from mathlib.core.formats import Format
from mathlib.dispatch import BACKENDS
from mathlib.ir import Operation, Program
from mathlib.ir.hardware import Hardware
from mathlib.ir.printer import Spelling, statements
from mathlib.language.reading import Grammar

_STEMS = {"abs": "a", "fma": "p", "select": "y", "ptx": "h", "extern": "h"}


@dataclass(frozen=True)
class Routine:
    """A function of the float32 x, for one back end or, if that is None, for all."""

    backend: str | None
    hardware: Hardware
    program: Program
    description: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.backend or "portable"

    @property
    def instructions(self) -> dict[str, Operation]:
        """One use of each, by its name in the hardware's table."""
        return {name: each for each in self.program.operations if (name := instruction_name(each, self.hardware))}

    @property
    def least_capability(self) -> int:
        """The oldest NVIDIA architecture that has all of its instructions."""
        used, rows = self.instructions.keys(), BACKENDS["cuda"].architectures
        return min(int(name) for row in rows if used <= row.hardware.instructions.keys() for name in row.names)

    def body(self, spelling: Spelling, instruction: Callable[[str], str]) -> list[str]:
        """`instruction` gives the printer's template for an instruction of that name."""
        calls = {str(use.detail): instruction(name) for name, use in self.instructions.items()}
        spelling = replace(spelling, operations={**spelling.operations, **calls}, stems=_STEMS)
        return statements(self.program, spelling, ["x"])


@dataclass(frozen=True)
class FittedFile:
    suffixes: tuple[str, ...]
    comment: str
    """Begins a comment."""
    is_reserved: Callable[[str], bool]
    """Whether a function cannot have this name."""
    lines: Callable[[str, Format, Sequence[Routine], bool], list[str]]
    """The code, from the function's name, format and routines, and whether it returns float32 whatever x is.

    The last routine is the one to fall back on.
    """
    grammar: Grammar
    unstamped: str | None = None
    """A pattern for all the code of a file by version 0.2, which wrote no checksum. NAME is the function's."""
