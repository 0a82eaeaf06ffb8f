// Modified Bessel functions: a series in x^2 below 16, and exp(x) / sqrt(x) times a series in 1 / x beyond.
#include "exp.cuh"
#include "tables/bessel_i.cuh"

namespace double_double {

template <class Envelope>
__device__ inline Estimate growing_bessel(double x, const Envelope& envelope) {
  if (!(x < EXP_LIMIT)) return exp_beyond(x);
  dd inverse = reciprocal(x);
  Scaled growth = exp_of({x, 0});
  return estimate(growth.value * root(inverse) * evaluate(envelope, inverse), growth.scale);
}

__device__ inline Estimate cyl_bessel_i0(double x) {
  return abs(x) < 16 ? estimate(evaluate(I0, two_product(x, x))) : growing_bessel(abs(x), I0_ENVELOPE);
}

__device__ inline Estimate cyl_bessel_i1(double x) {
  if (abs(x) < NUDGE) return proportional(x, {0.5, NUDGE});
  if (abs(x) < 16) return estimate(evaluate(I1_OVER_X, two_product(x, x)) * x);
  return with_sign_of(x, growing_bessel(abs(x), I1_ENVELOPE));
}

}  // namespace double_double
