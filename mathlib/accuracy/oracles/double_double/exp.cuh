// Exponentials: x = k log(2) / 128 + r, so exp(x) = 2^(k / 128) (1 + expm1(r)).
#include "estimate.cuh"
#include "tables/constants.cuh"
#include "tables/exp.cuh"

namespace double_double {

constexpr double EXP_LIMIT = 1000;  // exp(1000) > 2^1400

// step (1 + excess) 2^scale
struct Exponential {
  dd step, excess;
  int scale;
};

__device__ inline Exponential exp_parts(dd x) {
  double k = rint(x.hi * (128 * LOG2_E.hi));
  dd r = two_sum(fma(-k, LN_2.hi / 128, x.hi), fma(-k, LN_2.lo / 128, x.lo));  // the first fma is exact
  return {EXP2_STEPS[(int)k & 127], loose_product(evaluate(EXPM1_OVER_X, r), r), (int)k >> 7};
}

// Within 2^-80, for |x| up to a few thousand.
__device__ inline Scaled exp_of(dd x) {
  Exponential e = exp_parts(x);
  return {e.step + loose_product(e.step, e.excess), e.scale};
}

// Within 2^-73, for |x| < 700.
__device__ inline dd expm1_of(double x) {
  Exponential e = exp_parts({x, 0});
  dd step = times(e.step, power_of_two(e.scale));
  return (step - 1) + loose_product(step, e.excess);
}

// exp(x) for x that is infinite, NaN or so large that the result is far out of range.
__device__ inline Estimate exp_beyond(double x) {
  if (is_finite(x)) return x > 0 ? far_above() : far_below();
  return exact(x < 0 ? 0 : x);
}

__device__ inline Estimate exp(double x) {
  if (!(abs(x) < EXP_LIMIT)) return exp_beyond(x);
  return estimate(exp_of({x, 0}), 0x1p-77);
}

__device__ inline Estimate exp2(double x) {
  if (!(abs(x) < 1.5 * EXP_LIMIT)) return exp_beyond(x);
  double whole = rint(x);
  Scaled power = exp_of(loose_product(LN_2, x - whole));
  return estimate(power.value, power.scale + (int)whole, 0x1p-77);
}

__device__ inline Estimate exp10(double x) {
  if (!(abs(x) < 0.5 * EXP_LIMIT)) return exp_beyond(x);
  return estimate(exp_of(loose_product(LN_10, x)), 0x1p-77);
}

__device__ inline Estimate expm1(double x) {
  if (abs(x) < SMALL) return full_series(x, 0.5, 1.0 / 6);
  if (abs(x) < 100) return estimate(expm1_of(x));
  if (x < 0) return is_finite(x) ? just_inside(-1) : exact(-1);
  return exp(x);
}

}  // namespace double_double
