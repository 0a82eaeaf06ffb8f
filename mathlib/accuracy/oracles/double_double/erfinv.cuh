// The inverse error functions: a series in the middle, and pieces in sqrt(-log(erfc)) in the tails.
#include "log.cuh"
#include "tables/erfinv.cuh"

namespace double_double {

// For |y| <= 1/2.
__device__ inline dd central_erfinv(double y) { return evaluate(ERFINV_OVER_X, two_product(y, y)) * y; }

// For 0 < c <= 1/2.
__device__ inline dd tail_erfcinv(double c) { return evaluate(ERFCINV_BY_ROOT_LOG, root(-log_of(c))); }

// For 0 < c < 2. Both subtractions are exact.
__device__ inline dd erfcinv_of(double c) {
  if (c >= 0.5 && c <= 1.5) return central_erfinv(1 - c);
  return times(tail_erfcinv(c < 1 ? c : 2 - c), c < 1 ? 1 : -1);
}

__device__ inline Estimate erfinv(double y) {
  if (abs(y) < NUDGE) return proportional(y, ERFINV_OVER_X.head[0]);
  if (abs(y) <= 0.5) return estimate(central_erfinv(y));
  if (abs(y) < 1) return with_sign_of(y, estimate(tail_erfcinv(1 - abs(y))));
  return abs(y) == 1 ? exact(y * infinity()) : invalid();
}

__device__ inline Estimate erfcinv(double c) {
  if (c > 0 && c < 2) return c == 1 ? exact(0) : estimate(erfcinv_of(c));
  return c == 0 || c == 2 ? exact((1 - c) * infinity()) : invalid();
}

__device__ inline Estimate normcdfinv(double p) {
  if (p > 0 && p < 1) return p == 0.5 ? exact(0) : estimate(erfcinv_of(2 * p) * -SQRT_2);
  return p == 0 || p == 1 ? exact((p - 0.5) * infinity()) : invalid();
}

}  // namespace double_double
