// Functions of the normal distribution: normcdf(-a) = exp(-a^2 / 2) erfcx(a / sqrt(2)) / 2.
#include "activations.cuh"
#include "erf.cuh"

namespace double_double {

__device__ inline Scaled gaussian(double a) { return decay(times(two_product(a, a), 0.5)); }

// normcdf(-a) exp(a^2 / 2), for 0 <= a <= 2^32.
__device__ inline dd scaled_tail(double a) {
  dd t = times(SQRT_2, 0.5) * a;
  if (t.hi < 0.5) return times(1 - central_erf(t), 0.5) / unscaled(gaussian(a));
  if (t.hi < 32) return times(evaluate(ERFCX, t), 0.5);
  dd inverse = 1 / t;
  return times(evaluate(X_ERFCX, loose_product(inverse, inverse)) * inverse, 0.5);
}

// normcdf(-|x|)
__device__ inline Scaled lower_tail(double x) { return gaussian(bounded(x)) * Scaled{scaled_tail(abs(bounded(x))), 0}; }

__device__ inline Estimate gelu(double x) {
  if (!is_finite(x)) return limit(x, -0.0, x);
  return abs(x) < TINY ? half_of(x, NORMAL_PEAK.hi) : gated(x, reflected(x, lower_tail(x)));
}

__device__ inline Estimate gelu_grad(double x) {
  if (!is_finite(x)) return limit(x, -0.0, 1);
  if (is_beside(GELU_GRAD_ZERO, x)) return estimate(evaluate(GELU_GRAD_ZERO, x));
  double a = abs(bounded(x));
  return estimate(reflected(x, gaussian(a) * Scaled{scaled_tail(a) - NORMAL_PEAK * a, 0}));
}

__device__ inline Estimate log_ndtr(double x) {
  if (!is_finite(x)) return limit(x, x, -0.0);
  if (x >= 0) return estimate(log1p_of(-lower_tail(x)));
  if (x > -0x1p32) return estimate(log_of(scaled_tail(-x)) - times(two_product(x, x), 0.5));
  double logarithm = (log_of(-x) - log_of(NORMAL_PEAK)).hi;
  return barely_off(scaled(x) * scaled(-0.5 * x), 2 * logarithm / x / x);
}

}  // namespace double_double
