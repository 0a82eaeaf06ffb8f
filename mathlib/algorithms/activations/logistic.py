"""Activations and derivatives that are built on sigmoid.

Each is worked out at -|x| from e = exp(-|x|), where its whole value is in the tail. The other side follows from
sigmoid(x) = 1 - sigmoid(-x), and so f(x) = x + f(-x) for an activation and f'(x) = 1 - f'(-x) for its derivative.
"""

from mpmath import mp, mpf

from mathlib.algorithms.activations.arithmetic import Zero, over_one_plus, polynomial, within_four_ulp
from mathlib.algorithms.activations.decay import Decay, decay, decay_of_product, drop, size
from mathlib.algorithms.primitives.conversions import at_most
from mathlib.algorithms.primitives.sums import in_floats
from mathlib.core.formats import F64
from mathlib.ir import Ops, Value

_LOG1P = polynomial(
    "(log1p(e) - e) / e^2 up to 1",
    lambda e: (mp.log1p(e) - e) / e**2,
    (0, 1),
    lambda e: e * e / mp.log1p(e),
    -0.5,
    spare_bits=1,
)


def reflected(x: Value, below: Value) -> Value:
    """f(x) where f(x) + f(-x) = 1, from the lifted f(-|x|)."""
    return x.ops.select(x < 0.0, below * drop(x.format), x.ops.fma(below, -drop(x.format), 1.0))


def gated(x: Value, a: Value, below: Value) -> Value:
    """x f(x) for such an f, where a is |x| or so large that f(-a) has vanished."""
    return x.ops.fma(a * below, -drop(x.format), x.ops.select(x < 0.0, -0.0, x))


def lifted_log1p(e: Decay) -> Value:
    return e.scale.ops.fma(e.plain * _LOG1P(e.plain), e.lifted, e.lifted)


def _lifted_sigmoid(e: Decay) -> Value:
    return over_one_plus(e.lifted, e.plain)


def _over_square(e: Decay, *terms: Value) -> Value:
    """e / (1 + e)^2, lifted, times the sum of any `terms`."""
    return over_one_plus(e.lifted, e.scale.ops.fma(e.plain, e.plain, e.plain * 2.0), *terms)


def sigmoid(ops: Ops, x: Value) -> Value:
    return reflected(x, _lifted_sigmoid(decay(size(x))))


def silu(ops: Ops, x: Value) -> Value:
    return gated(x, size(x), _lifted_sigmoid(decay(size(x))))


def softplus(ops: Ops, x: Value) -> Value:
    return ops.fma(lifted_log1p(decay(size(x))), drop(x.format), ops.select(x < 0.0, 0.0, x))


def logsigmoid(ops: Ops, x: Value) -> Value:
    return ops.fma(lifted_log1p(decay(size(x))), -drop(x.format), ops.select(x > 0.0, -0.0, x))


def sigmoid_grad(ops: Ops, x: Value) -> Value:
    return _over_square(decay(size(x))) * drop(x.format)


def tanh_grad(ops: Ops, x: Value) -> Value:
    return _over_square(decay(size(x * 2.0))) * (4 * drop(x.format))


def silu_factor(a: mpf) -> mpf:
    return 1 + mp.exp(-a) - a


SILU_ZERO = "1.278464542761073795109358739022980155439"
_SILU_FACTOR = Zero.of("1 + exp(-a) - a", silu_factor, SILU_ZERO, slope=-1.25, reach=(-0.63, 0.63))


def silu_grad(ops: Ops, x: Value) -> Value:
    """At -a it is e (1 + e - a) / (1 + e)^2."""
    a = size(x)
    e, distance = decay(a), _SILU_FACTOR.distance(a)
    factor = ops.select(abs(distance) < 0.625, _SILU_FACTOR.value(distance), (1.0 - a) + e.plain)
    return reflected(x, _over_square(e, factor))


def gelu_tanh_slope() -> mpf:
    return mp.sqrt(8 / mp.pi)


def gelu_tanh_cubic() -> mpf:
    return gelu_tanh_slope() * mpf("0.044715")


def gelu_tanh_factor(a: mpf) -> mpf:
    return (
        1
        + mp.exp(-a * (gelu_tanh_slope() + gelu_tanh_cubic() * a * a))
        - a * (gelu_tanh_slope() + 3 * gelu_tanh_cubic() * a * a)
    )


_GELU_TANH_VANISHES_AT = 21.7
GELU_TANH_ZERO = "0.7524614220710162584879544432889160906054"
_GELU_TANH_FACTOR = Zero.of(
    "1 + exp(-z) - a dz/da for gelu_tanh", gelu_tanh_factor, GELU_TANH_ZERO, slope=-2.5, reach=(-0.38, 0.38)
)


def _gelu_tanh_rate(a: Value, times: int = 1) -> tuple[Value, Value]:
    """In two parts, the z / a of gelu_tanh(a) = a sigmoid(z). With `times` = 3, dz/da."""
    ops, precision = a.ops, a.format.precision
    linear, linear_low = in_floats(gelu_tanh_slope, bits=precision - 8)  # so that linear - rate is exact
    third, third_low = in_floats(lambda: times * gelu_tanh_cubic(), bits=precision)
    square = a * a
    rate = ops.fma(square, third, linear)
    low = ops.fma(square, third, linear - rate) + ops.fma(square, third_low, linear_low)
    return rate, ops.fma(ops.fma(a, a, -square), third, low)


def _gelu_tanh_decay(x: Value) -> tuple[Value, Decay]:
    a = at_most(abs(x), _GELU_TANH_VANISHES_AT)
    rate, low = _gelu_tanh_rate(a)
    return a, decay_of_product(a, rate, -a * low)


def gelu_tanh(ops: Ops, x: Value) -> Value:
    a, e = _gelu_tanh_decay(x)
    return gated(x, a, _lifted_sigmoid(e))


def gelu_tanh_grad(ops: Ops, x: Value) -> Value:
    """At -a it is e (1 + e - a dz/da) / (1 + e)^2, with e = exp(-z)."""
    a, e = _gelu_tanh_decay(x)
    (rate, low), distance = _gelu_tanh_rate(a, 3), _GELU_TANH_FACTOR.distance(a)
    is_near = abs(distance) < 0.375
    first = ops.select(is_near, _GELU_TANH_FACTOR.value(distance), ops.fma(-a, rate, 1.0))
    return reflected(x, _over_square(e, first, ops.select(is_near, 0.0, ops.fma(-a, low, e.plain))))


PLAIN = within_four_ulp(
    [F64],
    sigmoid=sigmoid,
    silu=silu,
    gelu_tanh=gelu_tanh,
    softplus=softplus,
    logsigmoid=logsigmoid,
    sigmoid_grad=sigmoid_grad,
    tanh_grad=tanh_grad,
    silu_grad=silu_grad,
    gelu_tanh_grad=gelu_tanh_grad,
)
