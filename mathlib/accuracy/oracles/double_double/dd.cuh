// Double-double arithmetic. Barring underflow, a sum is within 2^-104 of the larger operand's magnitude, and a
// product, quotient or root within 2^-102 of its own.
#include "ieee.cuh"

namespace double_double {

struct alignas(16) dd {
  double hi, lo;
};

// value * 2^scale, for results that a double could not hold.
struct Scaled {
  dd value;
  int scale;
};

__device__ inline dd two_sum(double a, double b) {
  double sum = add(a, b), b_part = add(sum, -a);
  return {sum, add(add(a, -add(sum, -b_part)), add(b, -b_part))};
}

// two_sum, where a is a multiple of ulp(b), as it is if |a| >= |b|.
__device__ inline dd ordered_sum(double a, double b) {
  double sum = add(a, b);
  return {sum, add(b, -add(sum, -a))};
}

__device__ inline dd two_product(double a, double b) {
  double product = mul(a, b);
  return {product, fma(a, b, -product)};
}

// Loose results skip the final ordered_sum, so lo may be a few ULPs of hi.
__device__ inline dd loose_sum(dd a, dd b) {
  dd sum = two_sum(a.hi, b.hi);
  return {sum.hi, sum.lo + (a.lo + b.lo)};
}

__device__ inline dd loose_product(dd a, double b) {
  dd product = two_product(a.hi, b);
  return {product.hi, fma(a.lo, b, product.lo)};
}

__device__ inline dd loose_product(dd a, dd b) {
  dd product = loose_product(a, b.hi);
  return {product.hi, fma(a.hi, b.lo, product.lo)};
}

__device__ inline dd normalized(dd a) { return ordered_sum(a.hi, a.lo); }

// a * factor, where factor is plus or minus a power of two.
__device__ inline dd times(dd a, double factor) { return {a.hi * factor, a.lo * factor}; }

__device__ inline dd operator-(dd a) { return {-a.hi, -a.lo}; }
__device__ inline dd operator+(dd a, dd b) { return normalized(loose_sum(a, b)); }
__device__ inline dd operator-(dd a, dd b) { return a + -b; }
__device__ inline dd operator*(dd a, dd b) { return normalized(loose_product(a, b)); }
__device__ inline dd operator*(dd a, double b) { return normalized(loose_product(a, b)); }

__device__ inline dd operator+(dd a, double b) {
  dd sum = two_sum(a.hi, b);
  return ordered_sum(sum.hi, sum.lo + a.lo);
}

__device__ inline dd operator-(dd a, double b) { return a + -b; }
__device__ inline dd operator-(double a, dd b) { return -b + a; }

__device__ inline dd operator/(dd a, dd b) {
  double inverse = 1 / b.hi, quotient = mul(a.hi, inverse);
  double residual = fma(-quotient, b.lo, fma(-quotient, b.hi, a.hi) + a.lo);
  return ordered_sum(quotient, residual * inverse);
}

__device__ inline dd operator/(dd a, double b) { return a / dd{b, 0}; }
__device__ inline dd operator/(double a, dd b) { return dd{a, 0} / b; }
__device__ inline dd reciprocal(double x) { return 1 / dd{x, 0}; }
__device__ inline dd magnitude(dd a) { return a.hi < 0 ? -a : a; }

__device__ inline dd root(dd a) {
  if (a.hi == 0) return a;
  double first = root(a.hi);
  return ordered_sum(first, (fma(-first, first, a.hi) + a.lo) / (2 * first));
}

}  // namespace double_double
