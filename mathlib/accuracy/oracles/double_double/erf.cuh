// The error functions: a series for erf below 1/2, and erfc(x) = exp(-x^2) erfcx(x) beyond.
#include "exp.cuh"
#include "tables/erf.cuh"

namespace double_double {

// For |x| <= 1/2.
__device__ inline dd central_erf(dd x) { return evaluate(ERF_OVER_X, loose_product(x, x)) * x; }

// For 1/2 <= x < 32.
__device__ inline Scaled tail_erfc(dd x) {
  Scaled gaussian = exp_of(-loose_product(x, x));
  return {gaussian.value * evaluate(ERFCX, x), gaussian.scale};
}

// erfc(x) 2^scale, for x that is not NaN.
__device__ inline Estimate scaled_erfc(dd x, int scale) {
  if (abs(x.hi) < 0.5) return estimate(1 - central_erf(x), scale);
  if (x.hi >= 32) return far_below();
  if (x.hi < -10) return just_inside(power_of_two(scale + 1));
  Scaled tail = tail_erfc(magnitude(x));
  return x.hi > 0 ? estimate(tail.value, tail.scale + scale) : estimate(2 - unscaled(tail), scale);
}

__device__ inline Estimate erf(double x) {
  if (abs(x) < NUDGE) return proportional(x, ERF_OVER_X.head[0]);
  if (abs(x) < 0.5) return estimate(central_erf({x, 0}));
  if (abs(x) < 10) return with_sign_of(x, estimate(1 - unscaled(tail_erfc({abs(x), 0}))));
  return is_finite(x) ? just_inside(sign(x)) : is_nan(x) ? invalid() : exact(sign(x));
}

__device__ inline Estimate erfc(double x) {
  if (!is_finite(x)) return is_nan(x) ? invalid() : exact(1 - sign(x));
  return scaled_erfc({x, 0}, 0);
}

__device__ inline Estimate normcdf(double x) {
  if (!is_finite(x)) return is_nan(x) ? invalid() : exact(x > 0);
  return scaled_erfc(times(SQRT_2, -0.5) * x, -1);
}

__device__ inline Estimate erfcx(double x) {
  if (!is_finite(x)) return exact(x > 0 ? 0 : -x);
  if (x >= 32) {
    Parts parts = split(x);
    dd inverse = reciprocal(parts.mantissa), small = times(inverse, power_of_two(-clamp(parts.exponent, 0, 200)));
    return estimate(evaluate(X_ERFCX, loose_product(small, small)) * inverse, -parts.exponent);
  }
  if (x >= 0.5) return estimate(evaluate(ERFCX, x));
  if (x <= -32) return far_above();
  Scaled growth = exp_of(two_product(x, x));
  if (x > -0.5) return estimate(growth.value * (1 - central_erf({x, 0})), growth.scale);
  return estimate(times(growth.value, 2) - unscaled({evaluate(ERFCX, -x), -growth.scale}), growth.scale);
}

}  // namespace double_double
