"""What to tell someone whose request cannot be met: the nearest ones that can."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from mathlib.core.formats import Format
from mathlib.core.request import EVERYWHERE, KEYWORDS, Request, spelled
from mathlib.dispatch.requests.growth import Growth
from mathlib.dispatch.requests.implication import as_relative, implies, rounded_up


def nearest(request: Request, guarantees: Iterable[Request], fmt: Format, growth: Growth) -> list[Request]:
    """The least change, for each smallest set of keywords that it is enough to change."""
    best: dict[frozenset[str], Request] = {}
    relaxed = [each for guarantee in guarantees for each in _relaxed(request, guarantee, fmt, growth)]
    for each in sorted(relaxed, key=lambda each: _looseness(each, fmt)):
        best.setdefault(frozenset(key for key in KEYWORDS if getattr(each, key) != getattr(request, key)), each)
    least = [keys for keys in best if not any(other < keys for other in best)]
    return [best[keys] for keys in sorted(least, key=lambda keys: (len(keys), sorted(map(KEYWORDS.index, keys))))]


def as_keywords(request: Request) -> str:
    """As a Triton or Numba kernel writes it."""
    parts = [f'stored_as="{request.stored_as}"'] * bool(request.stored_as)
    parts += [f"{name}={spelled(value)}" for name, value in request.tolerances.items()]
    ends = ([spelled(end) if math.isfinite(end) else "None" for end in each or EVERYWHERE] for each in request.range)
    if pairs := [f"({lo}, {hi})" for lo, hi in ends]:
        parts.append(f"range={pairs[0]}" if len(pairs) == 1 else f"range=({', '.join(pairs)})")
    return ", ".join(parts + ["portable=True"] * request.portable)


def _relaxed(request: Request, guarantee: Request, fmt: Format, growth: Growth) -> Iterator[Request]:
    """The request, loosened in each way that lets this guarantee meet it."""
    positions = range(max(len(guarantee.range), len(request.range)))
    pairs = ((guarantee.range_of(position), request.range_of(position)) for position in positions)
    shared = tuple((max(one[0], other[0]), min(one[1], other[1])) for one, other in pairs)
    if any(lo > hi for lo, hi in shared):
        return
    narrowed = replace(request, range=shared)

    def loosened(needed_atol: float, **tolerance: float | None) -> Request:
        atol = request.atol if needed_atol <= request.atol_in(fmt) else rounded_up(needed_atol, 3)
        return replace(narrowed, atol=atol, **tolerance)  # type: ignore[arg-type]

    rtol, floor = as_relative(guarantee, fmt, growth)
    ulps = guarantee.max_ulp or rounded_up(rtol * 2.0**fmt.precision, 3)
    ways = [loosened(floor, max_ulp=None, rtol=max(rounded_up(rtol, 3), request.rtol or 0))]
    if request.max_ulp is not None:
        ways.append(loosened(guarantee.atol_in(fmt), max_ulp=max(ulps, request.max_ulp)))
    elif request.rtol is None:
        ways.append(loosened(max(floor, rtol * growth.greatest_under(narrowed, fmt))))
    yield from (each for each in ways if implies(guarantee, each, fmt, growth))


def _looseness(request: Request, fmt: Format) -> tuple[float, ...]:
    width = sum(min(hi, fmt.max) - max(lo, -fmt.max) for lo, hi in (each or EVERYWHERE for each in request.range))
    return request.max_ulp or 0, request.rtol or 0, request.atol_in(fmt), -width
