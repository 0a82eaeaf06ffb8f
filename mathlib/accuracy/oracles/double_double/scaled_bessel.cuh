// Modified Bessel functions times exp(-|x|), from the series of bessel_i.cuh.
#include "bessel_i.cuh"
#include "scaled.cuh"

namespace double_double {

// For x >= 16.
template <class Envelope>
__device__ inline Estimate fading_bessel(double x, const Envelope& envelope) {
  if (!is_finite(x)) return exact(is_nan(x) ? x : 0);
  int half = binade(x) >> 1;
  dd inverse = reciprocal(x * power_of_two(-2 * half));
  return estimate(root(inverse) * evaluate(envelope, unscaled({inverse, -2 * half})), -half);
}

__device__ inline Estimate i0e(double x) {
  if (abs(x) < TINY) return x == 0 ? exact(1) : barely_off(scaled(1), -abs(x));
  if (!(abs(x) < 16)) return fading_bessel(abs(x), I0_ENVELOPE);
  return estimate(exp_of({-abs(x), 0}) * Scaled{evaluate(I0, two_product(x, x)), 0});
}

__device__ inline Estimate i1e(double x) {
  if (abs(x) < TINY) return x == 0 ? exact(x) : barely_off(scaled(x) * scaled(0.5), -abs(x));
  if (!(abs(x) < 16)) return with_sign_of(x, fading_bessel(abs(x), I1_ENVELOPE));
  return estimate(exp_of({-abs(x), 0}) * Scaled{evaluate(I1_OVER_X, two_product(x, x)) * x, 0});
}

}  // namespace double_double
