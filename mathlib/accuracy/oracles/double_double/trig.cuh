// Sine, cosine and tangent. Angles are kept in units of pi, so one kernel serves sin and sinpi.
#include "estimate.cuh"
#include "tables/constants.cuh"
#include "tables/trig.cuh"

namespace double_double {

constexpr int RIGHT_ANGLE = 32;  // in cells

// pi (cell / 64 + coarse + fine), where |coarse| <= 1 / 128 and |fine| < 2^-35. The two may cancel.
struct Angle {
  int cell;
  double coarse;
  dd fine;
};

// The sine and cosine of the part of an angle that lies beyond its cell.
struct Rotation {
  int cell;
  dd sin, cos;
};

__device__ inline double modulo_two(double x) { return fma(-2, rint(0.5 * x), x); }

__device__ inline Angle half_turns(double x, dd fine = {0, 0}) {
  double cell = rint(64 * x);
  return {(int)cell, fma(cell, -1.0 / 64, x), fine};
}

// Payne-Hanek reduction, within 2^-139 (and relatively so below 1); no double is within 2^-63 of a zero in these units.
// If x = m 2^(16 row) for an integer m < 2^68, then x / pi = m (2^(16 row) / pi mod 2), modulo 2.
__device__ inline Angle radians(double x) {
  int row = clamp((binade(x) - 52) >> 4, 0, 60);
  double m = x * power_of_two(-16 * row);
  const double* window = INVERSE_PI_WINDOWS[row];
  dd first = two_product(m, window[0]), second = two_product(m, window[1]), third = two_product(m, window[2]);
  dd upper = two_sum(first.lo, second.hi), top = two_sum(modulo_two(first.hi), upper.hi);
  dd fine = loose_sum(two_sum(upper.lo, top.lo), two_sum(second.lo, third.hi));
  return half_turns(top.hi, {fine.hi, fine.lo + fma(m, window[3], third.lo)});
}

template <class Sine, class Cosine>
__device__ inline Rotation rotation(int cell, dd rest, const Sine& sine_over_x, const Cosine& cosine) {
  dd square = loose_product(rest, rest);
  return {cell, loose_product(evaluate(sine_over_x, square), rest), evaluate(cosine, square)};
}

__device__ inline Rotation rotation(Angle angle) {
  return rotation(angle.cell, angle.fine + angle.coarse, SINPI_OVER_X, COSPI);
}

// The sine of an angle advanced by `shift` cells, within 2^-75. At a zero, the table holds an exact 0.
__device__ inline dd sine(Rotation r, int shift = 0) {
  int cell = r.cell + shift;
  return loose_product(SINPI_STEPS[cell & 127], r.cos) + loose_product(SINPI_STEPS[(cell + RIGHT_ANGLE) & 127], r.sin);
}

__device__ inline dd sinpi_of(double x, int shift = 0) {
  Angle angle = half_turns(modulo_two(x));
  return sine(rotation(angle.cell, {angle.coarse, 0}, SINPI_OVER_X, COSPI), shift);
}

__device__ inline Estimate sin(double x) {
  if (abs(x) < SMALL) return odd_series(x, -1.0 / 6);
  return is_finite(x) ? estimate(sine(rotation(radians(x)))) : invalid();
}

__device__ inline Estimate cos(double x) {
  if (abs(x) < NUDGE) return x == 0 ? exact(1) : just_inside(1);
  return is_finite(x) ? estimate(sine(rotation(radians(x)), RIGHT_ANGLE)) : invalid();
}

__device__ inline Estimate tan(double x) {
  if (abs(x) < SMALL) return odd_series(x, 1.0 / 3);
  if (!is_finite(x)) return invalid();
  Rotation r = rotation(radians(x));
  return estimate(sine(r) / sine(r, RIGHT_ANGLE));
}

__device__ inline Estimate sinpi(double x) {
  if (abs(x) < NUDGE) return proportional(x, PI);
  if (!is_finite(x)) return invalid();
  return is_integer(x) ? exact(0 * x) : estimate(sinpi_of(x));
}

__device__ inline Estimate cospi(double x) {
  if (abs(x) < NUDGE) return x == 0 ? exact(1) : just_inside(1);
  if (!is_finite(x)) return invalid();
  return abs(modulo_two(x)) == 0.5 ? exact(0) : estimate(sinpi_of(x, RIGHT_ANGLE));
}

}  // namespace double_double
