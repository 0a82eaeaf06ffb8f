// Y of any order, upwards from Y0 and Y1.
#include "bessel_recurrence.cuh"
#include "bessel_y.cuh"

namespace double_double {

__device__ inline Estimate yn(double order, double x) {
  int n = order_size(order);
  double parity = n & 1 ? order : 1;
  if (!has_finite_log(x)) return with_sign_of(x == 0 ? parity : 1, y_special(x));
  if (n > MAX_ORDER) return unknown();
  Estimate order0 = y0(x), order1 = y1(x);
  return with_sign_of(parity, n == 0 ? order0 : n == 1 ? order1 : ascend(n, x, order0, order1));
}

}  // namespace double_double
