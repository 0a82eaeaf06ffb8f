"""Gather a function, the parts of ocml that it reaches and their models into one portable module."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.hip.bitcode import Bitcode
from mathlib.hip.emulator import models
from mathlib.hip.emulator.rewrite import plain, rewrite, with_integer_halves

_ARCHITECTURES = re.compile(r"gfx(90[024689ac]|94[0-2]|950|101[0-3]|103[0-6]|11[05][0-3]|120[01])")
_REFERENCE = re.compile(r"@(?!llvm\.|model\.)([\w.$]+)")
_FUNCTION = re.compile(
    r"^(?:define|declare) [^@\n]*@([\w.$]+)\(.*(?<!\{)$|^define [^@\n]*@([\w.$]+)\((?s:.*?)^\}", re.M
)


class Assembly:
    """A module of AMDGPU LLVM assembly, as LLVM prints it, whose parts are rewritten when first needed."""

    def __init__(self, text: str, origin: str) -> None:
        self.origin = origin
        self.types = with_integer_halves("\n".join(re.findall(r"^%[\w.]+ = type .*", text, re.M)))
        self._allowed_ulps = {key: float(ulp) for key, ulp in re.findall(r"^(!\d+) = !\{float (\S+)\}", text, re.M)}
        self._functions = {found[1] or found[2]: found[0] for found in _FUNCTION.finditer(text)}
        self._data = dict(re.findall(r"^@([\w.$]+) = (?!external ).*?\b((?:constant|alias) .*)", text, re.M))
        self._rewritten: dict[tuple[str, bool], tuple[str, tuple[models.AmdOperation, ...]]] = {}

    def defines(self, name: str) -> bool:
        return name in self._data or self._functions.get(name, "").startswith("define")

    def signature(self, name: str) -> list[str] | None:
        """The result and parameter types of a function that is declared or defined here."""
        if name not in self._functions:
            return None
        before, _, after = plain(self._functions[name].partition("\n")[0]).partition(f"@{name}(")
        return [before.split()[-1], *(param.split()[0] for param in after.partition(")")[0].split(",") if param)]

    def portable(self, name: str, ftz: bool) -> tuple[str, tuple[models.AmdOperation, ...]]:
        if name in self._data:
            return with_integer_halves(f"@{name} = internal {plain(self._data[name])}"), ()
        if (name, ftz) not in self._rewritten:
            self._rewritten[name, ftz] = rewrite(self._functions[name], self._allowed_ulps, ftz)
        return self._rewritten[name, ftz]


@lru_cache(maxsize=4)
def library(bitcode: Bitcode) -> Assembly:
    return Assembly(bitcode.text, f"{bitcode.path} ({bitcode.version})")


def control_constants(arch: str, ftz: bool) -> dict[str, str]:
    """What ocml reads to learn the architecture and the compiler's options: those of Triton and hipcc."""
    if not _ARCHITECTURES.fullmatch(arch):
        raise UsageError(f"cannot emulate {arch}: it is none of AMD's GPUs from gfx900 to gfx1201. Try hip:gfx942.")
    major, minor, stepping = int(arch[3:-2]), int(arch[-2]), int(arch[-1], 16)
    return {
        "__oclc_ISA_version": f"i32 {1000 * major + 100 * minor + stepping}",
        "__oclc_correctly_rounded_sqrt32": "i8 1",
        "__oclc_daz_opt": f"i8 {int(ftz)}",
        "__oclc_finite_only_opt": "i8 0",
        "__oclc_unsafe_math_opt": "i8 0",
        "__oclc_wavefrontsize64": f"i8 {int(major < 10)}",
    }


@dataclass(frozen=True)
class Linked:
    """Portable assembly that lacks only its models."""

    text: str
    operations: tuple[models.AmdOperation, ...]
    ftz: bool
    arch: str

    def models(self, shift: int = 0) -> dict[str, models.Model]:
        found = {each.symbol: models.model(each, shift, self.ftz, self.arch) for each in self.operations}
        return {symbol: model for symbol, model in found.items() if model}

    def complete(self, shift: int = 0, *, opaque_approximations: bool = False) -> str:
        """With the models. Approximate ones may be only declared, so that they stay visible through optimisation."""
        needed = self.models(shift).values()
        parts = [
            each.declaration if opaque_approximations and each.approximations else each.definition for each in needed
        ]
        if any(each.needs_two_over_pi for each in needed):
            parts.append(models.two_over_pi())
        return "\n".join((self.text, *parts))


def link(entry: str, modules: Sequence[Assembly], arch: str, ftz: bool) -> Linked:
    """The function `entry` and all that it reaches, each from the first module that defines it."""
    constants = control_constants(arch, ftz)
    parts = [module.types for module in modules]
    operations: dict[models.AmdOperation, None] = {}
    names = [entry]
    for name in names:
        if name in constants:
            parts.append(f"@{name} = internal constant {constants[name]}")
            continue
        text, used = _definer(name, modules).portable(name, ftz)
        parts.append(text)
        operations |= dict.fromkeys(used)
        names += [other for other in dict.fromkeys(_REFERENCE.findall(text)) if other not in names]
    return Linked("\n".join(parts), tuple(operations), ftz, arch)


def _definer(name: str, modules: Sequence[Assembly]) -> Assembly:
    definer = next((module for module in modules if module.defines(name)), None)
    if definer is None:
        raise UnsupportedError(
            f"{modules[-1].origin} does not define {name}. "
            "Set MATHLIB_OCML to an ocml.bc that does, such as the one in Triton's wheel."
        )
    called, defined = modules[0].signature(name), definer.signature(name)
    if called and defined and called != defined:
        first, second = (f"({', '.join(types[1:])}) -> {types[0]}" for types in (called, defined))
        raise UnsupportedError(f"{name} is called as {first}, but {definer.origin} defines it as {second}.")
    return definer
