// pow(x, y) = exp(y log |x|). The exponent is below 2^10, so the logarithm's 2^-81 becomes 2^-71.
#include "exp.cuh"
#include "log.cuh"

namespace double_double {

// For x >= 0, y != 0 and neither NaN.
__device__ inline Estimate positive_pow(double x, double y) {
  if (x == 1) return exact(1);
  if (x == 0 || !is_finite(x) || !is_finite(y)) return exact((x > 1) == (y > 0) ? infinity() : 0);
  dd logarithm = log_of(x);
  double rough = logarithm.hi * y;
  if (abs(rough) >= EXP_LIMIT) return rough > 0 ? far_above() : far_below();
  Parts parts = split(x);
  if (parts.mantissa == 1 && is_integer(y)) return {1, 0, parts.exponent * (int)y, 0};
  if (abs(rough) < NUDGE) return estimate(dd{1, sign(rough) * NUDGE});
  return estimate(exp_of(logarithm * y), fma(abs(rough), 0x1p-79, 0x1p-77));
}

__device__ inline Estimate pow(double x, double y) {
  if (y == 0 || x == 1) return exact(1);
  if (is_nan(x) || is_nan(y) || (x < 0 && is_finite(x) && !is_integer(y))) return invalid();
  bool odd = is_integer(y) && abs(y) >= 1 && !is_integer(0.5 * y);
  return with_sign_of(odd ? x : 1, positive_pow(abs(x), y));
}

}  // namespace double_double
