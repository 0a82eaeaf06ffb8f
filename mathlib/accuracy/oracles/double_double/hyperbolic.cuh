// Hyperbolic functions, from expm1 so that nothing cancels.
#include "exp.cuh"
#include "scaled.cuh"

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

// The quotient is taken of the mantissas, so that it cannot underflow.
__device__ inline Estimate softcap(double s, double cap) {
  if (is_nan(s) || is_nan(cap)) return invalid();
  if (s == 0 || cap == 0 || !is_finite(s) || !is_finite(cap)) {
    double limit = abs(s) <= abs(cap) ? s : sign(s) * abs(cap);
    return limit == 0 || !is_finite(limit) ? exact(limit) : estimate(scaled(limit), 0);
  }
  Scaled top = scaled(abs(s)), size = scaled(abs(cap));
  int gap = top.scale - size.scale;
  dd ratio = unscaled({top.value / size.value.hi, gap < -200 ? -200 : gap > 10 ? 10 : gap});
  if (ratio.hi < 0x1p-32) return barely_off(scaled(s), -ratio.hi * ratio.hi / 3);
  if (ratio.hi > ONE_SIDED) return with_sign_of(s, estimate(size, 0x1p-80));
  // expm1 of the high part, corrected for the low one by its derivative.
  dd e = expm1_of(2 * ratio.hi);
  e = e + (e + 1) * (2 * ratio.lo);
  return with_sign_of(s, estimate(size * Scaled{e / (e + 2), 0}, 2 * USUAL_ERROR));
}

}  // namespace double_double
