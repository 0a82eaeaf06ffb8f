"""Which files an audit reads."""

from __future__ import annotations

import fnmatch
import functools
import os
import re
import tomllib
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from mathlib.core.errors import UsageError
from mathlib.core.files import user_path

_NEVER_SOURCE = ("__pycache__", "node_modules")


def python_files(paths: Sequence[str | os.PathLike[str]], exclude: Sequence[str] = ()) -> dict[Path, str]:
    """From each file's real path to the name to print. Excludes hold for named files too, as a hook needs."""
    found: dict[Path, str] = {}
    extra = [(Path.cwd(), pattern) for pattern in exclude]
    for given in (os.fspath(each) for each in paths):
        top = Path(os.path.abspath(user_path(given)))
        if not top.exists():
            raise UsageError(f"there is no file or folder {given!r} to audit.")
        if not top.is_dir() and (top.suffix.lower() != ".py" or not top.is_file()):
            raise UsageError(f"{given} is not a Python file. Give .py files, or folders that hold them.")
        for path in _walk(top, extra, _configured):
            name = os.path.normpath(os.path.join(os.path.expanduser(given), path.relative_to(top)))
            found.setdefault(path.resolve(), name)
    return found


def python_files_under(folder: Path) -> Iterator[Path]:
    return _walk(folder, [], lambda _: [])


def _walk(
    path: Path, patterns: list[tuple[Path, str]], configured: Callable[[Path], list[tuple[Path, str]]]
) -> Iterator[Path]:
    if any(_matches(path, base, pattern) for base, pattern in patterns + configured(path.parent)):
        return
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if child.is_dir():
            is_skipped = child.name.startswith(".") or child.name in _NEVER_SOURCE or (child / "pyvenv.cfg").exists()
            yield from () if is_skipped or child.is_symlink() else _walk(child, patterns, configured)
        elif child.suffix.lower() == ".py" and child.is_file():
            yield from _walk(child, patterns, configured)


def _matches(path: Path, base: Path, pattern: str) -> bool:
    """As in .gitignore: a pattern without a slash matches a name at any depth, and a folder takes all that it holds."""
    if not path.is_relative_to(base):
        return False
    parts = path.relative_to(base).parts
    pattern = pattern.replace("\\", "/").rstrip("/")
    names = ["/".join(parts[: k + 1]) for k in range(len(parts))] if "/" in pattern else parts
    pattern = pattern.removeprefix("./").lstrip("/")
    return any(fnmatch.filter(names, each) for each in (pattern, pattern.replace("**/", "")))


def _configured(folder: Path) -> list[tuple[Path, str]]:
    """The excludes of the nearest pyproject.toml that has a [tool.mathlib.audit] table."""
    for each in (folder, *folder.parents):
        if (path := each / "pyproject.toml").is_file() and (patterns := _excludes(path, path.stat().st_mtime_ns)):
            return [(each, pattern) for pattern in patterns]
    return []


@functools.lru_cache(maxsize=64)
def _excludes(path: Path, version: int) -> list[str]:
    text = path.read_text("utf-8-sig", errors="replace")
    try:
        table = tomllib.loads(text).get("tool", {}).get("mathlib", {}).get("audit", {}) if "mathlib" in text else {}
    except (tomllib.TOMLDecodeError, AttributeError) as error:
        raise UsageError(f"cannot read [tool.mathlib.audit] in {path}: {error}.") from None
    patterns = table.get("exclude", []) if isinstance(table, dict) and set(table) <= {"exclude"} else None
    if not isinstance(patterns, list) or not all(isinstance(each, str) for each in patterns):
        raise UsageError(f'[tool.mathlib.audit] in {path} takes only a list of patterns, as in exclude = ["tests"].')
    return patterns


def files_mentioning(words: Mapping[Path, set[str]], known: Container[Path]) -> Iterator[Path]:
    """For each file and its words: the files of its package that hold one of them, and are not `known`."""
    packages: dict[Path, set[str]] = {}
    for path, names in words.items():
        for top in [folder for folder in path.parents if (folder / "__init__.py").is_file()][-1:]:
            packages.setdefault(top, set()).update(names)
    for top, names in packages.items():
        pattern = re.compile(rf"\b({'|'.join(names)})\b".encode())
        for path in (each.resolve() for each in python_files_under(top)):
            with suppress(OSError):
                if path not in known and pattern.search(path.read_bytes()):
                    yield path
