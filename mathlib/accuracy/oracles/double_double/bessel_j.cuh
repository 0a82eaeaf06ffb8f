// J0 and J1: a series below 1/2, pieces centred on the zeros up to 32, and modulus and phase beyond.
#include "bessel_wave.cuh"
#include "tables/bessel_j.cuh"
#include "tables/bessel_origin.cuh"

namespace double_double {

__device__ inline Estimate j0(double x) {
  x = abs(x);
  if (x < NUDGE) return x == 0 ? exact(1) : just_inside(1);
  if (x < 0.5) return estimate(evaluate(J0_NEAR_ORIGIN, two_product(x, x)));
  if (x < WAVE_START) return estimate(evaluate(J0, x), 0, 0x1p-90);
  return is_finite(x) ? wave0(x, RIGHT_ANGLE) : exact(1 / x);
}

__device__ inline Estimate j1(double x) {
  if (abs(x) < NUDGE) return proportional(x, {0.5, -NUDGE});
  if (abs(x) < 0.5) return estimate(evaluate(J1_OVER_X, two_product(x, x)) * x);
  if (abs(x) < WAVE_START) return with_sign_of(x, estimate(evaluate(J1, abs(x)), 0, 0x1p-90));
  return is_finite(x) ? with_sign_of(x, wave1(abs(x), RIGHT_ANGLE)) : exact(1 / x);
}

}  // namespace double_double
