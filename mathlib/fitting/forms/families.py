"""Which forms are worth trying on a piece, given what the function does there. No function is known by name."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from mathlib.fitting.analysis.landmarks import Landmark
from mathlib.fitting.analysis.shape import Shape
from mathlib.fitting.analysis.tails import Tail
from mathlib.fitting.forms.form import RAISED, Form
from mathlib.fitting.forms.parts import (
    SIGNED,
    SIZE,
    Exponential,
    Inverse,
    Lines,
    Log,
    Multiple,
    Offset,
    Part,
    Root,
    Square,
)

_HEADROOM = -16
"""A growing exponential is computed 2^16 times too small, so that only the last product can overflow."""


@dataclass(frozen=True)
class PieceLocation:
    """Where a piece lies."""

    side: int
    """-1 or 1; or 0 if it has inputs of both signs."""
    is_folded: bool
    """It holds each x together with -x."""
    touches_zero: bool
    landmarks: tuple[Landmark, ...]
    """The zeros, poles and branch points in it, other than x = 0."""


def forms_for(shape: Shape, place: PieceLocation, width: float, needs_subnormals: bool) -> list[Form]:
    """`width` is roughly the |x| at which the function's tails begin."""
    forms = list(_Families(shape, place, width, needs_subnormals).all())
    if place.is_folded:
        forms = [_with_parity(form, shape) for form in forms if shape.parity or form.base]
    return list(dict.fromkeys([*forms, *_through_tanh(shape, place)]))


def _with_parity(form: Form, shape: Shape) -> Form:
    if (shape.rest_parity if isinstance(form.base, Lines) else shape.parity) >= 0:
        return form
    if SIZE in form.factors and (form.variable == Square(SIZE) or not form.clamps_factors):
        first = form.factors.index(SIZE)
        factors = (*form.factors[:first], SIGNED, *form.factors[first + 1 :])
        return replace(
            form, factors=factors, variable=Square(SIGNED) if form.variable == Square(SIZE) else form.variable
        )
    return replace(form, is_odd=True)


def _through_tanh(shape: Shape, place: PieceLocation) -> Iterator[Form]:
    """The mean of the two asymptotes, plus half their difference times a tanh."""
    if not (shape.left and shape.right and place.touches_zero and (place.is_folded or not place.side)):
        return
    mean = tuple((a + b) / 2 for a, b in zip(shape.left.line, shape.right.line, strict=True))
    step, bend = ((b - a) / 2 for a, b in zip(shape.left.line, shape.right.line, strict=True))
    if bool(step) != bool(bend):
        base = Lines(mean, mean) if any(mean) else None  # type: ignore[arg-type]
        for variable in (Square(SIGNED), SIZE):
            yield Form(variable, (SIGNED,) * bool(bend), base, "tanh", step or bend, clamps_factors=False)


def _power(part: Part, power: float) -> tuple[Part, ...]:
    if power < 0:
        return (Inverse(part),) * int(0.5 - power) + (Root(part),) * (power % 1 != 0)
    return (part,) * int(power) + (Root(part),) * (power % 1 != 0)


class _Families:
    def __init__(self, shape: Shape, place: PieceLocation, width: float, needs_subnormals: bool) -> None:
        self._shape, self._place, self._width, self._needs_subnormals = shape, place, width, needs_subnormals
        self._u = SIZE if place.side else SIGNED
        self._origin = next((each for each in shape.landmarks if each.at == 0), Landmark(0.0))
        self._offsets = {each: Offset(self._u, abs(each.at) if place.side else each.at) for each in place.landmarks}
        self._tail = shape.tail(place.side) if place.side else None

    def all(self) -> Iterator[Form]:
        zeros = tuple(part for each, offset in self._offsets.items() for part in _power(offset, each.power))
        for local in dict.fromkeys((zeros, ())):
            for base, power in self._bases():
                for near_power in self._near_powers(base, power):
                    grows = power > 0 and not (self._tail and self._tail.exponent and (base or not self._has_line))
                    factors = _power(self._u, near_power) + local
                    for form in self._around(factors, near_power + len(local) - power, bool(base)):
                        yield replace(form, base=base, clamps_factors=not grows)
        yield from self._singular(zeros)

    @property
    def _has_line(self) -> bool:
        return bool(self._tail and any(self._tail.line))

    def _bases(self) -> Iterator[tuple[Part | None, float]]:
        """What may be subtracted from f, each with the power of |x| at which the remainder grows far out."""
        tail = self._tail or Tail()
        yield None, 1.0 if tail.slope else 0.0 if tail.constant else tail.power
        left = (self._shape.left or Tail()).line if self._place.is_folded else tail.line
        if any(tail.line) or any(left):
            yield Lines(left, tail.line), tail.power

    def _near_powers(self, base: Part | None, far_power: float) -> list[float]:
        """The powers of x to take out as a factor."""
        at_zero = self._origin.power
        if self._place.touches_zero and base is None:
            return list(dict.fromkeys((at_zero, 0.0)))
        return list(dict.fromkeys((0.0, max(far_power, 0.0), min(max(at_zero, 0.0), 1.0) if base else at_zero)))

    def _around(self, factors: tuple[Part, ...], excess: float, has_base: bool) -> Iterator[Form]:
        """`excess` is by how many powers of |x| the factors outgrow the function."""
        u = self._u
        for variable in (u, Square(u)):
            yield Form(variable, factors)
            for gain in (1.0, -1.0):
                yield Form(variable, factors, link="exp2", gain=gain)
                yield Form(variable, factors, link="reciprocal", gain=gain)
        inverses: list[Part] = [Inverse(u, self._width * k) for k in (0.25, 1, 2)] if self._place.side else []
        if not self._place.touches_zero:
            inverses += [Inverse(u, 0.0), Square(Inverse(u, 0.0))]
        damped = {each: factors + self._damping(each, excess) for each in inverses}
        yield from (Form(each, damped[each]) for each in inverses)
        for exponential in self._exponentials():
            unit = replace(exponential, raised=False)
            yield from (Form(variable, (*factors, exponential)) for variable in (u, Square(u)))
            yield from (Form(each, (*damped[each], exponential)) for each in inverses)
            if len(exponential.exponent) == 1 or not exponential.grows:
                tail = self._shape.tail(self._place.side or exponential.side) or Tail()
                vanishes = not exponential.grows and (has_base or not any(tail.line))
                scaled = factors + (exponential,) * vanishes
                yield Form(unit, scaled)
                yield from (Form(unit, scaled, link="reciprocal", gain=gain) for gain in (1.0, -1.0))

    @staticmethod
    def _damping(inverse: Part, excess: float) -> tuple[Part, ...]:
        return _power(inverse.inner if isinstance(inverse, Square) else inverse, max(excess, 0))

    def _exponentials(self) -> Iterator[Exponential]:
        """Those of both tails, even for a piece on one side of zero, since two pieces can then share one."""
        for side in (-1, 1):
            tail = self._shape.tail(side)
            if tail and tail.exponent:
                signed = tuple(c * side**k for k, c in enumerate(tail.exponent, 1))
                part = Exponential(SIZE, tail.exponent, 1) if self._place.side else Exponential(SIGNED, signed, side)
                yield replace(part, shift=_HEADROOM if part.grows else RAISED * self._needs_subnormals)

    def _singular(self, zeros: tuple[Part, ...]) -> Iterator[Form]:
        """Forms in the logarithm or root of the distance to a landmark. For zero and infinity, that is of |x|."""
        u, tail = self._u, self._tail or Tail()
        singular = {offset: each.logarithm for each, offset in self._offsets.items() if not each.is_smooth}
        if self._place.side:
            singular[u] = self._origin.logarithm if self._place.touches_zero else tail.logarithm  # type: ignore[index]
        for distance, logarithm in singular.items():
            for factors in dict.fromkeys((zeros, (), (distance,), (distance, *zeros))):
                yield Form(Log(distance), factors)
                yield Form(Root(distance), factors)
                yield from (Form(Log(distance), factors, link="exp2", gain=gain) for gain in (1.0, -1.0))
            if logarithm and not (self._place.is_folded and self._shape.parity < 0):
                for variable in (u, Inverse(u, 0.0), Inverse(u, self._width)):
                    yield Form(variable, base=Multiple(Log(distance), logarithm))
