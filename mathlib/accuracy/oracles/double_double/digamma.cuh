// The digamma function: pieces up to 16, the asymptotic series beyond, and reflection for x <= -1/2.
#include "scaled.cuh"
#include "tables/digamma.cuh"
#include "trig.cuh"

namespace double_double {

// For x >= 1/2. x.lo is used only below 16.
__device__ inline dd digamma_of(dd x) {
  if (x.hi < 16) return evaluate(DIGAMMA, x);
  dd inverse = reciprocal(x.hi < 0x1p100 ? x.hi : 0x1p100), square = inverse * inverse;
  return log_of(x.hi) - times(inverse, 0.5) - evaluate(DIGAMMA_TAIL, square) * square;
}

// Below zero the terms cancel once between every two poles. There the error is relative to them and not to the result.
__device__ inline Estimate digamma(double x) {
  if (x == 0) return exact(-sign(x) * infinity());
  if (is_nan(x) || (x < 0 && is_integer(x))) return invalid();
  if (x >= 0.5) return is_finite(x) ? estimate(digamma_of({x, 0})) : exact(x);
  if (x > -0.5) {
    Scaled parts = scaled(x);
    dd shifted = unscaled({digamma_of(ordered_sum(1, x)), parts.scale}), value = shifted - 1 / parts.value;
    return {value.hi, value.lo, -parts.scale, abs(shifted.hi) * 0x1p-77 + 0x1p-100};
  }
  dd regular = digamma_of({-x, 0}) - reciprocal(x), pole = PI * sinpi_of(x, RIGHT_ANGLE) / sinpi_of(x);
  dd value = regular - pole;
  return {value.hi, value.lo, 0, fma(abs(regular.hi) + 2, 0x1p-77, abs(pole.hi) * 0x1p-73)};
}

}  // namespace double_double
