// Screens for j0, j1, y0 and y1. The vendors' float64 versions promise only a loose absolute error, which near a zero
// is many ULP of float32. Formula numbers are those of Abramowitz and Stegun.

namespace sweep {

// Hankel's expansion (9.2.5 to 9.2.10), for x >= 32. Taking sin x and cos x apart keeps the phase exact.
template <int ORDER, bool SECOND_KIND> __device__ inline Estimate hankel(double x) {
  if (x == infinity()) return sure(0);
  double scale = rsqrt(x), inverse = scale * scale, p = 1, q = (4 * ORDER - 1) / 8.0 * inverse;
  if (x < 0x1p30) {
    double term = q;
#pragma unroll
    for (int k = 2; k <= 17; ++k) {
      term *= (4 * ORDER - (2 * k - 1) * (2 * k - 1)) / (k % 2 ? 8.0 * k : -8.0 * k) * inverse;
      (k % 2 ? q : p) += term;
    }
  }
  double s, c;
  sincos(x, &s, &c);
  double cosine = ORDER ? s - c : s + c, sine = ORDER ? -s - c : s - c;
  scale *= 0.5641895835477563;  // 1 / sqrt(pi)
  return within_ulps(scale * (SECOND_KIND ? p * sine + q * cosine : p * cosine - q * sine), 6, 0.5 * scale);
}

// Miller's downward recurrence, normalised by 9.1.46, with Neumann's series (9.1.88) for the second kind.
template <int ORDER, bool SECOND_KIND> __device__ inline Estimate miller(double x) {
  double odd = 0, even = 1, norm = 0, series = 0, inverse = 1 / x;
  bool before_zeros = x < 0.5;
#pragma unroll 1
  for (int k = before_zeros ? 7 : 11 + (int)x; k > 0; --k) {
    double above = odd, weight = (k % 2 ? -1.0 : 1.0) / k;
    odd = 4 * k * inverse * even - odd;
    norm += 2 * even;
    if (SECOND_KIND) series += weight * (ORDER ? odd - above : even);
    even = (4 * k - 2) * inverse * odd - even;
  }
  double value = ORDER ? odd : even;
  if (SECOND_KIND) {
    value *= log(x / 2) + 0.5772156649015329;                           // Euler's constant
    value = 0.6366197723675814 * (ORDER ? value - even * inverse + series : value - 2 * series);  // 2 / pi
  }
  return within_ulps(value / (norm + even), 12, before_zeros ? 0 : 0.5);
}

template <int ORDER, bool SECOND_KIND> __device__ inline Estimate bessel(double x) {
  double size = fabs(x);
  if (x != x || (SECOND_KIND && x < 0)) return sure(from_bits(~0ull));
  Estimate result;
  if (size >= 32) {
    result = hankel<ORDER, SECOND_KIND>(size);
  } else if (size >= 0x1p-14) {
    result = miller<ORDER, SECOND_KIND>(size);
  } else {  // The power series (9.1.10, 9.1.11), whose next terms are below 2^-55.
    double quarter = size * size / 4, first = ORDER ? size / 2 * (1 - quarter / 2) : 1 - quarter;
    if (!SECOND_KIND) {
      result = ORDER && size < 0x1p-40 ? nearly(size / 2, false) : within_ulps(first, 2);
    } else if (size == 0) {
      result = sure(-infinity());
    } else {
      double product = (log(size / 2) + 0.5772156649015329) * first;
      result = within_ulps(0.6366197723675814 * (ORDER ? product - 1 / size - size / 4 : product + quarter), 5);
    }
  }
  if (ORDER && !SECOND_KIND) result.hi = (i64)bits_of(x) < 0 ? -result.hi : result.hi;
  return result;
}

}  // namespace sweep
