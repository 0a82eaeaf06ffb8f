// Roots, quotients and norms, each worked on mantissas. A residual corrects the hardware's own root or quotient, so the
// result does not depend on how that was rounded.
#include "estimate.cuh"

namespace double_double {

constexpr double ALGEBRAIC_ERROR = 0x1p-98;

__device__ inline bool is_regular(double x) { return x != 0 && is_finite(x); }

// 1 / result
__device__ inline Estimate inverted(Estimate result) {
  if (!is_regular(result.hi)) return exact(1 / result.hi);
  return estimate(1 / dd{result.hi, result.lo}, -result.scale, ALGEBRAIC_ERROR);
}

__device__ inline Estimate fdiv(double x, double y) {
  if (!is_regular(x) || !is_regular(y)) return exact(x / y);
  Parts top = split(x), bottom = split(y);
  dd quotient = dd{sign(x) * sign(y) * top.mantissa, 0} / bottom.mantissa;
  return estimate(quotient, top.exponent - bottom.exponent, ALGEBRAIC_ERROR);
}

__device__ inline Estimate rcp64h(double x) { return fdiv(1, x); }

__device__ inline Estimate sqrt(double x) {
  if (x < 0) return invalid();
  if (!is_regular(x)) return exact(x);
  Parts parts = split(x);
  return estimate(root(dd{parts.mantissa * (1 + (parts.exponent & 1)), 0}), parts.exponent >> 1, ALGEBRAIC_ERROR);
}

__device__ inline Estimate cbrt(double x) {
  if (!is_regular(x)) return exact(x);
  Parts parts = split(x);
  int scale = (parts.exponent + 1200) / 3 - 400;
  double m = parts.mantissa * power_of_two(parts.exponent - 3 * scale);
  if (m == 1) return {sign(x), 0, scale, 0};
  // Newton's iteration for m^(-1/3), from the bits of m read as a logarithm, which is within 9%.
  constexpr double THIRD = 1.0 / 3;
  double inverse = from_bits(to_bits(1) - (to_bits(m) - to_bits(1)) / 3);
#pragma unroll
  for (int step = 0; step < 5; ++step)
    inverse = fma(THIRD * inverse, fma(-m * inverse, inverse * inverse, 1), inverse);
  double slope = THIRD * inverse * inverse, first = m * inverse * inverse;
  first = fma(fma(-first * first, first, m), slope, first);
  dd value = ordered_sum(first, (m - two_product(first, first) * first).hi * slope);
  return with_sign_of(x, estimate(value, scale, ALGEBRAIC_ERROR));
}

// The length of a vector. An infinite component wins over a NaN.
template <int Size>
__device__ inline Estimate norm(const double* x) {
  double largest = 0;
  bool any_nan = false;
  for (int k = 0; k < Size; ++k) {
    largest = larger(abs(x[k]), largest);
    any_nan |= is_nan(x[k]);
  }
  if (any_nan && is_finite(largest)) return invalid();
  if (!is_regular(largest)) return exact(largest);
  int scale = clamp(binade(largest), -1000, 1000);
  dd sum = {0, 0};
  for (int k = 0; k < Size; ++k) {
    double component = x[k] == 0 ? 0 : larger(abs(x[k]) * power_of_two(-scale), NUDGE);
    sum = loose_sum(sum, two_product(component, component));
  }
  return estimate(root(normalized(sum)), scale, ALGEBRAIC_ERROR);
}

}  // namespace double_double
