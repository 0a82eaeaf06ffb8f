"""Where code runs: a back end and, optionally, an architecture."""

import re
from dataclasses import dataclass

from mathlib.core.errors import UsageError

_SPELLINGS = {
    "cuda": re.compile(r"cuda|(?:cuda:(?:sm_?)?|sm_?)(?P<arch>\d{1,2}\.?\d)[af]?"),
    "hip": re.compile(
        r"hip|rocm|(?:hip:|rocm:)?(?P<arch>gfx\d{1,2}(?:[0-9a-f]{2}(?:-strict)?|(?:-\d)?-generic))(?::[a-z]+[+-])*"
    ),
    "cpu": re.compile(r"cpu"),
}


@dataclass(frozen=True)
class Target:
    backend: str
    arch: str | None = None

    def __str__(self) -> str:
        return f"{self.backend}:{self.arch}" if self.arch else self.backend


def parse_target(spelling: str | Target) -> Target:
    if isinstance(spelling, Target):
        return spelling
    for backend, pattern in _SPELLINGS.items():
        if match := pattern.fullmatch(str(spelling).strip().lower()):
            arch = match.groupdict().get("arch")
            return Target(backend, arch.replace(".", "") if arch else None)
    raise UsageError(f"unknown target {spelling!r}. Use cuda, cuda:90, sm_90a, hip, hip:gfx942, gfx942 or cpu.")
