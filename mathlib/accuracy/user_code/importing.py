"""Imports a user's file as `python FILE` would, but apart from other files, and never from stale code.

Whatever the file imports from outside Python's installation is private to it. Those modules are compiled from their
source, since a .pyc misses an edit made within a second, and they are in `sys.modules` only while the file is in use.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import hashlib
import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, ClassVar

from mathlib.core.errors import CandidateError, MissingToolError, UsageError

Digests = dict[Path, str]

_permanent: dict[str, int] = {}
"""When each module that cannot be imported again was last modified: those that are installed or compiled."""


def digest(path: Path) -> str:
    """Of the file's content; empty if it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def first_changed(digests: Digests) -> Path | None:
    return next((path for path, recorded in digests.items() if digest(path) != recorded), None)


class UserModule:
    """One import of one file. While the file's code runs, this is also the first finder in `sys.meta_path`."""

    _in_use: ClassVar[UserModule | None] = None

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise UsageError(f"there is no file {path}. Give the path of a Python file, then a colon and a name.")
        _refuse_replaced_packages()
        self.digests: Digests = {}
        """The file, the private modules that it imports or names, and the data that it read from its folder."""
        self._folder, self._search_path = path.parent, [str(path.parent)]
        self._private: dict[str, ModuleType | None] = {}
        name = f"mathlib_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
        spec = importlib.util.spec_from_file_location(name, path, loader=_SourceOnly(name, str(path), self.digests))
        assert spec is not None and spec.loader is not None
        self.module = self._private[name] = importlib.util.module_from_spec(spec)
        importlib.invalidate_caches()
        try:
            # stdout is for the report.
            with self.running(), contextlib.redirect_stdout(sys.stderr):
                with _files_read() as read:
                    spec.loader.exec_module(self.module)
                self._add_named_modules()
        except (Exception, SystemExit) as error:
            raise CandidateError(f"importing {path} raised {type(error).__name__}: {error}") from error
        self.digests |= {each: digest(each) for each in read if each not in self.digests and self._is_data(each)}

    def use(self) -> None:
        """Put its private modules in `sys.modules`, in place of another file's. Numba looks for them there."""
        previous, UserModule._in_use = UserModule._in_use, self
        if previous is not self:
            if previous is not None:
                previous._private = {name: sys.modules.pop(name, None) for name in previous._private}
            sys.modules.update({name: module for name, module in self._private.items() if module})

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """For a call of the file's code, which may import more, and may extend `sys.path`."""
        self.use()
        path = sys.path
        try:
            sys.path = [*self._search_path, *path]
            sys.meta_path.insert(0, self)
            yield
        finally:
            if len(sys.path) != len(self._search_path) + len(path):
                self._search_path = [each for each in sys.path if each not in path or each in self._search_path]
            sys.path = path
            with contextlib.suppress(ValueError):
                sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec, package = _find(name, path), name.partition(".")[0]
        if spec is None or package == "mathlib" or (place := _place(spec)) is None:
            return spec
        is_own = not _is_installed(place)
        if isinstance(spec.loader, ExtensionFileLoader):  # Its package cannot be imported twice.
            self._private = {each: m for each, m in self._private.items() if each.partition(".")[0] != package}
        elif is_own and (name == package or package in self._private):
            self._private[name] = None
            if type(spec.loader) is SourceFileLoader:
                spec.loader = _SourceOnly(name, place, self.digests)
            return spec
        if os.path.isfile(place):
            _permanent[place] = os.stat(place).st_mtime_ns
            if is_own:
                self.digests[Path(place)] = digest(Path(place))
        return spec

    def _add_named_modules(self) -> None:
        """A function may import one only when it is called, or only for some inputs."""
        pending, seen = [path for path in self.digests if str(path) not in _permanent], set(sys.modules)
        seen -= self._private.keys()
        for path in pending:
            for package in sorted(_named_packages(path) - seen):
                seen.add(package)
                spec = _find(package, None)
                if spec and (place := _place(spec)) and not _is_installed(place):
                    folders = spec.submodule_search_locations
                    files = [f for each in folders for f in Path(each).rglob("*.py")] if folders else [Path(place)]
                    pending += (new := [file for file in files if file not in self.digests])
                    self.digests |= {file: digest(file) for file in new}

    def _is_data(self, path: Path) -> bool:
        if not (path.is_relative_to(self._folder) and path.is_file()) or _is_installed(str(path)):
            return False
        is_cache = any(part.startswith((".", "__pycache__")) for part in path.relative_to(self._folder).parts)
        return not is_cache and not path.is_relative_to(Path(__file__).parents[2])


class _SourceOnly(SourceFileLoader):
    def __init__(self, name: str, path: str, digests: Digests) -> None:
        super().__init__(name, path)
        self._digests = digests

    def get_code(self, fullname: str | None) -> CodeType:
        source = self.get_data(self.path)
        self._digests[Path(self.path)] = hashlib.sha256(source).hexdigest()
        return compile(source, self.path, "exec", dont_inherit=True)


def _find(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    finders = (finder for finder in sys.meta_path if not isinstance(finder, UserModule))
    return next(filter(None, (finder.find_spec(name, path) for finder in finders)), None)


def _place(spec: ModuleSpec) -> str | None:
    """A module's file, or the folder of a package that has no __init__.py."""
    return spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), None)


def _named_packages(path: Path) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (OSError, SyntaxError, ValueError):
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level]
    return {name.partition(".")[0] for name in names} - {"mathlib", *sys.stdlib_module_names}


@functools.cache
def _installation() -> tuple[str, ...]:
    folders = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    return tuple(os.path.join(os.path.realpath(folder), "") for folder in folders)


def _is_installed(place: str) -> bool:
    in_other_environment = not {"site-packages", "dist-packages"}.isdisjoint(place.split(os.sep))
    return in_other_environment or os.path.realpath(place).startswith(_installation())


def _refuse_replaced_packages() -> None:
    for place, modified in _permanent.items():
        if not os.path.exists(place) or os.stat(place).st_mtime_ns != modified:
            raise MissingToolError(
                f"{place} has changed since this process imported it, and cannot be imported again. "
                "Restart the process, or the cluster's workers."
            )


_opened: list[dict[Path, bool]] = []
"""While a file is being imported, whether each file that was opened was only read."""


@contextlib.contextmanager
def _files_read() -> Iterator[list[Path]]:
    """A list that holds, afterwards, the files that were read and not written."""
    _watch_opening()
    read: list[Path] = []
    _opened.append({})
    try:
        yield read
    finally:
        read += [path for path, only_read in _opened.pop().items() if only_read]


@functools.cache
def _watch_opening() -> None:
    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and _opened and isinstance(args[0], str | bytes | os.PathLike):
            path = Path(os.path.abspath(os.fsdecode(args[0])))
            _opened[-1][path] = _opened[-1].get(path, True) and not args[2] & (os.O_WRONLY | os.O_RDWR)

    sys.addaudithook(hook)
