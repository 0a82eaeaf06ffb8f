"""Options that several commands share."""

import argparse
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from mathlib.core.errors import UsageError
from mathlib.core.numbers import parse_number
from mathlib.core.request import Request

_FORMAT_OF_SUFFIX = {".json": "json", ".csv": "csv", ".md": "markdown", ".html": "html", ".htm": "html"}
_FORMAT_OF_SUFFIX |= {".markdown": "markdown", ".txt": "table", ".text": "table"}
_NAMED_VALUES = {"true": True, "false": False, "none": None}


def word(text: str) -> str:
    return text.strip().lower()


def format_name(text: str) -> str:
    """A format's name, or its usual suffix: md stands for markdown."""
    return _FORMAT_OF_SUFFIX.get(f".{word(text).lstrip('.')}", word(text))


def number(text: str) -> float:
    try:
        return parse_number(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text.strip()!r} is not a number such as 1.5, 1e-6 or 2**-9") from None


def count(text: str) -> int:
    """A whole number as people write large ones: 1000000, 1,000,000, 1_000_000, 1e6 or 2^20."""
    text = text.strip()
    if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", text):
        raise argparse.ArgumentTypeError(
            f"the point in {text} could mark thousands or a fraction. Write {text.replace('.', '')}, or a whole number"
        )
    if power := re.fullmatch(r"(\d{1,2})(?:\^|\*\*)(\d{1,2})", text):
        return int(int(power[1]) ** int(power[2]))
    try:
        value = Decimal(text.replace(",", "") if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text) else text)
        if value.is_finite() and value.adjusted() < 30 and value == value.to_integral_value():
            return int(value)
    except InvalidOperation:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number such as 100000, 1e6 or 2^20")


def constants(settings: Sequence[str]) -> dict[str, Any]:
    """From texts such as beta=1 or beta=0.5,approximate=tanh."""
    found: dict[str, Any] = {}
    for setting in (part for text in settings for part in re.split(r"[,;\s]+(?=\w+\s*=)", text.strip())):
        name, _, text = (part.strip() for part in setting.partition("="))
        if not (name.isidentifier() and text) or name in found:
            raise UsageError(f"cannot set {setting!r}. Give each parameter once, as in --set beta=1.")
        found[name] = _constant(text)
    return found


def _constant(text: str) -> Any:
    if text.lower() in _NAMED_VALUES:
        return _NAMED_VALUES[text.lower()]
    for read in (int, parse_number):
        with suppress(ValueError):
            return read(text)
    if text.isidentifier() or (len(text) > 1 and text[0] == text[-1] and text[0] in "'\""):
        return text.strip("'\"")
    raise UsageError(f"cannot read the value {text!r}. Write a number such as 0.5 or 2**-9, True, False or a word.")


def format_by_suffix(output: Path) -> str:
    return _FORMAT_OF_SUFFIX.get(output.suffix.lower(), "table")


def add_target_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what runs, and where")
    group.add_argument("--target", metavar="T", help="cuda, cuda:90, hip, hip:gfx942 or cpu (default: what is here)")
    group.add_argument("--emulate", action="store_true", help="run code for an AMD GPU on the CPU or on an NVIDIA GPU")
    group.add_argument("--ocml", metavar="FILE", help="the ocml.bc to emulate (default: ROCm's or Triton's)")
    group.add_argument(
        "--dtype",
        metavar="D",
        action="append",
        default=[],
        help="float16, bfloat16, float32 (default), float64, an integer type, or all; may be repeated",
    )
    group.add_argument(
        "--via",
        type=word,
        help="cpp (default), triton, numba, cute, or torch for its own version; for yours: numpy, cupy, torch, jax",
    )
    group.add_argument(
        "--ftz",
        action=argparse.BooleanOptionalAction,
        help="flush subnormals, and count those apart (default: no, unless the --via compiler does by default)",
    )
    group.add_argument(
        "--request",
        metavar="TERMS",
        help="run what a kernel's request selects, and hold it to that: stored_as=bfloat16 or rtol=2**-9,range=:0",
    )
    group.add_argument("--implementation", metavar="NAME", help="one that `mathlib show` lists, or all")


def target_fields(args: argparse.Namespace) -> dict[str, Any]:
    """Those options, as fields of a Query."""
    fields = {name: getattr(args, name) for name in ("target", "emulate", "ocml", "via", "ftz", "implementation")}
    request = None if args.request is None else Request.parse(args.request)
    return {"dtypes": tuple(args.dtype), "request": request, **fields}
