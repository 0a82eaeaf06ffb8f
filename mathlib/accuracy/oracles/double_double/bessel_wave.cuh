// Bessel functions of order 0 and 1 from 32 upwards: J = M cos(phase) and Y = M sin(phase), where
// phase = x - (2 order + 1) pi / 4 + a / x + P(1 / x^2) / x^3.
// The first three terms keep about 140 bits, so the result is accurate even at the double nearest a zero.
#include "tables/bessel_wave.cuh"
#include "trig.cuh"

namespace double_double {

constexpr double WAVE_START = 32;

// Bessel functions from 1/2 upwards are within this share of their modulus M, as the recurrences need.
constexpr double WAVE_ERROR = 0x1p-96;

// M sin(phase + pi shift / 64)
template <class Modulus, class Phase>
__device__ inline Estimate wave(double x, int shift, const Modulus& modulus, const double* a, const Phase& phase) {
  dd inverse = reciprocal(x), square = inverse * inverse;
  double lead = a[0] / x;
  dd lead_rest = (two_sum(fma(-lead, x, a[0]), a[1]) + a[2]) * inverse;
  dd cubic = evaluate(phase, square) * (square * inverse);
  // The correction is under half a cell, so a zero always lies in the cell whose sine is exactly 0.
  Angle angle = radians(x);
  dd rest = (two_sum(angle.coarse, lead) + cubic) + (angle.fine + lead_rest);
  dd amplitude = evaluate(modulus, square) / root(dd{x, 0});
  dd value = amplitude * sine(rotation(angle.cell, rest, FULL_SINPI_OVER_X, FULL_COSPI), shift);
  double phase_error = fma(abs(cubic.hi), 0x1p-97, 0x1p-136);
  return {value.hi, value.lo, 0, fma(amplitude.hi, phase_error, abs(value.hi) * 0x1p-90)};
}

// Pass RIGHT_ANGLE for J and 0 for Y.
__device__ inline Estimate wave0(double x, int shift) {
  return wave(x, shift - RIGHT_ANGLE / 2, MODULUS0, PHASE0_LEAD, PHASE0);
}

__device__ inline Estimate wave1(double x, int shift) {
  return wave(x, shift - 3 * RIGHT_ANGLE / 2, MODULUS1, PHASE1_LEAD, PHASE1);
}

}  // namespace double_double
