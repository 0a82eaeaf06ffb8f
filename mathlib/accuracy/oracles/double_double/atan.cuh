// Inverse trigonometric functions, all as the angle of a point.
#include "estimate.cuh"
#include "tables/atan.cuh"
#include "tables/constants.cuh"

namespace double_double {

// The angle of (x, y) within 2^-75, for y >= 0. Rotating by atan(c), for the c = cell / 64 nearest the slope, leaves a
// slope below 2^-7.
__device__ inline dd angle_of(dd y, dd x) {
  bool left = x.hi < 0, steep = y.hi > abs(x.hi);
  dd rise = steep ? magnitude(x) : y, run = steep ? y : magnitude(x);
  double cell = rint(64 * rise.hi / run.hi), c = cell / 64;
  dd slope = (rise + loose_product(run, -c)) / loose_sum(run, loose_product(rise, c));
  dd angle = loose_sum(ATAN_STEPS[(int)cell], loose_product(evaluate(ATAN_OVER_X, loose_product(slope, slope)), slope));
  return times(PI, steep ? 0.5 : left ? 1 : 0) + (steep == left ? angle : -angle);
}

__device__ inline dd other_leg(double x) { return root(1 - two_product(x, x)); }

__device__ inline Estimate asin(double x) {
  if (abs(x) < SMALL) return odd_series(x, 1.0 / 6);
  return abs(x) <= 1 ? with_sign_of(x, estimate(angle_of({abs(x), 0}, other_leg(x)))) : invalid();
}

__device__ inline Estimate acos(double x) {
  return abs(x) <= 1 ? estimate(angle_of(other_leg(x), {x, 0})) : invalid();
}

__device__ inline Estimate atan(double x) {
  if (abs(x) < SMALL) return odd_series(x, -1.0 / 3);
  if (is_nan(x)) return invalid();
  return with_sign_of(x, estimate(angle_of({abs(x) < 0x1p200 ? abs(x) : 0x1p200, 0}, {1, 0})));
}

// For y >= 0 and neither NaN.
__device__ inline Estimate upper_atan2(double y, double x) {
  if (!is_finite(y)) return estimate(PI * (is_finite(x) ? 0.5 : x > 0 ? 0.25 : 0.75));
  if (y == 0 || !is_finite(x)) return sign(x) > 0 ? exact(0) : estimate(PI);
  if (x == 0) return estimate(times(PI, 0.5));
  Parts rise = split(y), run = split(x);
  int gap = rise.exponent - run.exponent;
  if (gap < -60 && x > 0) return estimate(dd{rise.mantissa, -NUDGE} / run.mantissa, gap);
  return estimate(angle_of({rise.mantissa * power_of_two(clamp(gap, -200, 200)), 0}, {sign(x) * run.mantissa, 0}));
}

__device__ inline Estimate atan2(double y, double x) {
  return is_nan(x) || is_nan(y) ? invalid() : with_sign_of(y, upper_atan2(abs(y), x));
}

}  // namespace double_double
