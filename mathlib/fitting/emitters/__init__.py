"""Writes fitted programs as one source file that needs nothing from mathlib.

An emitter decides nothing: each operation of a program becomes one operation of the language. The proof does not
trust that, and reads the text back.
"""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from mathlib.core.errors import UsageError
from mathlib.core.formats import Format
from mathlib.fitting.emitters import cpp_source, numba_source, triton_source
from mathlib.fitting.emitters.reading import read
from mathlib.fitting.result import FittedCode

__all__ = ["check_name", "language_for", "read", "source"]

_EMITTERS = {"triton": triton_source, "numba": numba_source, "cpp": cpp_source}
_SUFFIXES = {".py": "triton", **dict.fromkeys((".hpp", ".h", ".cuh", ".hh", ".hxx"), "cpp")}
_LONGEST_NAME = 64


def language_for(output: Path | None, via: str | None) -> str:
    by_suffix = _SUFFIXES.get(output.suffix.lower()) if output else None
    language = by_suffix or "triton" if via is None else via.strip().lower().replace("c++", "cpp")
    if language not in _EMITTERS:
        raise UsageError(f"unknown language {via!r}. Use triton, numba or cpp.")
    if output and output.suffix and not by_suffix and via is None:
        raise UsageError(f"cannot tell the language of {output}. End it in .py or .hpp, or add --via.")
    if by_suffix and (by_suffix == "cpp") != (language == "cpp"):
        raise UsageError(f"{output} is no name for a {language} file. Use .hpp for cpp, and .py for triton or numba.")
    return language


def check_name(name: str, language: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(rf"[A-Za-z_]\w{{0,{_LONGEST_NAME - 1}}}", name, re.ASCII):
        raise UsageError(
            f"the name {name!r} is not an identifier. Use up to {_LONGEST_NAME} ASCII letters, digits and "
            "underscores, and begin with a letter."
        )
    if name in _EMITTERS[language].RESERVED or (language != "cpp" and keyword.iskeyword(name)) or name.startswith("__"):
        raise UsageError(f"the name {name!r} is taken in a {language} file. Choose another, such as fast_{name}.")


def source(language: str, name: str, fmt: Format, variants: Sequence[FittedCode], heading: Sequence[str] = ()) -> str:
    """The last variant is the portable one, or else the file is for one target only. `heading` may hold any text."""
    emitter = _EMITTERS[language]
    write: Callable[..., list[str]] = emitter.lines
    comments = [f"{emitter.COMMENT} {_as_comment(line)}".rstrip() for line in heading]
    return "\n".join([*comments, *[""] * bool(comments), *write(name, fmt, variants)]) + "\n"


def _as_comment(line: str) -> str:
    """A line break would end the comment, and in C++ a last backslash would swallow the next line."""
    text = "".join(each if each.isascii() and each.isprintable() else ascii(each)[1:-1] for each in line).rstrip()
    return f"{text} ." if text.endswith(("\\", "??/")) else text
