"""Applies the edits of findings. No byte changes outside them, but for one line that imports mathlib."""

from __future__ import annotations

import ast
import difflib
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mathlib.auditing.findings import Edit, Finding
from mathlib.auditing.source.modules import Module, UnreadableError
from mathlib.core.errors import UsageError
from mathlib.core.files import check_writable, write_atomically


@dataclass(frozen=True)
class Patch:
    path: str
    old: str
    new: str
    encoding: str

    def diff(self) -> bytes:
        """In the file's own encoding and line endings, so that `patch` and `git apply` take it."""
        old, new = (text.encode(self.encoding).split(b"\n") for text in (self.old, self.new))
        old, new = ([line + b"\n" for line in lines[:-1]] + [lines[-1]] * bool(lines[-1]) for lines in (old, new))
        before, after = (
            f"{side}/{Path(self.path).as_posix().lstrip('/')}".encode(errors="surrogateescape") for side in "ab"
        )
        lines = difflib.diff_bytes(difflib.unified_diff, old, new, before, after)
        return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def patches_for(findings: Iterable[Finding]) -> list[Patch]:
    edits = sorted({edit for finding in findings for edit in finding.edits})
    return [_patch(path, list(group)) for path, group in itertools.groupby(edits, key=lambda edit: edit.path)]


def apply(patches: list[Patch]) -> None:
    """Nothing is written unless every file can be."""
    for patch in patches:
        check_writable(Path(patch.path))
    for patch in patches:
        write_atomically(Path(patch.path), patch.new.encode(patch.encoding))


def _patch(path: str, edits: list[Edit]) -> Patch:
    try:
        module = Module(Path(path))
        body = module.tree.body
    except UnreadableError as error:
        raise UsageError(f"cannot fix {path}: {error.reason}") from None
    starts = [0, *itertools.accumulate(map(len, module.lines))]
    changes: list[tuple[int, int, str]] = []
    imports: set[str] = set()
    for edit in sorted(edits, key=lambda edit: (edit.start, -len(edit.old))):
        start = starts[min(edit.start[0], len(starts)) - 1] + edit.start[1]
        if not module.text.startswith(edit.old, start):
            raise UsageError(f"{path} changed during the audit, so nothing was fixed. Run it again.")
        if not changes or start >= changes[-1][1]:  # An edit inside another is not needed.
            changes.append((start, start + len(edit.old), edit.new))
            imports |= {edit.imports} if edit.imports else set()
    line = _line_for_imports(body, edits[0].start[0])
    ending = module.lines[max(line - 2, 0)][len(module.lines[max(line - 2, 0)].rstrip("\r\n")) :] or "\n"
    changes.insert(0, (starts[line - 1], starts[line - 1], "".join(each + ending for each in sorted(imports))))
    text = module.text
    for start, end, new in reversed(changes):
        text = text[:start] + new + text[end:]
    return Patch(path, module.text, text, module.encoding)


def _line_for_imports(body: list[ast.stmt], first_edit: int) -> int:
    """After the imports that come before the first edit, or else just before the statement that holds it."""
    holder = next(k for k, statement in enumerate(body) if (statement.end_lineno or 0) >= first_edit)
    for before, after in reversed(list(itertools.pairwise(body[: holder + 1]))):
        if isinstance(before, ast.Import | ast.ImportFrom) and (before.end_lineno or 0) < after.lineno:
            return (before.end_lineno or 0) + 1
    return min(node.lineno for node in (body[holder], *getattr(body[holder], "decorator_list", ())))
