"""Follows a name through the imports of a package, by its files alone."""

from __future__ import annotations

import ast
import functools
from dataclasses import dataclass
from pathlib import Path

from mathlib.auditing.source.dialects import LIBRARIES
from mathlib.auditing.source.modules import Definition, Import, Module, Scope, UnreadableError

_MOST_HOPS = 16


@dataclass(frozen=True)
class External:
    """Something of which only the name is known, such as triton.language.exp."""

    dotted: str


@dataclass(frozen=True)
class Namespace:
    """A module or a folder whose source is at hand."""

    stem: Path
    """Without .py."""
    dotted: str


@dataclass(frozen=True)
class Assigned:
    syntax: ast.expr
    scope: Scope


Meaning = External | Namespace | Assigned | Definition


class Packages:
    def __init__(self) -> None:
        self.characters_held = 0
        self.module, self._found = functools.cache(self._load), functools.cache(self._find)
        self._exists = functools.cache(lambda stem: stem.is_dir() or _file_of(stem).is_file())

    def lookup(self, scope: Scope, name: str, hops: int = 0) -> list[Meaning]:
        """Each thing that the name may be. Nothing, if it is unbound."""
        if hops > _MOST_HOPS:
            return [External(name)]
        if home := scope.home_of(name):
            meanings: list[Meaning] = []
            for binding in home.bindings[name]:
                if isinstance(binding, Import):
                    meanings += self._imported(home.module, binding, hops + 1)
                elif isinstance(binding, ast.expr):
                    meanings.append(Assigned(binding, home))
                else:
                    meanings.append(binding or External(name))
            return meanings
        for star in scope.module.scope.star_imports:
            for source in self._imported(scope.module, star, hops + _MOST_HOPS // 4):
                if isinstance(source, Namespace) and (found := self._inside(source, name, hops + _MOST_HOPS // 4)):
                    return found
        return []

    def member(self, owner: Namespace, name: str, hops: int = 0) -> list[Meaning]:
        dotted = f"{owner.dotted}.{name}"
        found = [each for each in self._inside(owner, name, hops) if each != External(name)]
        return found or [Namespace(owner.stem / name, dotted) if self._exists(owner.stem / name) else External(dotted)]

    def _load(self, path: Path) -> Module:
        module = Module(path)
        self.characters_held += len(module.text)
        return module

    def _inside(self, owner: Namespace, name: str, hops: int) -> list[Meaning]:
        try:
            scope = self.module(_file_of(owner.stem).resolve()).scope
        except UnreadableError:
            return []
        is_submodule = scope.bindings.get(name) == [Import(name, 1)]  # from . import name
        return [] if is_submodule else self.lookup(scope, name, hops + 1)

    def _imported(self, module: Module, target: Import, hops: int) -> list[Meaning]:
        if not target.level and target.dotted.partition(".")[0] in LIBRARIES:
            return [External(target.dotted)]
        return self._found(module, target, hops)

    def _find(self, module: Module, target: Import, hops: int) -> list[Meaning]:
        parts, folders = [part for part in target.dotted.split(".") if part], module.path.parents
        if target.level:
            stem = folders[min(target.level, len(folders)) - 1]
        else:
            # A module inside a package does not hide another of the same name, so outer folders come first.
            roots = sorted(folders, key=lambda folder: self._exists(folder / "__init__"))
            if (root := next((folder for folder in roots if self._is_importable(folder, parts)), None)) is None:
                return [External(target.dotted)]
            stem = root
        found: list[Meaning] = [Namespace(stem, "")]
        for position, part in enumerate(parts):
            owner = found[0]
            if not isinstance(owner, Namespace):
                return [External(target.dotted)]
            if self._exists(owner.stem / part) and (position < len(parts) - 1 or not (position or target.level)):
                found = [Namespace(owner.stem / part, ".".join(parts[: position + 1]))]
            else:
                found = self.member(owner, part, hops)
        return found

    def _is_importable(self, folder: Path, parts: list[str]) -> bool:
        top = folder / parts[0]
        return self._exists(top) and (_file_of(top).is_file() or self._exists(top.joinpath(*parts[1:2])))


def _file_of(stem: Path) -> Path:
    return stem / "__init__.py" if stem.is_dir() else stem.parent / f"{stem.name}.py"
