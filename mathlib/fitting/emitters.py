"""A fitted function as one source file that needs nothing from mathlib, in any of the languages.

Each operation of a program becomes one operation of the language. The proof does not trust that, and reads the text
back.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from mathlib.core.errors import UsageError
from mathlib.core.formats import Format
from mathlib.fitting.result import FittedCode
from mathlib.ir import Program
from mathlib.ir.hardware import Hardware
from mathlib.language import Language, reading
from mathlib.languages import LANGUAGES, find_language

_LONGEST_NAME = 64


def language_for(output: Path | None, via: str | None) -> Language:
    suffix = output.suffix.lower() if output else ""
    suited = [each for each in LANGUAGES.values() if suffix in each.fitted.suffixes]
    if via is None:
        if suffix and not suited:
            endings = " or ".join(dict.fromkeys(each.fitted.suffixes[0] for each in LANGUAGES.values()))
            raise UsageError(f"cannot tell the language of {output}. End it in {endings}, or add --via.")
        return next(iter(suited or LANGUAGES.values()))
    language = find_language(via)
    if language is None:
        raise UsageError(f"unknown language {via!r}. Use one of {', '.join(LANGUAGES)}.")
    if suited and language not in suited:
        raise UsageError(f"{output} is no name for a {language.name} file. End it in {language.fitted.suffixes[0]}.")
    return language


def check_name(name: str, language: Language) -> None:
    if not isinstance(name, str) or not re.fullmatch(rf"[A-Za-z_]\w{{0,{_LONGEST_NAME - 1}}}", name, re.ASCII):
        raise UsageError(
            f"the name {name!r} is not an identifier. Use up to {_LONGEST_NAME} ASCII letters, digits and "
            "underscores, and begin with a letter."
        )
    if name.startswith("__") or language.fitted.is_reserved(name):
        raise UsageError(f"the name {name!r} is taken in {language.title}. Choose another, such as my_{name}.")


def source(
    language: str,
    name: str,
    fmt: Format,
    variants: Sequence[FittedCode],
    heading: Sequence[str] = (),
    returns_float32: bool = False,
) -> str:
    """The last variant is the portable one, or else the file is for one target only. `heading` may hold any text."""
    file = LANGUAGES[language].fitted
    comments = [f"{file.comment} {_as_comment(line)}".rstrip() for line in heading]
    code = file.lines(name, fmt, [each.routine for each in variants], returns_float32)
    return "\n".join([*comments, *[""] * bool(comments), *code]) + "\n"


def read(text: str, language: str, hardware: Sequence[Hardware]) -> list[Program]:
    """`hardware` is that of each variant, in the file's order."""
    return reading.read(text, LANGUAGES[language].fitted.grammar, hardware)


def _as_comment(line: str) -> str:
    """A line break would end the comment, and in C++ a last backslash would swallow the next line."""
    text = "".join(each if each.isascii() and each.isprintable() else ascii(each)[1:-1] for each in line).rstrip()
    return f"{text} ." if text.endswith(("\\", "??/")) else text
