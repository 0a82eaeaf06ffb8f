// The recurrence C(k - 1) + C(k + 1) = (2 k / x) C(k), which both J and Y satisfy, in either direction.
#include "bessel_wave.cuh"

namespace double_double {

constexpr int MAX_ORDER = 4096;  // the cost is linear in the order; higher orders are left to mpmath

// |order|, since C(-n) = (-1)^n C(n). The lowest int32 becomes an even order that fits.
__device__ inline int order_size(double order) { return (int)abs(larger(order, 2 - 0x1p31)); }

// For x < 1, each step takes the exponent of x out of the terms, so that they cannot overflow.
struct Recurrence {
  dd two_over_x;
  double lag;  // what the term before last is multiplied by, to bring it to the scale of the next
  int exponent;
  dd previous, current;  // current 2^scale is the latest term, and previous 2^(scale + exponent) the one before
  int scale;
};

__device__ inline Recurrence recurrence(double x) {
  Parts parts = x < 1 ? split(x) : Parts{x, 0};
  double lag = power_of_two(clamp(2 * parts.exponent, -400, 0));
  return {times(reciprocal(parts.mantissa), 2), lag, parts.exponent, {0, 0}, {1, 0}, 0};
}

// Moves on from the term of order k.
__device__ inline void advance(Recurrence& r, int k) {
  dd next = loose_product(loose_product(r.two_over_x, (double)k), r.current) - times(r.previous, r.lag);
  r.previous = r.current;
  r.current = next;
  r.scale -= r.exponent;
  if (binade(next.hi) > 300) {
    r.previous = times(r.previous, 0x1p-300);
    r.current = times(r.current, 0x1p-300);
    r.scale += 300;
  }
}

// The term of order n, from those of order 0 and 1. This is stable for Y, and for J while n < x.
__device__ inline Estimate ascend(int n, double x, Estimate order0, Estimate order1) {
  Recurrence r = recurrence(x);
  r.scale = -r.exponent;
  r.previous = {order0.hi, order0.lo};
  r.current = times({order1.hi, order1.lo}, power_of_two(order1.scale - r.scale));
  for (int k = 1; k < n; ++k) advance(r, k);
  if (x <= n) return estimate(r.current, r.scale);  // no zero lies below the order
  // Among the zeros, errors are a share of the modulus, which is below both 1 and (x^2 - n^2)^(-1/4).
  double modulus = 1 / root(larger(root(x - n) * root(x + n), 1));
  return {r.current.hi, r.current.lo, 0, modulus * fma(n, 0x1p-101, WAVE_ERROR)};
}

}  // namespace double_double
