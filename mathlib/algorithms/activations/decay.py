"""exp(-a), kept as a multiple of a large power of two until the last operation, so that nothing underflows early."""

from dataclasses import dataclass

from mpmath import mp

from mathlib.algorithms.activations.arithmetic import polynomial
from mathlib.algorithms.primitives.conversions import at_most
from mathlib.algorithms.primitives.exponential import LOG2_E, power_of_two
from mathlib.algorithms.primitives.sums import in_floats, shifter
from mathlib.core.formats import F32, F64, Format
from mathlib.ir import Value

LIFT = {F32: 64, F64: 128}
"""A lifted number is 2 to this power times its true value."""

VANISHES_AT = {F32: 116.0, F64: 760.0}
"""Here exp(-a) rounds to zero even after a multiplication by 10^4, and is still normal when lifted."""

_REACH = 0.3470
_EXCESS = polynomial(
    "(expm1(r) - r) / r^2", lambda r: (mp.expm1(r) - r) / r**2, (-_REACH, _REACH), lambda r: r * r / mp.exp(r), 0.5
)


def drop(fmt: Format) -> float:
    """The factor that takes a lifted number to its true value."""
    return 2.0 ** -LIFT[fmt]


@dataclass(frozen=True)
class Decay:
    """The lifted number (1 + excess) scale."""

    excess: Value
    scale: Value

    @property
    def lifted(self) -> Value:
        return self.scale.ops.fma(self.excess, self.scale, self.scale)

    @property
    def plain(self) -> Value:
        """It may have underflowed, so it is only for adding to a number near 1."""
        return self.lifted * drop(self.scale.format)

    def times(self, factor: Value) -> Value:
        """The lifted product, rounded once."""
        scaled = factor * self.scale
        return factor.ops.fma(scaled, self.excess, scaled)


def size(x: Value) -> Value:
    """|x|, up to where exp(-|x|) has vanished."""
    return at_most(abs(x), VANISHES_AT[x.format])


def decay(a: Value, rest: Value | None = None) -> Decay:
    """exp(rest - a) for a from 0 to VANISHES_AT, where `rest` is as small as a rounding error."""
    ops = a.ops
    shifted, twos = _whole_twos(-a)
    high, low = in_floats(lambda: mp.ln2, bits=a.format.precision)
    reduced = ops.fma(twos, -high, -a)  # exact
    return _from_reduced(shifted, ops.fma(twos, -low, reduced) if rest is None else reduced + ops.fma(twos, -low, rest))


def decay_of_product(a: Value, rate: Value, rest: Value) -> Decay:
    """exp(rest - a rate), for |rest| below about 1/4. The product is never rounded, as exp would magnify that."""
    ops, fmt = a.ops, a.format
    shifted, twos = _whole_twos(ops.fma(-a, rate, rest))
    high, low = in_floats(lambda: mp.ln2, bits=fmt.precision - fmt.emax.bit_length() - 1)  # twos * high is exact
    return _from_reduced(shifted, ops.fma(-a, rate, twos * -high) + ops.fma(twos, -low, rest))


def _whole_twos(exponent: Value) -> tuple[Value, Value]:
    """The whole number nearest to exponent / log(2): in the low bits of a float, and as a float."""
    offset = shifter(exponent.format)
    shifted = exponent.ops.fma(exponent, LOG2_E, offset)
    return shifted, shifted - offset


def _from_reduced(shifted: Value, reduced: Value) -> Decay:
    ops, fmt = shifted.ops, shifted.format
    return Decay(ops.fma(reduced * reduced, _EXCESS(reduced), reduced), power_of_two(shifted.bits, fmt, LIFT[fmt]))
