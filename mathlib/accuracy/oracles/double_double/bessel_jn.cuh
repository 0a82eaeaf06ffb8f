// J of any order: upwards from J0 and J1 while the order is below x, else downwards by Miller's algorithm.
#include "bessel_j.cuh"
#include "bessel_recurrence.cuh"

namespace double_double {

// An order from which to descend to n. If the growing solution gains g on the way up, the error is about 1 / g^2.
__device__ inline int miller_start(int n, double x) {
  double two_over_x = 2 / larger(x, NUDGE), previous = 0, current = 1;
  while (current < 0x1p48) {
    double next = ++n * two_over_x * current - previous;
    previous = current;
    current = next;
  }
  return n;
}

// For 0 < x <= n.
__device__ inline Estimate descend(int n, double x, Estimate order0, Estimate order1) {
  Recurrence r = recurrence(x);
  Scaled wanted = {r.current, r.scale};
  for (int k = miller_start(n, x); k > 0; --k) {
    if (k == n) wanted = {r.current, r.scale};
    advance(r, k);
  }
  // J0 and J1 are never small together. Below 1, where the two terms differ in scale, J0 is the larger.
  bool by_order0 = x < 1 || abs(order0.hi) > abs(order1.hi);
  dd factor = by_order0 ? dd{order0.hi, order0.lo} / r.current : dd{order1.hi, order1.lo} / r.previous;
  return estimate(wanted.value * factor, wanted.scale - r.scale);
}

__device__ inline Estimate jn(double order, double x) {
  if (is_nan(x)) return invalid();
  int n = order_size(order);
  double size = abs(x), parity = n & 1 ? sign(order) * x : 1;
  if (n > 0 && (x == 0 || !is_finite(x))) return with_sign_of(parity, exact(0));
  if (n > MAX_ORDER) return unknown();
  Estimate order0 = j0(size), order1 = j1(size);
  if (n < 2) return n == 0 ? order0 : with_sign_of(parity, order1);
  return with_sign_of(parity, size > n ? ascend(n, size, order0, order1) : descend(n, size, order0, order1));
}

}  // namespace double_double
