"""`mathlib.fit`."""

from __future__ import annotations

import os
import shlex
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mathlib.accuracy import user_code
from mathlib.accuracy.gpu import Gpu
from mathlib.core.errors import UsageError
from mathlib.core.files import output_path, write_atomically
from mathlib.core.formats import Format
from mathlib.core.numbers import is_real
from mathlib.core.request import Request, spelled
from mathlib.fitting import emitters
from mathlib.fitting.compiled import can_run, runs_on
from mathlib.fitting.ownership import check_replaceable, stamped
from mathlib.fitting.platform import Platform, platform_of
from mathlib.fitting.problem import Problem
from mathlib.fitting.result import FittedCode, bound_in_words, error_in_words
from mathlib.fitting.session import Progress, Session
from mathlib.language import Language
from mathlib.proof.device import nvidia_gpu

TIME_LIMIT = 120.0
"""Seconds of searching, by default. Proofs do not count."""


@dataclass(frozen=True, eq=False)
class Fit:
    name: str
    function: str
    """The formula, or the mpmath function's name."""
    dtype: Format
    request: Request
    variants: tuple[FittedCode, ...]
    """One for each target whose own instructions make it cheaper, and last the portable one."""
    source: str
    """The text of the file."""

    @property
    def error(self) -> float:
        """The greatest of any variant that `atol` does not excuse: in ULPs, relative or absolute, as the request is."""
        return max(each.error or 0.0 for each in self.variants)

    def __str__(self) -> str:
        lines = [f"{self.name}(x) = {self.function}", f"  {bound_in_words(self.request, self.dtype)}"]
        for each in self.variants:
            typed = f", against {each.typed_cost:.3g} for the formula as typed" if each.typed_cost else ""
            lines += [
                f"{each.target}: error {error_in_words(each.error or 0, self.request)}; cost {each.cost:.3g}{typed}"
            ]
            lines += [f"  {line}" for line in (*each.description, *_remarks(each), f"basis: {each.basis}")]
        return "\n".join(lines)


def fit(
    function: str | Callable[..., Any],
    *,
    name: str | None = None,
    dtype: Any = "float32",
    max_ulp: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    range: Any = None,
    portable: bool = False,
    stored_as: Any = None,
    target: str | Sequence[str] | None = None,
    via: str | None = None,
    output: str | os.PathLike[str] | None = None,
    time_limit: float = TIME_LIMIT,
    progress: Progress | None = None,
) -> Fit:
    """Make a fast device function from a formula, and prove its accuracy on every input.

    Args:
        function: A formula in x, a function of one mpmath number, or "file.py:name" for such a function.
        name: Of the device function. By default the output file's, or else "fitted".
        dtype: float32, bfloat16 or float16.
        max_ulp: A result passes if its error meets this or `rtol`, or is at most `atol`.
        rtol: See `max_ulp`.
        atol: See `max_ulp`.
        range: A closed interval `(lo, hi)` that the caller promises. None leaves an end open.
        portable: The same as `target="portable"`.
        stored_as: In place of `max_ulp` and `rtol`: the type that the float32 result will be rounded to.
        target: One or several of cuda, hip, an architecture such as sm_75, and portable. By default cuda and hip.
        via: triton, numba, cute or cpp. By default cpp for a .hpp output, and otherwise triton.
        output: The file to write, once the code is proven. One that exists must be as `fit` wrote it.
        time_limit: Seconds that the search may take.
        progress: Called with what is being done, and which fraction of that is finished.

    Raises:
        MathlibError: With the cause and the cure, if the input is bad or the bound cannot be met.
    """
    request = Request(max_ulp, rtol, atol, range, stored_as=stored_as)
    from_file = user_code.FileFunction.parse(function.strip()) if isinstance(function, str) else None
    path = None if output is None else output_path(output, user_code.files_of(from_file or function))
    language = emitters.language_for(path, via)
    name = (path.stem if path else "fitted") if name is None else name
    emitters.check_name(name, language)
    platforms = _platforms(target, portable, language)
    if not is_real(time_limit) or not time_limit > 0:
        raise UsageError(f"the time limit must be a number of seconds above 0, not {time_limit!r}.")
    problem = Problem.of(function, dtype, request)
    if path:
        check_replaceable(path)
    session = Session(problem, time_limit, progress or (lambda doing, done: None), language.name, nvidia_gpu())
    variants = _proven(session, platforms, language.name, nvidia_gpu())
    fmt = problem.allowance.fmt
    command = _command(function, name, fmt, request, platforms, language.name, path)
    heading = _heading(name, problem, request, variants, session.assumptions, command)
    text = emitters.source(language.name, name, fmt, variants, heading, returns_float32=stored_as is not None)
    source = stamped(text, language.fitted.comment)
    session.check_is_proven(source, variants)
    if path:
        check_replaceable(path)  # again, since a search can take minutes
        write_atomically(path, source)
    return Fit(name, problem.exact.label, fmt, request, tuple(variants), source)


def find(function: str | Callable[..., Any], dtype: Any, request: Request, target: str = "portable") -> FittedCode:
    """Code for one target, for a caller that will prove it. In float32 it has passed only half a million samples."""
    session = Session(Problem.of(function, dtype, request), TIME_LIMIT, lambda doing, done: None)
    platform = platform_of(target)
    passed = session.prove({platform: session.search(platform)[0]}, is_complete=False)
    return session.described(platform, passed[platform][0])


def _platforms(target: str | Sequence[str] | None, portable: bool, language: Language) -> list[Platform]:
    """One for each back end, and last the portable one. Of two architectures, the one with fewer instructions stays."""
    named = [target] if isinstance(target, str) else list(target or ())
    named = [each for text in named for each in str(text).split(",")]
    default = [] if portable else list(language.flushes_by_default)
    chosen = sorted(map(platform_of, named or default), key=lambda each: -len(each.hardware.instructions))
    by_backend = {each.backend: each for each in chosen if each.backend}
    if portable and by_backend:
        raise UsageError("portable code has no target of its own. Leave out portable, or the target.")
    if others := by_backend.keys() - language.flushes_by_default.keys():
        raise UsageError(
            f"{language.title} runs only on {' and '.join(language.flushes_by_default)}. Leave out the target "
            f"{by_backend[others.pop()]}, or choose another language with --via."
        )
    return [*(by_backend[backend] for backend in sorted(by_backend)), platform_of("portable")]


def _proven(session: Session, platforms: list[Platform], language: str, gpu: Gpu | None) -> list[FittedCode]:
    """A target has a variant of its own only if that is cheaper than the portable one."""
    portable = platforms[-1]
    runs_file = gpu is not None and can_run(language)
    drafts = {each: session.best(each) for each in platforms if each is portable or session.gains_from(each)}
    fallback = drafts[portable].program
    drafts = {key: draft for key, draft in drafts.items() if key is portable or draft.cost < key.costs.of(fallback)}
    variants = []
    for platform, (draft, error) in session.prove(drafts, runs_file).items():
        variant = session.described(platform, draft)
        table = platform.hardware.instructions
        is_approximate = any(table[name].errors for name in variant.routine.instructions)
        basis = "every input, " + ("by the instructions' documented errors" if is_approximate else "in IEEE arithmetic")
        if gpu and runs_file and runs_on(variant, gpu):
            basis += f"; and every input again, compiled from this file and run on an {gpu.name}"
        basis += "".join(f"; assuming that {each}" for each in session.assumptions)
        variants.append(replace(variant, error=error, basis=basis))
    return variants


def _remarks(variant: FittedCode) -> list[str]:
    return ["uses float64, since no float32 form met the bound: slow on most consumer GPUs"] * variant.uses_float64


def _command(
    function: Any, name: str, fmt: Format, request: Request, platforms: list[Platform], language: str, path: Path | None
) -> str:
    """With every default spelled out, so that it goes on giving this file."""
    files = user_code.files_of(function)
    subject = (
        function.strip()
        if isinstance(function, str)
        else f"{files[0].name if files else 'FILE.py'}:{user_code.name_of(function)}"
    )
    words = ["mathlib", "fit", " ".join(subject.split()), "--name", name, "--dtype", fmt.name]
    words += ["--stored-as", str(request.stored_as)] * bool(request.stored_as)
    for option, tolerance in (("--max-ulp", request.max_ulp), ("--rtol", request.rtol), ("--atol", request.atol)):
        words += [] if tolerance is None else [option, spelled(tolerance)]
    words += ["--range", ":".join(map(spelled, request.range_of(0)))] * bool(request.range)
    words += [word for each in platforms[:-1] or platforms for word in ("--target", str(each))]
    return shlex.join([*words, "--via", language, *(["-o", path.name] if path else [])])


def _heading(
    name: str,
    problem: Problem,
    request: Request,
    variants: Sequence[FittedCode],
    assumptions: Sequence[str],
    command: str,
) -> list[str]:
    bound = f"Bound: {bound_in_words(request, problem.allowance.fmt)}, under any flush and fusion option."
    standing = f"assumes that {'; and that '.join(assumptions)}. It is" if assumptions else "is proven"
    lines = [f"Written by `mathlib fit`. The bound {standing} for this code as it stands: do not edit it.", ""]
    lines += [f"{name}(x) = {problem.exact.label}", "", *textwrap.wrap(bound, 116, subsequent_indent="  ")]
    for each in variants:
        text = f"{each.target}: at most {error_in_words(each.error or 0, request)}. Basis: {each.basis}."
        lines += textwrap.wrap(
            " ".join([text, *(f"It {remark}." for remark in _remarks(each))]), 116, subsequent_indent="  "
        )
    return [*lines, "", command]
