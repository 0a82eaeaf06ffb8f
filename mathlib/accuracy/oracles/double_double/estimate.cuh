// The ways to return an Estimate: exact = (hi + lo) * 2^scale, within error * 2^scale.
#include "dd.cuh"

namespace double_double {

// The relative error claimed unless a function says otherwise. Series are fitted to 2^-75 or better, and few
// functions chain more than three.
constexpr double USUAL_ERROR = 0x1p-70;

// Below this, two terms of a Maclaurin series are enough.
constexpr double SMALL = 0x1p-30;

// Stands in for a relative correction too small to matter, but whose sign decides the binade of the result.
constexpr double NUDGE = 0x1p-200;

__device__ inline Estimate exact(double x) { return {x, 0, 0, 0}; }
__device__ inline Estimate invalid() { return exact(not_a_number()); }
__device__ inline Estimate unknown() { return {1, 0, 0, infinity()}; }

__device__ inline Estimate estimate(dd value, int scale = 0, double relative_error = USUAL_ERROR) {
  return {value.hi, value.lo, scale, abs(value.hi) * relative_error};
}

__device__ inline Estimate estimate(Scaled x, double relative_error = USUAL_ERROR) {
  return estimate(x.value, x.scale, relative_error);
}

// For a value that will be added to one near 1: its sign survives where its size no longer matters.
__device__ inline dd unscaled(Scaled x) { return times(x.value, power_of_two(clamp(x.scale, -200, 200))); }

// Stand-ins for finite results above 2^1400, and nonzero results below 2^-1400.
__device__ inline Estimate far_above() { return estimate(dd{1, 0}, 1400); }
__device__ inline Estimate far_below() { return estimate(dd{1, 0}, -1400); }

// A result negated if x is negative.
__device__ inline Estimate with_sign_of(double x, Estimate result) {
  return {result.hi * sign(x), result.lo * sign(x), result.scale, result.error};
}

// limit, moved very slightly towards zero.
__device__ inline Estimate just_inside(double limit) { return estimate(dd{limit, -limit * NUDGE}); }

// slope * x, for |x| < 1, subnormals included.
__device__ inline Estimate proportional(double x, dd slope) {
  return x == 0 ? exact(x) : estimate(slope * (x * 0x1p400), -400);
}

// x + cubic * x^3, for |x| < SMALL.
__device__ inline Estimate odd_series(double x, double cubic) {
  return proportional(x, {1, cubic * larger(x * x, NUDGE)});
}

// x + square * x^2 + cubic * x^3, for |x| < SMALL.
__device__ inline Estimate full_series(double x, double square, double cubic) {
  return proportional(x, ordered_sum(1, sign(x) * larger(abs(x), NUDGE) * fma(cubic, x, square)));
}

// For a format of at most 32 bits. If the exact result is surely between hi and the next double, the odd one of the two
// rounds as it does, and so settles what would look like a tie. The sign of a NUDGE is sure, whatever the error.
__device__ inline Estimate rounded_to_odd(Estimate e) {
  bool between = abs(e.lo) > e.error || (abs(e.lo) == abs(e.hi) * NUDGE && e.lo != 0);
  if (!between || abs(e.lo) > abs(e.hi) * 0x1p-53) return e;
  long long bits = to_bits(e.hi);
  return {from_bits((sign(e.lo) == sign(e.hi) ? bits : bits - 1) | 1), 0, e.scale, 0};
}

}  // namespace double_double
