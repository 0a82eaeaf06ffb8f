"""Reads the kernels of some files, and judges what is cut out of them."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from mathlib.auditing.cures import cure_for
from mathlib.auditing.findings import Finding, Place, Skipped
from mathlib.auditing.reading.cutting import cuts_of
from mathlib.auditing.reading.relevance import CallGraph
from mathlib.auditing.reading.statements import KernelReader
from mathlib.auditing.reading.terms import Site, sites_outward
from mathlib.auditing.source.modules import Definition, Module, UnreadableError
from mathlib.auditing.source.packages import Packages
from mathlib.auditing.verdicts import Judgement, Judging, where_to_mend
from mathlib.auditing.wording import finding_of, position
from mathlib.core.errors import UsageError

Function = tuple[Path, int]
"""The file and line of its definition."""

_MOST_CHARACTERS_HELD = 1_500_000
"""Of source that stays parsed from one file to the next. A syntax tree is about 100 times the size of its text."""


@dataclass(frozen=True)
class Sighting:
    finding: Finding
    cause: tuple[Path, int, int, int, int]
    kernel: Function
    helper_name: str
    """That of the kernel, if it returns a value, so that other files may call it."""
    uses: frozenset[Place]


@dataclass
class Survey:
    functions: int = 0
    sightings: list[Sighting] = field(default_factory=list)
    called: set[Function] = field(default_factory=set)
    skipped: set[Skipped] = field(default_factory=set)

    def add(self, other: Survey) -> None:
        self.functions += other.functions
        self.sightings += other.sightings
        self.called |= other.called
        self.skipped |= other.skipped


class Surveyor:
    def __init__(self, files: dict[Path, str]) -> None:
        """Only `files` get findings. Others are read for their helpers, and for their calls."""
        self._files, self._calls, self._survey = files, CallGraph(Packages()), Survey()

    def survey(self, paths: Iterable[Path]) -> Survey:
        self._survey, thresholds = Survey(), gc.get_threshold()
        gc.set_threshold(200_000, 2, 1)  # Scanning the syntax trees again and again took a third of the time.
        try:
            for path in paths:
                self._read(path)
        finally:
            gc.set_threshold(*thresholds)
        return self._survey

    def _read(self, path: Path) -> None:
        name = self._files.get(path)
        if self._calls.packages.characters_held > _MOST_CHARACTERS_HELD:
            self._calls = CallGraph(Packages())
            gc.collect()  # The trees are in cycles.
        try:
            module = self._calls.packages.module(path)
            if not (kernels := module.kernels) and name:
                module.check_syntax()
        except UnreadableError as error:
            self._survey.skipped |= {Skipped(name, error.line, error.reason, is_whole_file=True)} if name else set()
            return
        if name and kernels:
            self._survey.functions += len(kernels)
            self._survey.skipped |= {Skipped(name, *mistake) for mistake in module.pragmas.mistakes}
        called: set[Definition] = set()
        for kernel in self._calls.callers_first(kernels):
            if kernel in called:  # It has been judged at its calls, and so has whatever it calls.
                called.update(self._calls.callees(kernel))
            elif self._calls.may_hold_math(kernel):
                called |= self._read_kernel(kernel)
        self._survey.called |= {each.place for each in called}

    def _read_kernel(self, kernel: Definition) -> set[Definition]:
        """Returns the helpers that it called."""
        reader, judging = KernelReader(self._calls, kernel), Judging()
        seen: set[object] = set()
        for results in reader.passes():
            failing = 0
            for cut in sorted(cuts_of(results), key=lambda cut: len(cut.variables)):
                try:
                    verdict = judging.verdict(cut)
                    if verdict and (verdict.is_error or len(cut.variables) == 1 or not cut.root.sources & failing):
                        failing |= cut.root.sources
                        self._record(verdict, kernel, seen)
                except (UsageError, RecursionError):
                    self._skip(cut.root.site, "an expression is too large to judge. See the limits in docs/audit.md.")
        for site, reason in reader.skipped:
            self._skip(site, reason)
        return reader.called - {kernel}

    def _record(self, found: Judgement, kernel: Definition, seen: set[object]) -> None:
        verdict = where_to_mend(found, self._is_audited)
        if verdict is None:
            return
        sites = [*sites_outward(found.cause.site), verdict.site, found.site]
        identity = (*(site.syntax for site in sites), verdict.case, verdict.doubt)
        if identity in seen or any(map(_is_ignored, sites)):
            return
        seen.add(identity)
        path = self._files[verdict.site.frame.module.path]
        finding = finding_of(verdict, cure := cure_for(verdict, path), path)
        if finding.level == "note" and len(finding.variables) > 1 and not verdict.doubt and not cure:
            return  # Nearly any product of two values overflows somewhere.
        uses = frozenset(self._place(site) for site in list(sites_outward(verdict.site))[1:2])
        cause = next(site for site in sites if self._is_audited(site.frame.module))
        span = cause.syntax.lineno, cause.syntax.col_offset, *position(cause)
        is_helper = kernel.scope.module.path in self._files and kernel.returns_value
        self._survey.sightings.append(
            Sighting(finding, (cause.frame.module.path, *span), kernel.place, kernel.syntax.name * is_helper, uses)
        )

    def _is_audited(self, module: Module) -> bool:
        return module.path in self._files

    def _place(self, site: Site) -> Place:
        path = site.frame.module.path
        return Place(self._files.get(path) or os.path.relpath(path), position(site)[0])

    def _skip(self, site: Site | None, reason: str) -> None:
        if site and self._is_audited(site.frame.module) and not _is_ignored(site):
            self._survey.skipped.add(Skipped(self._files[site.frame.module.path], position(site)[0], reason))


def _is_ignored(site: Site) -> bool:
    lines = range(site.syntax.lineno, position(site)[0] + 1)
    return not site.frame.module.pragmas.ignored.isdisjoint(lines)
