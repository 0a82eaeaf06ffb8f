// Hyperbolic functions, from expm1 so that nothing cancels.
#include "exp.cuh"

namespace double_double {

constexpr double ONE_SIDED = 40;  // beyond this, exp(-x) is below 2^-115 exp(x)

__device__ inline Estimate half_exp(double x) {
  if (!(x < EXP_LIMIT)) return exp_beyond(x);
  Scaled whole = exp_of({x, 0});
  return estimate(whole.value, whole.scale - 1);
}

__device__ inline Estimate sinh(double x) {
  if (abs(x) < SMALL) return odd_series(x, 1.0 / 6);
  if (!(abs(x) < ONE_SIDED)) return with_sign_of(x, half_exp(abs(x)));
  dd e = expm1_of(abs(x));
  return with_sign_of(x, estimate(e + e / (e + 1), -1));
}

__device__ inline Estimate cosh(double x) {
  if (!(abs(x) < ONE_SIDED)) return half_exp(abs(x));
  dd e = expm1_of(abs(x));
  return estimate(loose_product(e, times(e, 0.5)) / (e + 1) + 1);
}

__device__ inline Estimate tanh(double x) {
  if (abs(x) < SMALL) return odd_series(x, -1.0 / 3);
  if (is_nan(x)) return invalid();
  if (abs(x) > ONE_SIDED) return is_finite(x) ? just_inside(sign(x)) : exact(sign(x));
  dd e = expm1_of(2 * abs(x));
  bool near_one = abs(x) > 1;  // there, the distance from 1 is computed, so that its sign is right
  dd ratio = (near_one ? dd{-2, 0} : e) / (e + 2);
  return with_sign_of(x, estimate(near_one ? ratio + 1 : ratio));
}

}  // namespace double_double
