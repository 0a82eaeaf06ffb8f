"""What an audit returns."""

from __future__ import annotations

from dataclasses import dataclass, field

from mathlib.auditing.judging.cases import Kind, Level


@dataclass(frozen=True, order=True)
class Place:
    path: str
    line: int


@dataclass(frozen=True, order=True)
class Edit:
    """Replaces the text `old` at `start`, which is a line, from 1, and an offset in characters, from 0."""

    path: str
    start: tuple[int, int]
    old: str
    new: str
    imports: str | None
    """The line that the file needs, unless it has it."""


@dataclass(frozen=True)
class Finding:
    path: str
    line: int
    """Where the expression ends."""
    column: int
    level: Level
    kind: Kind
    expression: str
    """As a formula in x, or in x and y."""
    variables: tuple[str, ...]
    """What the code calls those."""
    inputs: tuple[float, ...]
    """The witness. Empty for a note of the kind `slow`."""
    got: float | None
    expected: float | None
    message: str
    advice: str
    replacement: str | None = None
    """The code that `--fix` writes."""
    uses: tuple[Place, ...] = ()
    """The calls that reach it, and other expressions that fail for the same cause."""
    edits: tuple[Edit, ...] = field(default=(), repr=False)

    def lines(self) -> list[str]:
        """The place and the fault, the expression, the cure, and any uses."""
        names = [f"{letter} = {name}" for letter, name in zip("xy", self.variables, strict=False) if name != letter]
        shown = ", ".join(f"{use.path}:{use.line}" for use in self.uses[:3])
        return [
            f"{self.path}:{self.line}:{self.column}: {self.level}: {self.message}",
            self.expression + (", with " + " and ".join(names) if names else ""),
            self.advice,
            *[f"Used at {shown}{f' and {len(self.uses) - 3} more' * (len(self.uses) > 3)}."] * bool(self.uses),
        ]

    def __str__(self) -> str:
        return "\n    ".join(self.lines())


@dataclass(frozen=True, order=True)
class Skipped:
    path: str
    line: int
    reason: str
    is_whole_file: bool = False


@dataclass(frozen=True)
class Audit:
    functions: int
    """How many kernels and device functions were read."""
    findings: tuple[Finding, ...]
    """Errors and notes, in the order of their files and lines."""
    skipped: tuple[Skipped, ...]

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(each for each in self.findings if each.level == "error")

    @property
    def notes(self) -> tuple[Finding, ...]:
        return tuple(each for each in self.findings if each.level == "note")
