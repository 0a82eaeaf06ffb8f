// Activations and their derivatives, from e = exp(-|x|). Beside the zero of a derivative, a series takes over.
#include "exp.cuh"
#include "scaled.cuh"
#include "tables/activations.cuh"

namespace double_double {

// exp(-|z|). Beyond EXP_LIMIT it is only sure to be below 2^-1400.
__device__ inline Scaled decay(dd z) { return exp_of(abs(z.hi) < EXP_LIMIT ? -magnitude(z) : dd{-EXP_LIMIT, 0}); }

// A function with f(x) + f(-x) = 1, from its value at -|x|.
__device__ inline Scaled reflected(double x, Scaled below) { return x < 0 ? below : Scaled{1 - unscaled(below), 0}; }

// At an infinity or a NaN: `low` is the limit on the left, and `high` that on the right.
__device__ inline Estimate limit(double x, double low, double high) { return exact(x < 0 ? low : x > 0 ? high : x); }

__device__ inline Scaled logistic(dd z) {
  Scaled e = decay(z);
  return reflected(z.hi, {e.value / (unscaled(e) + 1), e.scale});
}

// x / 2 + square x^2, for |x| < TINY.
__device__ inline Estimate half_of(double x, double square) {
  return x == 0 ? exact(x) : barely_off(scaled(x) * scaled(0.5), 2 * square * sign(x) * larger(abs(x), NUDGE));
}

// Keeps x where every exponential here has long since vanished, so that its powers stay finite.
__device__ inline double bounded(double x) { return sign(x) * (abs(x) < EXP_LIMIT ? abs(x) : EXP_LIMIT); }

// x times a gate that rises from 0 to 1.
__device__ inline Estimate gated(double x, Scaled gate) {
  return estimate(scaled(x < 0 ? bounded(x) : x) * gate);
}

// Twice the argument of gelu_tanh's tanh. With `times` = 3, x times the derivative of that.
__device__ inline dd tanh_argument(double x, double times = 1) {
  return (two_product(x, x) * GELU_CUBIC * times + 1) * GELU_SLOPE * x;
}

// The derivative of x logistic(z) at -|x|, where `growth` is |x dz/dx|.
__device__ inline Scaled gate_grad(dd z, dd growth) {
  Scaled e = decay(z);
  dd sum = unscaled(e) + 1;
  return {e.value * (sum - growth) / (sum * sum), e.scale};
}

template <class Zero>
__device__ inline bool is_beside(const Zero& zero, double x) { return abs(x - zero.center) < GRADIENT_ZERO_REACH; }

__device__ inline Estimate sigmoid(double x) { return is_finite(x) ? estimate(logistic({x, 0})) : limit(x, 0, 1); }

__device__ inline Estimate silu(double x) {
  if (!is_finite(x)) return limit(x, -0.0, x);
  return abs(x) < TINY ? half_of(x, 0.25) : gated(x, logistic({x, 0}));
}

__device__ inline Estimate gelu_tanh(double x) {
  if (!is_finite(x)) return limit(x, -0.0, x);
  return abs(x) < TINY ? half_of(x, GELU_SLOPE.hi / 4) : gated(x, logistic(tanh_argument(bounded(x))));
}

__device__ inline Estimate softplus(double x) {
  if (!is_finite(x)) return limit(x, 0, x);
  Scaled excess = log1p_of(decay({x, 0}));
  if (x > 256) return barely_off(scaled(x), NUDGE);
  return x > 0 ? estimate(unscaled(excess) + x) : estimate(excess);
}

__device__ inline Estimate logsigmoid(double x) { return with_sign_of(-1, softplus(-x)); }

// tanh(softplus(x)) = n / (n + 2), where n = exp(x) (exp(x) + 2).
__device__ inline Scaled mish_gate(double x) {
  Scaled e = decay({x, 0});
  dd small = unscaled(e);
  if (x < 0) return {e.value * (small + 2) / (small * (small + 2) + 2), e.scale};
  dd square = times(small * small, 2);
  return {1 - square / (times(small, 2) + 1 + square), 0};
}

__device__ inline Estimate mish(double x) {
  if (!is_finite(x)) return limit(x, -0.0, x);
  return x == 0 ? exact(x) : gated(x, mish_gate(x));
}

__device__ inline Estimate sigmoid_grad(double x) {
  if (!is_finite(x)) return limit(x, 0, 0);
  if (abs(x) < SMALL) return x == 0 ? exact(0.25) : barely_off(scaled(0.25), -0.25 * larger(x * x, NUDGE));
  Scaled e = decay({x, 0});
  dd sum = unscaled(e) + 1;
  return estimate(e.value / (sum * sum), e.scale);
}

__device__ inline Estimate tanh_grad(double x) {
  Estimate quarter = sigmoid_grad(is_finite(x) ? 2 * bounded(x) : x);
  return {4 * quarter.hi, 4 * quarter.lo, quarter.scale, 4 * quarter.error};
}

__device__ inline Estimate silu_grad(double x) {
  if (!is_finite(x)) return limit(x, -0.0, 1);
  if (is_beside(SILU_GRAD_ZERO, x)) return estimate(evaluate(SILU_GRAD_ZERO, x));
  return estimate(reflected(x, gate_grad({x, 0}, {abs(bounded(x)), 0})));
}

__device__ inline Estimate gelu_tanh_grad(double x) {
  if (!is_finite(x)) return limit(x, -0.0, 1);
  if (is_beside(GELU_TANH_GRAD_ZERO, x)) return estimate(evaluate(GELU_TANH_GRAD_ZERO, x));
  double size = abs(bounded(x));
  return estimate(reflected(x, gate_grad(tanh_argument(size), tanh_argument(size, 3))));
}

// t + x sigmoid(x) (1 - t) (1 + t), where t is the gate.
__device__ inline Estimate mish_grad(double x) {
  if (!is_finite(x)) return limit(x, -0.0, 1);
  if (is_beside(MISH_GRAD_ZERO, x)) return estimate(evaluate(MISH_GRAD_ZERO, x));
  if (x > 40) return barely_off(scaled(1), unscaled(decay({2 * bounded(x), 0})).hi * (4 * bounded(x) - 2));
  Scaled gate = mish_gate(x), slope = logistic({x, 0});  // both have the same scale
  dd t = unscaled(gate);
  return estimate(gate.value + slope.value * (1 - t) * (t + 1) * bounded(x), gate.scale);
}

}  // namespace double_double
