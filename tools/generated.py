"""The one loop that every generator runs: write each file that has changed, or with --check only name it."""

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from mathlib.core.errors import MathlibError
from mathlib.core.files import write_atomically

ROOT = Path(__file__).resolve().parent.parent


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if a file is out of date")
    return parser


def write_or_check(files: Iterable[tuple[Path | str, str]], check: bool, command: str) -> int:
    """Gives the exit code. Paths are from the project's root, and `command` is what rewrites them."""
    changed = False
    try:
        for name, text in files:
            path = ROOT / name
            if path.exists() and path.read_text(encoding="utf-8") == text:
                continue
            changed = True
            print(f"{'out of date' if check else 'writing'}: {os.path.relpath(path, ROOT)}")
            if not check:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, text)
    except MathlibError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    if changed and check:
        print(f"Run `{command}` and commit the result.")
    return int(changed and check)
