// The gamma function and its logarithm: pieces up to 16, Stirling's series beyond, and reflection for x <= -1/2.
#include "exp.cuh"
#include "log.cuh"
#include "tables/gamma.cuh"
#include "trig.cuh"

namespace double_double {

// log gamma(x) within 2^-79, for 1/2 <= x <= 2^100. x.lo is used only below 16.
__device__ inline dd log_gamma(dd x) {
  if (x.hi < 16) return evaluate(LOG_GAMMA, x);
  dd inverse = reciprocal(x.hi);
  dd correction = loose_product(evaluate(STIRLING, loose_product(inverse, inverse)), inverse);
  return loose_product(log_of(x.hi) - 1, ordered_sum(x.hi, -0.5)) + loose_sum(STIRLING_CONSTANT, correction);
}

// The argument in [1/2, inf) whose gamma gives that of x.
__device__ inline dd gamma_argument(double x) { return abs(x) < 0.5 ? ordered_sum(1, x) : dd{abs(x), 0}; }

// 1 / (gamma(x) gamma(-x))
__device__ inline dd reflection(double x) { return sinpi_of(x) * loose_product(INVERSE_PI, -x); }

__device__ inline Estimate tgamma(double x) {
  if (x == 0) return exact(sign(x) * infinity());
  if (is_nan(x) || (x < 0 && is_integer(x))) return invalid();
  if (x > 256) return is_finite(x) ? far_above() : exact(x);
  if (x < -256) return with_sign_of(modulo_two(x), far_below());
  dd logarithm = log_gamma(gamma_argument(x));
  Scaled power = exp_of(x <= -0.5 ? -logarithm : logarithm);
  double error = fma(abs(logarithm.hi), 0x1p-78, 0x1p-72);
  if (x >= 0.5) return estimate(power, error);
  if (x <= -0.5) return estimate(power.value / reflection(x), power.scale, error);
  Parts parts = split(x);
  return estimate(power.value / (sign(x) * parts.mantissa), power.scale - parts.exponent, error);
}

__device__ inline Estimate lgamma(double x) {
  if (is_nan(x)) return invalid();
  if (!is_finite(x) || (x <= 0 && is_integer(x))) return exact(infinity());
  if (x > 0x1p100) return estimate((log_of(x) - 1) * (x * 0x1p-100), 100);
  dd logarithm = log_gamma(gamma_argument(x));
  if (x >= 0.5) return estimate(logarithm);
  bool reflect = x <= -0.5;
  dd value = (reflect ? -logarithm : logarithm) - log_of(magnitude(reflect ? reflection(x) : dd{x, 0}));
  // Each half of a unit interval below -2 holds one zero, where the two logarithms cancel. Below -16.5 they are too
  // close to the poles for any double to come near.
  if (abs(value.hi) < LOG_GAMMA_ZERO_REACH) return estimate(evaluate(LOG_GAMMA_ZEROS[(int)(-2 * x) - 4], x));
  return {value.hi, value.lo, 0, fma(abs(logarithm.hi) + abs(value.hi), 0x1p-78, 0x1p-73)};
}

}  // namespace double_double
