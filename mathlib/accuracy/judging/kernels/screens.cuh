// Float64 screens for results of at most 32 bits. An error of 0 means that the value is sure to round rightly.

namespace sweep {

__device__ inline Estimate sure(double value) { return {value, 0, 0, 0}; }

__device__ inline Estimate within_ulps(double value, double ulps, double floor = 0) {
  return {value, 0, 0, (floor == 0 ? fabs(value) : fabs(value) + floor) * (ulps * 0x1p-52)};
}

// A vendor's float32 and float64 functions may share a wrong special value, so mpmath judges these inputs.
__device__ inline bool is_round_number(const double* x) {
  bool all = true;
  for (int a = 0; a < ARITY; ++a) {
    int exponent = exponent_of(x[a]);
    all &= bits_of(x[a]) << 12 == 0 && (exponent == -1023 || exponent == 1024 || (exponent >= -1 && exponent <= 1));
  }
  return all;
}

__device__ inline Estimate unknown() { return {0, 0, 0, infinity()}; }

// For a screen written elsewhere, where an infinite error means that it has no answer.
__device__ inline Estimate as_given(Estimate e) { return e.error == infinity() ? unknown() : e; }

__device__ inline Estimate as_double(Estimate e) {
  if (e.error == infinity()) return unknown();
  double error = e.lo == 0 ? e.error : e.error + fabs(e.lo);
  if (e.scale == 0) return {e.hi, 0, 0, error};
  double factor = power_of_two(clamp(e.scale, -1000, 1000));
  return {e.hi * factor, 0, 0, fmin(error * factor, 0x1p1000)};
}

__device__ inline double mantissa_of(double x) {
  return x == 0 || exponent_of(x) == 1024 ? x : x * power_of_two(-1 - exponent_of(x));
}

__device__ inline double nudged(double x, bool away_from_zero) { return from_bits(bits_of(x) + (away_from_zero ? 1 : -1)); }

// The sum rounded to odd, which any narrower format and any direction round as they would the exact sum.
__device__ inline Estimate sum(double a, double b) {
  double s = a + b, part = s - a, lost = (a - (s - part)) + (b - part);
  if (s == 0 && TRUNCATES_POSITIVE && !TRUNCATES_NEGATIVE) return sure(from_bits((bits_of(a) | bits_of(b)) & 1ull << 63));
  return sure(fabs(lost) > 0 && !(bits_of(s) & 1) ? nudged(s, (lost < 0) == (s < 0)) : s);
}

// Exact ties are common among 16-bit lengths, and too many for mpmath.
__device__ inline Estimate length(double x, double y) {
  if (fabs(x) == infinity() || fabs(y) == infinity()) return sure(infinity());
  double large = fmax(x * x, y * y), small = fmin(x * x, y * y), total = x * x + y * y, root = sqrt(total);
  return total - large == small && fma(root, root, -total) == 0 ? sure(root) : within_ulps(root, 2);
}

__device__ inline Estimate neighbour(double x, double toward) {
  if (x != x || toward != toward) return sure(x + toward);
  if (x == toward) return sure(toward);
  bool outward = x == 0 || (toward > x) == (x > 0);
  double largest = (2 - power_of_two(1 - P)) * power_of_two(Result::EMAX);
  if (fabs(x) == infinity()) return sure(copysign(largest, x));
  int binade = exponent_of(outward ? x : nudged(x, false));
  double gap = power_of_two(clamp(binade, Result::EMIN, Result::EMAX) - (P - 1));
  return sure(copysign(fabs(x) + (outward ? gap : -gap), x == 0 ? toward : x));
}

// The first term of a series can be a tie in the result's format, and the next too small for float64 to break it.
__device__ inline Estimate nearly(double term, bool above) { return sure(term == 0 ? term : nudged(term, above)); }

__device__ inline double lesser(double x, double y) {
  return x == y ? from_bits(bits_of(x) | bits_of(y)) : x < y || y != y ? x : y;
}

// As `lesser`, but a NaN stays one.
__device__ inline double least(double x, double y) { return x != x ? x : y != y ? y : lesser(x, y); }

}  // namespace sweep
