"""What a kernel language tells the rest of mathlib about itself. Each fills in one `Language`, in its `record`."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import ModuleType

from mathlib import dispatch
from mathlib.catalog import Signature
from mathlib.catalog.claim import Claim
from mathlib.core.errors import MissingToolError
from mathlib.core.formats import F32, F64, Format
from mathlib.language.fitted import FittedFile


@dataclass(frozen=True)
class Language:
    name: str
    """That of its folder, of its extra, and in `--via`."""
    title: str
    """In prose. `--via` takes this too."""
    flushes_by_default: Mapping[str, bool]
    """For each back end that it runs on."""
    fitted: FittedFile
    package: str | None = None
    """What it imports. None if the measuring engine compiles it into its own kernels, with no launcher."""
    distribution: str | None = None
    """What installs `package`."""
    function_modules: tuple[str, ...] = ()
    """A user's function is in this language if the module of its type or decorator begins with one of these."""
    stubs: Callable[[], str] | None = None
    """Writes the text of the folder's functions.py."""
    unfused: str | None = None
    """How its code is compiled for the emulator, as an assumption. None if it cannot be emulated."""
    own_claims: Mapping[tuple[str, str], Claim] = field(default_factory=dict)
    """By back end and function: where its own float32 operation, not the vendor's, serves a plain call."""

    def claims(self, name: str, signature: Signature, backend: str, output: int = 0) -> tuple[Claim, ...]:
        """The bounds on a plain call."""
        own, result = self.own_claims.get((backend, name)), signature.results[output]
        if own is None or result == F64 or not isinstance(result, Format):
            return dispatch.claims(name, signature, backend, output)
        return (own if result == F32 else own.after_rounding(result),)

    def launcher(self) -> ModuleType:
        """Has `library` and `user`, which run a function over arrays on the GPU, `device_function` and `version`."""
        return self._module("launch")

    def for_emulator(self) -> ModuleType:
        """Has `llvm_assembly`, the name of its `ENTRY`, the `OCML` that it must link if any, and `FUSES_INSIDE`."""
        return self._module("for_emulator")

    def _module(self, name: str) -> ModuleType:
        try:
            return importlib.import_module(f"mathlib.{self.name}.{name}")
        except MissingToolError:
            raise
        except ImportError as error:
            raise MissingToolError(f"{self.name} cannot be imported: {error}") from error
