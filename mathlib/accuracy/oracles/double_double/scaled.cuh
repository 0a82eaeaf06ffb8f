// Arithmetic on results that may lie far outside the range of a double.
#include "log.cuh"

namespace double_double {

// Below this, a function is its first two Taylor terms.
constexpr double TINY = 0x1p-60;

__device__ inline Scaled operator-(Scaled a) { return {-a.value, a.scale}; }

// For finite nonzero x.
__device__ inline Scaled scaled(double x) {
  Parts parts = split(x);
  return {{sign(x) * parts.mantissa, 0}, parts.exponent};
}

__device__ inline Scaled operator*(Scaled a, Scaled b) { return {a.value * b.value, a.scale + b.scale}; }

// first (1 + correction), where first is exact and the correction is tiny. The error is stated so tightly that the
// correction breaks a tie.
__device__ inline Estimate barely_off(Scaled first, double correction) {
  double nudge = first.value.hi * sign(correction) * larger(abs(correction), NUDGE);
  dd value = ordered_sum(first.value.hi, first.value.lo + nudge);
  return {value.hi, value.lo, first.scale, abs(nudge) * 0x1p-20 + abs(first.value.lo) * 0x1p-50};
}

// log1p(x) within 2^-74, for x from -1/2 to 4.
__device__ inline Scaled log1p_of(Scaled x) {
  dd plain = unscaled(x);
  if (abs(plain.hi) >= SMALL) return {log_of(plain + 1), 0};
  return {x.value * ordered_sum(1, plain.hi * fma(plain.hi, 1.0 / 3, -0.5)), x.scale};
}

}  // namespace double_double
