// Inverse hyperbolic functions, as logarithms. Their arguments stay at least SMALL from 1, which costs 30 of 103 bits.
#include "log.cuh"

namespace double_double {

// log(x + sqrt(x^2 + shift))
__device__ inline Estimate log_of_sum_with_root(double x, double shift) {
  if (!is_finite(x)) return exact(x);
  bool large = x > 0x1p60;
  dd sum = large ? dd{x, 0} : root(two_product(x, x) + shift) + x;
  return estimate(log_of(sum.hi, large) + sum.lo / sum.hi);
}

__device__ inline Estimate asinh(double x) {
  return abs(x) < SMALL ? odd_series(x, -1.0 / 6) : with_sign_of(x, log_of_sum_with_root(abs(x), 1));
}

__device__ inline Estimate acosh(double x) { return x >= 1 ? log_of_sum_with_root(x, -1) : invalid(); }

__device__ inline Estimate atanh(double x) {
  if (abs(x) < SMALL) return odd_series(x, 1.0 / 3);
  if (!(abs(x) < 1)) return abs(x) == 1 ? exact(x * infinity()) : invalid();
  return estimate(log_of(ordered_sum(1, x) / ordered_sum(1, -x)), -1);
}

}  // namespace double_double
