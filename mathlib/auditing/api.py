"""`mathlib.audit`: shares out the files, and reports each cause once."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from mathlib.auditing.findings import Audit, Finding, Place
from mathlib.auditing.source.files import files_mentioning, python_files
from mathlib.auditing.survey import Sighting, Survey, Surveyor
from mathlib.core.errors import UsageError

_FILES_AT_A_TIME = 16
_of_this_worker: list[Surveyor] = []


def audit(
    *paths: str | os.PathLike[str],
    exclude: Sequence[str] = (),
    workers: int = 1,
    progress: Callable[[float], None] | None = None,
) -> Audit:
    """Finds numerical faults in the kernels of these files and folders, without importing or running any of them.

    `exclude` adds to the patterns in pyproject.toml. `progress` is told the fraction that is done. The result does not
    depend on the number of `workers`, which are processes.
    """
    if not paths:
        raise UsageError("give the files or folders to audit.")
    files = python_files(paths, [exclude] if isinstance(exclude, str) else exclude)
    names, surveyor, survey = list(files), Surveyor(files), Survey()
    batches = [names[start : start + _FILES_AT_A_TIME] for start in range(0, len(names), _FILES_AT_A_TIME)]
    workers = min(workers, len(batches) // 2)
    parts = _in_parallel(files, batches, workers) if workers > 1 else map(surveyor.survey, batches)
    for done, part in enumerate(parts, start=1):
        survey.add(part)
        if progress:
            progress(done / len(batches))
    # A helper is judged at its calls, also when those are in files of its package that were not named.
    helpers: dict[Path, set[str]] = {}
    for each in survey.sightings:
        if each.finding.level == "error" and each.helper_name:
            helpers.setdefault(each.kernel[0], set()).add(each.helper_name)
    survey.add(surveyor.survey(sorted(files_mentioning(helpers, files))))
    return Audit(survey.functions, _findings(survey), tuple(sorted(survey.skipped)))


def _in_parallel(files: dict[Path, str], batches: list[list[Path]], workers: int) -> Iterator[Survey]:
    with ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(files,)) as pool:
        yield from pool.map(_survey_in_worker, batches)


def _start_worker(files: dict[Path, str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    _of_this_worker[:] = [Surveyor(files)]


def _survey_in_worker(paths: list[Path]) -> Survey:
    return _of_this_worker[0].survey(paths)


def _findings(survey: Survey) -> tuple[Finding, ...]:
    causes: dict[object, list[Sighting]] = {}
    for sighting in survey.sightings:
        if sighting.kernel not in survey.called:
            causes.setdefault(sighting.cause, []).append(sighting)
    findings: dict[tuple[str, int, int], Finding] = {}
    for each in sorted(map(_as_one, causes.values()), key=_rank):
        place = each.path, each.line, each.column
        if (first := findings.setdefault(place, each)).level == each.level:
            findings[place] = replace(first, edits=tuple(dict.fromkeys(first.edits + each.edits)))
    return tuple(findings[place] for place in sorted(findings))


def _rank(finding: Finding) -> tuple[object, ...]:
    """The gravest first, and of those the plainest."""
    order = ("nan", "infinity", "inaccurate", "masked", "lost-tail", "slow")
    return finding.level != "error", len(finding.variables), order.index(finding.kind), finding.path, finding.line


def _as_one(sightings: list[Sighting]) -> Finding:
    first = min((each.finding for each in sightings), key=_rank)
    alike = [each for each in sightings if each.finding.level == first.level]
    uses = {use for each in alike for use in (*each.uses, Place(each.finding.path, each.finding.line))}
    edits = [edit for each in alike for edit in each.finding.edits]
    return replace(first, uses=tuple(sorted(uses - {Place(first.path, first.line)})), edits=tuple(dict.fromkeys(edits)))
