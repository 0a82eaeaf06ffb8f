"""The user's own functions: naming them, and loading them from files."""

from __future__ import annotations

import hashlib
import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mathlib.accuracy.user_code.binding import BoundFunction, inputs_of, parameters_of
from mathlib.accuracy.user_code.importing import Digests, UserModule, first_changed
from mathlib.core.errors import UsageError, suggestion
from mathlib.core.files import user_path
from mathlib.languages import language_of

_PROCESS = uuid.uuid4()
_modules: dict[Path, tuple[uuid.UUID, UserModule]] = {}
"""The latest import of each file, and the process that asked for it."""


@dataclass(frozen=True)
class Expression:
    """CUDA or HIP C++ in the variables of the function that it is measured against."""

    text: str


@dataclass(frozen=True)
class FileFunction:
    """`path.py:name`. Each process loads it for itself, and must find the files as the first one found them."""

    path: Path
    name: str
    label: str | None = field(default=None, compare=False)
    """What a report calls it, if its name is not enough."""
    asker: uuid.UUID = field(default=_PROCESS, compare=False, repr=False)
    """A cluster's worker imports the file afresh for each command."""
    digests: Digests = field(default_factory=dict, compare=False, repr=False)
    """Filled in by the first load, and carried to the workers."""

    @classmethod
    def parse(cls, text: str) -> FileFunction | None:
        path, _, name = text.strip().rpartition(":")
        if text.strip().lower().endswith(".py"):
            raise UsageError(f"name the function too, as in {text}:my_function.")
        path = path.removesuffix(":")  # pytest writes two colons
        if name.isidentifier() and os.path.isfile(f"{path}.py"):
            raise UsageError(f"name the file with its suffix, as in {path}.py:{name}.")
        return cls(Path(os.path.realpath(user_path(path))), name) if path.lower().endswith(".py") else None

    def load(self) -> Any:
        user_module = self._module()
        user_module.use()
        module = user_module.module
        function: Any = module
        for name in self.name.split("."):
            function = getattr(function, name, None)
        if not callable(function):
            hint = suggestion(self.name, (name for name, value in vars(module).items() if callable(value)))
            raise UsageError(f"{self.path} defines no function {self.name!r}.{hint}")
        return function

    def __call__(self, *args: Any) -> Any:
        function = self.load()
        with self._module().running():
            return function(*args)

    def _module(self) -> UserModule:
        asker, module = _modules.get(self.path, (None, None))
        if module and asker == self.asker and self.digests and self.digests.items() <= module.digests.items():
            return module
        if changed := first_changed(self.digests):
            raise UsageError(
                f"{changed} was edited during the run, or differs between the workers. Run the command again."
            )
        if not module or asker != self.asker or first_changed(module.digests):
            module = UserModule(self.path)
            _modules[self.path] = self.asker, module
        if not self.digests:
            self.digests.update(module.digests)
        elif any(module.digests.setdefault(path, wanted) != wanted for path, wanted in self.digests.items()):
            raise UsageError(f"{self.path}, or a file that it reads, was edited during the run. Run the command again.")
        return module


def told_apart(functions: Sequence[Any]) -> list[Any]:
    """Functions of one name in different files get labels such as a/kernel.py:f."""

    def labelled(function: FileFunction) -> FileFunction:
        paths = {each.path for each in functions if isinstance(each, FileFunction) and each.name == function.name}
        if len(paths) == 1:
            return function
        return replace(function, label=f"{function.path.relative_to(os.path.commonpath(list(paths)))}:{function.name}")

    return [labelled(each) if isinstance(each, FileFunction) else each for each in functions]


def loaded(function: Any) -> Any:
    """The object itself, to inspect or compile. To run a `FileFunction`, call that, so that it can import."""
    function = _unbound(function)
    return function.load() if isinstance(function, FileFunction) else function


def _unbound(function: Any) -> Any:
    return function.function if isinstance(function, BoundFunction) else function


def constants_of(function: Any) -> Mapping[str, Any]:
    return function.constants if isinstance(function, BoundFunction) else {}


def compilable(function: Any) -> Any:
    """A function of a kernel language as one of its inputs alone, in that language."""
    inner, constants = loaded(function), constants_of(function)
    if not constants or (language := language_of(inner)) is None:
        return inner
    parameters, inputs = parameters_of(inner) or {}, inputs_of(inner, constants)
    values = {name: constants.get(name, each.default) for name, each in parameters.items() if name not in inputs}
    args = (f"{name}={name}" if each.kind == each.KEYWORD_ONLY else name for name, each in parameters.items())
    source = f"def with_constants({', '.join(inputs)}):\n    return function_to_bind({', '.join(args)})\n"
    return language.launcher().device_function(source, {"function_to_bind": inner}, values)


def name_of(function: Any) -> str:
    if isinstance(function, BoundFunction):
        values = ", ".join(f"{name}={value!r}" for name, value in sorted(function.constants.items()))
        return f"{name_of(function.function)}({values})"
    if isinstance(function, FileFunction):
        return function.label or function.name
    return str(getattr(function, "__name__", type(function).__name__))


def files_of(function: Any) -> list[Path]:
    """Those that a `FileFunction` is known to depend on."""
    function = _unbound(function)
    return [function.path, *function.digests] if isinstance(function, FileFunction) else []


def fingerprint(function: Any) -> str | None:
    """Changes with the file and all that it depends on, so that a run cannot resume across an edit."""
    if not isinstance(function := _unbound(function), FileFunction):
        return None
    function.load()
    in_order = [digest for _, digest in sorted(function.digests.items())]
    return hashlib.sha256(" ".join(in_order).encode()).hexdigest()[:16]
