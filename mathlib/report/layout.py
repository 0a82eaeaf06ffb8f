"""Paragraphs and grids of plain text, laid out for a terminal or as Markdown. No cell is ever cut short."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from mathlib.report.phrases import printable

_GAP = "  "
_NARROWEST, _PROSE_WIDTH, _UNLIMITED = 80, 100, 1 << 16
_NUMBER = re.compile(r"-|inf|[\d,.]+(e[+-]\d+|%)?\*?")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Column:
    heading: str
    cells: Sequence[str]
    numeric: bool = False
    is_spare: bool = False
    """It is left out of a terminal's table if the rest then fit."""


@dataclass(frozen=True)
class Grid:
    title: str
    columns: Sequence[Column]
    notes: Sequence[Sequence[str]] = ()
    """For each row, the lines that go under it."""
    key_columns: int = 1
    """How many columns name a row. They are repeated if the grid has to be split."""

    @classmethod
    def of_rows(
        cls,
        title: str,
        headings: Sequence[str],
        rows: Sequence[Sequence[str]],
        notes: Sequence[Sequence[str]] = (),
        key_columns: int = 1,
    ) -> "Grid":
        """Columns that hold only numbers are aligned to the right."""
        cells = [[row[index] for row in rows] for index in range(len(headings))]
        numeric = [all(map(_NUMBER.fullmatch, column)) and set(column) != {"-"} for column in cells]
        return cls(title, list(map(Column, headings, cells, numeric)), notes, key_columns)


Block = str | Grid


def as_text(blocks: Iterable[Block]) -> str:
    """In a pipe or a file a row is always one line, for grep and awk."""
    width = max(shutil.get_terminal_size((_UNLIMITED, 0)).columns, _NARROWEST)
    parts = (_text_grid(block, width) if isinstance(block, Grid) else _wrap(block, width) for block in blocks if block)
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        min(width, _PROSE_WIDTH),
        initial_indent=indent,
        subsequent_indent=indent + indent[:2],
        break_long_words=False,
        break_on_hyphens=False,
    )


def _text_grid(grid: Grid, width: int) -> list[str]:
    """Spare columns are left out, last first, if that is enough. Otherwise those that do not fit go in a grid below."""
    columns = [_padded(column) for column in grid.columns]
    spare = [index for index, column in enumerate(grid.columns) if column.is_spare]
    if width == _UNLIMITED:  # Only the last can go without moving a field that a script reads.
        spare = [index for index in spare if index == len(columns) - 1]
    left_out: list[int] = []
    for count in range(len(spare) + 1):
        kept = [column for index, column in enumerate(columns) if index not in spare[len(spare) - count :]]
        if len(_GAP.join(each[0] for each in kept)) <= (_PROSE_WIDTH if width == _UNLIMITED else width):
            columns, left_out = kept, spare[len(spare) - count :]
            break
    keys = columns[: grid.key_columns]
    pieces = [list(keys)]
    for column in columns[grid.key_columns :]:
        needed = len(_GAP.join(each[0] for each in (*pieces[-1], column)))
        if needed > width and len(pieces[-1]) > len(keys):
            pieces.append(list(keys))
        pieces[-1].append(column)

    lines = _wrap(grid.title, width)
    for piece in pieces:
        heading, rule, *rows = (_GAP.join(cells).rstrip() for cells in zip(*piece, strict=True))
        lines += [heading, rule] if piece is pieces[0] else ["", heading, rule]
        for index, row in enumerate(rows):
            lines.append(row)
            if grid.notes and piece is pieces[0]:
                lines += [line for note in grid.notes[index] for line in _wrap(note, width, "    ")]
    if left_out:
        headings = ", ".join(grid.columns[index].heading for index in left_out)
        lines += _wrap(f"(Left out at this width: {headings}. --format markdown has every column.)", width)
    return lines


def _padded(column: Column) -> list[str]:
    texts = [printable(text) for text in (column.heading, *column.cells)]
    width = max(map(len, texts))
    heading, *cells = (text.rjust(width) if column.numeric else text.ljust(width) for text in texts)
    return [heading, "-" * width, *cells]


def as_markdown(blocks: Iterable[Block]) -> str:
    parts = (markdown_grid(block) if isinstance(block, Grid) else escape_markdown(block) for block in blocks if block)
    return "\n\n".join(parts) + "\n"


def escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text)).replace("&", "&amp;").replace("<", "&lt;")


def markdown_grid(grid: Grid) -> str:
    columns = [replace(column, cells=[escape_markdown(cell) for cell in column.cells]) for column in grid.columns]
    if any(grid.notes):
        columns.append(Column("notes", ["<br>".join(map(escape_markdown, notes)) for notes in grid.notes]))
    rows = zip(
        *((escape_markdown(each.heading), "--:" if each.numeric else "---", *each.cells) for each in columns),
        strict=True,
    )
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"### {escape_markdown(grid.title)}\n\n{table}" if grid.title else table
