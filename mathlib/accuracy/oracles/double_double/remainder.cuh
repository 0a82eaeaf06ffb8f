// Exact remainders, by long division of the mantissas, 48 bits at a time.
#include "estimate.cuh"

namespace double_double {

// x - n y, where n is x / y truncated or, if `nearest`, rounded to even.
__device__ inline Estimate division_rest(double x, double y, bool nearest) {
  if (!is_finite(x) || is_nan(y) || y == 0) return invalid();
  if (x == 0) return exact(x);
  Parts top = split(x), bottom = split(y);
  int gap = top.exponent - bottom.exponent;
  if (gap < -1 || !is_finite(y)) return {sign(x) * top.mantissa, 0, top.exponent, 0};
  double divisor = bottom.mantissa, inverse = 1 / divisor, rest = top.mantissa, digit;
  do {
    int shift = gap < 48 ? gap : 48;
    rest *= power_of_two(shift);
    digit = rint(rest * inverse);
    rest = fma(-digit, divisor, rest);  // exact, and smaller than the divisor
    gap -= shift;
  } while (gap > 0);
  if (rest < 0) rest += divisor, digit -= 1;
  bool round_up = 2 * rest > divisor || (2 * rest == divisor && !is_integer(0.5 * digit));
  if (nearest && round_up) rest -= divisor;
  return with_sign_of(x, rest == 0 ? exact(0) : Estimate{rest, 0, bottom.exponent, 0});
}

}  // namespace double_double
