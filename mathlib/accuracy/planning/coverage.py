"""Which inputs a measurement may take, and whether it sweeps, samples or searches them."""

from collections.abc import Sequence

from mathlib.accuracy.inputs.space import Axis, Space, ordinal_interval
from mathlib.accuracy.judging.device_judge import is_fused
from mathlib.accuracy.oracles.oracle import Oracle, UserOracle
from mathlib.accuracy.oracles.user_reference.fitting import CHECKED_INPUTS
from mathlib.accuracy.planning.planned import PlannedCandidate
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.planning.selection import Overload
from mathlib.accuracy.results.measurement import Coverage
from mathlib.accuracy.running.job import FUSED, MPMATH, NUMPY, STAGED, Engine
from mathlib.catalog import Signature
from mathlib.catalog.claim import Claim, Interval
from mathlib.core.errors import UsageError
from mathlib.core.floats import nearest_ends, ordinal_limits
from mathlib.core.formats import NARROW
from mathlib.core.request import Request

BESSEL_ORDERS = (0.0, 128.0)
"""The time that jn and yn take grows with the order, and NVIDIA documents no error beyond this."""
MAX_BESSEL_ORDER = 4096
_DIRECT_INPUTS = 1 << 12

Ranges = tuple[Interval | None, ...]


def input_ranges(overload: Overload, given: Ranges, request: Request | None = None) -> Ranges:
    """One for each argument, or none at all. They keep within what a request promises."""
    name, promised = overload.function.name, request.range if request else ()
    ranges = list(map(_common, _for_each_argument(overload, given), _for_each_argument(overload, promised)))
    if name in ("jn", "yn"):
        orders = ranges[0] = ranges[0] or BESSEL_ORDERS
        if max(map(abs, orders)) > MAX_BESSEL_ORDER:
            raise UsageError(f"{name} is measured up to the order {MAX_BESSEL_ORDER}. Narrow the first range.")
    return tuple(ranges) if any(ranges) else ()


def _for_each_argument(overload: Overload, given: Ranges) -> Ranges:
    """A single range applies to each argument of the overload's own dtype."""
    signature, name = overload.signature, overload.function.name
    if len(given) <= 1:
        return tuple(given[0] if given and dtype == signature.dtype else None for dtype in signature.args)
    if len(given) != len(signature.args):
        raise UsageError(f"{name} takes {len(signature.args)} argument(s): give one range, or one for each.")
    return given


def _common(given: Interval | None, promised: Interval | None) -> Interval | None:
    if not (given and promised):
        return given or promised
    lo, hi = max(given[0], promised[0]), min(given[1], promised[1])
    if lo > hi:
        raise UsageError(f"the range {given[0]}:{given[1]} is outside the request's range. Change one of them.")
    return lo, hi


def input_space(overload: Overload, ranges: Ranges, claims: Sequence[Claim]) -> Space:
    signature, axes = overload.signature, []
    primary = signature.args.index(signature.dtype)
    for position, dtype in enumerate(signature.args):
        interval = ranges[position] if ranges else None
        first, last = ordinal_interval(nearest_ends(interval, dtype), dtype) if interval else ordinal_limits(dtype)
        if interval and first > last:
            raise UsageError(f"the range {interval[0]}:{interval[1]} holds no {dtype}. Widen it.")
        regions = [claim.region for claim in claims if claim.region and claim.region.argument == position]
        ends = [ordinal_interval(each, dtype) for region in regions for each in region.intervals]
        cuts = tuple(cut for start, stop in ends for cut in (start, stop + 1))
        domain = (overload.function.domain,) if position == primary else ()
        axes.append(Axis(dtype, first, last, cuts, *domain))
    return Space(tuple(axes), primary)


def worth_tabulating(signature: Signature, space: Space, query: Query) -> bool:
    """Whether to screen with a table of the user's mpmath function, rather than settle its value at each input."""
    inputs = min(space.size, query.samples or query.budget or space.size)
    return (
        len(signature.args) == 1
        and max(signature.dtype.bits, signature.results[0].bits) <= 32
        and inputs > _DIRECT_INPUTS
    )


def choose_coverage(
    label: str, oracle: Oracle, space: Space, planned: PlannedCandidate, query: Query
) -> tuple[Engine, Coverage, int | None]:
    """The engine, the coverage and the input budget. Asking for as many inputs as there are gives a sweep."""
    gpu = planned.venue.gpu
    engine = NUMPY if oracle.is_quick else MPMATH
    if gpu and oracle.signature.dtype not in NARROW and oracle.screen(gpu.target.backend):
        engine = FUSED if is_fused(oracle, planned.candidate) else STAGED
    if query.exhaustive and space.size > engine.exhaustive_limit:
        raise UsageError(
            f"{label} in {oracle.signature.dtype} has {space.size:.2g} inputs, and an exhaustive run here may have at "
            f"most {engine.exhaustive_limit:.2g}. Use --search or --samples, or narrow it with --range."
        )
    asked = query.samples or query.budget
    by_default = max(engine.exhaustive_by_default, CHECKED_INPUTS * isinstance(oracle, UserOracle))
    if query.exhaustive or space.size <= min(asked or by_default, engine.exhaustive_limit):
        return engine, "exhaustive", None
    if query.search or query.budget:
        return engine, "searched", query.budget
    if query.samples or gpu is None:
        return engine, "sampled", query.samples or engine.default_samples
    return engine, "searched", engine.default_budget
