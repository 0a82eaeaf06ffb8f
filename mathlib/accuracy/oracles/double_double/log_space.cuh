// Functions of probabilities and of their logarithms.
#include "exp.cuh"
#include "scaled.cuh"

namespace double_double {

__device__ inline Estimate logit(double p) {
  if (!(p >= 0 && p <= 1)) return invalid();
  double nearer = p < 0.5 ? p : 1 - p;
  if (nearer == 0 || nearer == 0.5) return exact(nearer == 0 ? sign(p - 0.5) * infinity() : 0);
  dd size = nearer < 0.25 ? log_of(two_sum(1, -nearer)) - log_of(nearer)
                          : unscaled(log1p_of({dd{1 - 2 * nearer, 0} / nearer, 0}));
  return with_sign_of(p - 0.5, estimate(size));
}

// Where the two terms cancel, the error is relative to them and not to the result.
__device__ inline Estimate logaddexp(double x, double y) {
  if (is_nan(x) || is_nan(y)) return invalid();
  double high = larger(x, y), low = -larger(-x, -y);
  if (!is_finite(high) || (high == 0 && !is_finite(low))) return exact(high == 0 ? 0 : high);
  if (!is_finite(low)) return estimate(scaled(high), 0);
  Scaled excess = log1p_of(exp_of(high - low < EXP_LIMIT ? two_sum(low, -high) : dd{-EXP_LIMIT, 0}));
  if (high == 0) return estimate(excess);
  Scaled first = scaled(high);
  int scale = first.scale > excess.scale ? first.scale : excess.scale;
  dd second = unscaled({excess.value, excess.scale - scale});
  dd sum = unscaled({first.value, first.scale - scale}) + second;
  return {sum.hi, sum.lo, scale, abs(second.hi) * 0x1p-73 + abs(sum.lo) * 0x1p-50};
}

// x times a logarithm of y.
__device__ inline Estimate weighted(double x, double y, Estimate logarithm) {
  if (x == 0 && !is_nan(y)) return exact(0);
  if (!is_finite(x) || !is_finite(logarithm.hi) || logarithm.hi == 0) return exact(x * logarithm.hi);
  return estimate(scaled(x) * Scaled{{logarithm.hi, logarithm.lo}, logarithm.scale}, 2 * USUAL_ERROR);
}

__device__ inline Estimate xlogy(double x, double y) { return weighted(x, y, log(y)); }

__device__ inline Estimate xlog1py(double x, double y) {
  if (abs(y) < TINY && y != 0 && x != 0 && is_finite(x))
    return barely_off(scaled(x) * scaled(y), -0.5 * sign(y) * larger(abs(y), NUDGE));
  return weighted(x, y, log1p(y));
}

}  // namespace double_double
