// Y0 and Y1: (2 / pi) log(x) J(x) plus a series below 1/2, pieces centred on the zeros up to 32, and modulus and phase
// beyond.
#include "bessel_wave.cuh"
#include "log.cuh"
#include "tables/bessel_origin.cuh"
#include "tables/bessel_y.cuh"

namespace double_double {

// Y of any order, where x is not a positive finite number.
__device__ inline Estimate y_special(double x) { return x >= 0 ? exact(x == 0 ? -infinity() : 0) : invalid(); }

__device__ inline dd y_logarithm(double x) { return log_of(x) * times(INVERSE_PI, 2); }

__device__ inline Estimate y0(double x) {
  if (!has_finite_log(x)) return y_special(x);
  if (x >= WAVE_START) return wave0(x, 0);
  if (x >= 0.5) return estimate(evaluate(Y0, x), 0, 0x1p-90);
  dd square = two_product(x, x);
  return estimate(y_logarithm(x) * evaluate(J0_NEAR_ORIGIN, square) + evaluate(Y0_REGULAR, square));
}

__device__ inline Estimate y1(double x) {
  if (!has_finite_log(x)) return y_special(x);
  if (x >= WAVE_START) return wave1(x, 0);
  if (x >= 0.5) return estimate(evaluate(Y1, x), 0, 0x1p-90);
  dd square = two_product(x, x);
  dd times_x = y_logarithm(x) * evaluate(J1_OVER_X, square) * square + evaluate(X_Y1_REGULAR, square);
  Parts parts = split(x);
  return estimate(times_x / parts.mantissa, -parts.exponent);
}

}  // namespace double_double
