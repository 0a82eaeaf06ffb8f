"""The user's Triton function or C++ expression, compiled for an AMD GPU and run in the emulator."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mathlib.accuracy import user_code
from mathlib.accuracy.planning.planned import PlannedCandidate, emulated
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.planning.selection import Overload
from mathlib.accuracy.planning.venue import Venue
from mathlib.accuracy.user_code import Expression
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.hip.bitcode import find_ocml
from mathlib.hip.emulator import AmdKernel, as_first_lane
from mathlib.hip.emulator.linker import control_constants
from mathlib.language import Language
from mathlib.languages import LANGUAGES


def emulated_user_code(
    code: Any, language: Language | None, overload: Overload, query: Query, venue: Venue
) -> PlannedCandidate:
    if language is None or language.unfused is None:
        titles = " or ".join(each.title for each in LANGUAGES.values() if each.unfused)
        raise UsageError(f"--emulate runs {titles} code, and {user_code.name_of(code)} is neither. Drop --emulate.")
    arch, signature, ftz = venue.target.arch, overload.signature, bool(query.ftz)
    assert arch is not None
    control_constants(arch, ftz)  # An unknown architecture could end the process inside the compiler.
    compiler = language.for_emulator()
    if compiler.OCML:
        venue = replace(venue, bitcode=(own := find_ocml(compiler.OCML)))
        if query.ocml and find_ocml(query.ocml).version != own.version:
            raise UsageError(
                f"{language.title} always links the ocml in its own wheel. Drop --ocml, or install another version."
            )
    name, entry = code.text if isinstance(code, Expression) else user_code.name_of(code), compiler.ENTRY
    subject = (code.text, overload.function.params) if isinstance(code, Expression) else user_code.compilable(code)
    assembly = compiler.llvm_assembly(subject, signature, arch, ftz)
    try:
        kernel = AmdKernel(entry, signature, as_first_lane(assembly))
        planned = emulated(signature, kernel, venue, ftz, {"digest": kernel.digest})
    except UnsupportedError as error:
        reason = str(error).partition(" Set MATHLIB_OCML")[0].replace(entry, "it")
        raise UnsupportedError(
            f"cannot emulate {name}: {reason} Only elementwise arithmetic without inline assembly can be emulated."
        ) from error
    assumptions = (language.unfused,) if _may_fuse(kernel.text, compiler.FUSES_INSIDE) else ()
    return replace(planned, via=language.name, details=planned.details | {"assumptions": assumptions})


def _may_fuse(assembly: str, intrinsics: Sequence[str]) -> bool:
    if any(f"@{each}." in assembly for each in intrinsics):
        return True
    has_product = re.search(r"= fmul |@llvm\.fmuladd\.", assembly)
    return bool(has_product and re.search(r"= f(add|sub) |= fptrunc .* to .*half|@llvm\.fmuladd\.", assembly))
