// The remainder that has the sign of the divisor, rounded to float64.
#include "remainder.cuh"

namespace double_double {

__device__ inline Estimate mod(double x, double y) {
  Estimate rest = division_rest(x, y, false);
  if (rest.hi == 0) return exact(0 * sign(y));
  double value = rest.hi * power_of_two(rest.scale / 2) * power_of_two(rest.scale - rest.scale / 2);
  if (sign(value) != sign(y)) value = add(value, y);
  if (!is_finite(value)) return exact(value);
  Parts parts = split(value);
  return {sign(value) * parts.mantissa, 0, parts.exponent, 0};
}

}  // namespace double_double
