// Logarithms: x = 2^e m with m near 1, and log(m) = log1p(m c - 1) - log(c) for a tabulated c near 1 / m.
#include "estimate.cuh"
#include "tables/constants.cuh"
#include "tables/log.cuh"

namespace double_double {

constexpr double LOG_ERROR = 0x1p-78;

// log(x 2^scale) within 2^-81, for finite x > 0.
__device__ inline dd log_of(double x, int scale = 0) {
  Parts parts = split(x);
  bool halve = parts.mantissa > SQRT_2.hi;
  double m = halve ? 0.5 * parts.mantissa : parts.mantissa;
  int cell = (int)fma(m, 256, 0.5) - LOG_FIRST_CELL;
  double r = fma(m, LOG_INVERSES[cell], -1);  // exact, since an inverse has 8 bits and |r| < 2^-7
  dd coarse = loose_sum(loose_product(LN_2, (double)(parts.exponent + halve + scale)), LOG_STEPS[cell]);
  return coarse + loose_product(evaluate(LOG1P_OVER_X, r), r);
}

// This adds an absolute error of 2^-105, so x must not be within SMALL of 1.
__device__ inline dd log_of(dd x) { return log_of(x.hi) + x.lo / x.hi; }

__device__ inline bool has_finite_log(double x) { return x > 0 && is_finite(x); }
__device__ inline Estimate log_special(double x) { return x < 0 ? invalid() : exact(x == 0 ? -infinity() : x); }

__device__ inline Estimate log(double x) {
  return has_finite_log(x) ? estimate(log_of(x), 0, LOG_ERROR) : log_special(x);
}

__device__ inline Estimate log2(double x) {
  if (!has_finite_log(x)) return log_special(x);
  Parts parts = split(x);
  return parts.mantissa == 1 ? exact(parts.exponent) : estimate(log_of(x) * LOG2_E, 0, LOG_ERROR);
}

__device__ inline Estimate log10(double x) {
  return has_finite_log(x) ? estimate(log_of(x) * LOG10_E, 0, LOG_ERROR) : log_special(x);
}

__device__ inline Estimate log1p(double x) {
  if (abs(x) < SMALL) return full_series(x, -0.5, 1.0 / 3);
  return has_finite_log(1 + x) ? estimate(log_of(x > 1 ? ordered_sum(x, 1) : ordered_sum(1, x))) : log_special(1 + x);
}

}  // namespace double_double
