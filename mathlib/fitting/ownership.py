"""Tells a file that `fit` wrote, which it may replace, from one that holds someone's work."""

import hashlib
import re
from pathlib import Path

from mathlib.core.errors import UsageError
from mathlib.core.files import is_stream
from mathlib.languages import LANGUAGES

_LARGEST = 1 << 22
"""In bytes. No fit comes near it."""
_STAMP = "Checksum of the lines above, by which `mathlib fit` knows that it may replace this file:"
_UNSTAMPED_HEADING = (
    r"(#|//) Written by `mathlib fit`\. The bound is proven for this code as it stands: do not edit it\.\n"
    r"\1\n\1 (?P<name>\w+)\(x\) = .*\n\1\n(\1 (Bound: |\S+: at most |  ).*\n)+\1\n\1 mathlib fit .*\n\n"
)


def stamped(text: str, comment: str) -> str:
    return f"{text}{comment} {_STAMP} {hashlib.sha256(text.encode()).hexdigest()[:16]}\n"


def check_replaceable(path: Path) -> None:
    if not path.exists() or is_stream(path):
        return
    try:
        is_ours = path.stat().st_size <= _LARGEST and _is_as_written(path.read_text("utf-8-sig", errors="replace"))
    except OSError as error:
        raise UsageError(f"cannot read {path} to see whose it is: {error.strerror}. Give -o another file.") from error
    if not is_ours:
        raise UsageError(
            f"{path} holds text that `mathlib fit` did not write, and would be overwritten. Give -o another file, and "
            "import or include that one; or delete this one first."
        )


def _is_as_written(text: str) -> bool:
    """Git or an editor may have changed the line endings, the byte order mark and blank lines at the end."""
    text = text.rstrip() + "\n"
    above, _, last = text[:-1].rpartition("\n")
    if text.isspace() or text == stamped(f"{above}\n", last.partition(" ")[0]):
        return True
    heading = re.match(_UNSTAMPED_HEADING, text)
    return heading is not None and any(
        re.fullmatch(each.fitted.unstamped.replace("NAME", heading["name"]), text[heading.end() :])
        for each in LANGUAGES.values()
        if each.fitted.unstamped
    )
