// Modified Bessel functions of the second kind: their series up to 2 (DLMF 10.31.1), and an integral beyond.
#include "exp.cuh"
#include "scaled.cuh"

namespace double_double {

constexpr double BESSEL_K_ERROR = 0x1p-67;  // The series loses 4 bits at x = 2.

// K0(x), or x K1(x). With t = (x / 2)^2n / n!^2 and g = the nth harmonic number - log(x / 2) - Euler's constant, they are
// the sums of t g and of t (1 - 2 n g).
__device__ inline dd bessel_k_series(int order, double x) {
  dd euler = {0x1.2788cfc6fb619p-1, -0x1.6cb90701fbfabp-58}, quarter_square = times(two_product(x, x), 0.25);
  dd term = {1, 0}, gap = -(log_of(x, -1) + euler), sum = order ? term : gap;
  for (double n = 1; term.hi > 0x1p-80; ++n) {
    term = term * quarter_square / (n * n);
    gap = gap + reciprocal(n);
    sum = sum + term * (order ? 1 - gap * (2 * n) : gap);
  }
  return sum;
}

// exp(x) sqrt(2 x) K(x) is the integral of exp(-u^2) (1 + u^2 / x)^order / sqrt(1 + u^2 / (2 x)) over all u. For x >= 2,
// the trapezoidal rule with a step of 3/16 is within 2^-85 of it.
__device__ inline dd bessel_k_integral(int order, double x) {
  if (x > 0x1p40) return root(PI) * ordered_sum(1, (order ? 0.375 : -0.125) / x);
  dd ratio = unscaled(exp_of({-9.0 / 256, 0})), stride = ratio * ratio, inverse = reciprocal(x);
  dd weight = {1, 0}, sum = {0.5, 0};
  for (double n = 1; n <= 40; ++n) {
    weight = weight * ratio;
    ratio = ratio * stride;
    dd share = inverse * (n * n * (9.0 / 256));
    sum = sum + (order ? weight * (share + 1) : weight) / root(times(share, 0.5) + 1);
  }
  return sum * 0.375;
}

__device__ inline Estimate bessel_k(int order, bool is_scaled, double x) {
  if (!(x > 0 && is_finite(x))) return x >= 0 ? exact(x == 0 ? infinity() : 0) : invalid();
  if (!is_scaled && x >= EXP_LIMIT) return far_below();
  Scaled value;
  if (x <= 2) {
    Scaled divisor = scaled(order ? x : 1);
    value = {bessel_k_series(order, x) / divisor.value, -divisor.scale};
  } else {
    int half = binade(x) >> 1;
    value = {bessel_k_integral(order, x) / root(dd{x * power_of_two(-2 * half) * 2, 0}), -half};
  }
  if (is_scaled == (x <= 2)) value = value * exp_of({is_scaled ? x : -x, 0});
  if (order && x < TINY) value.value.lo += is_scaled ? NUDGE : -NUDGE;  // 1 / x may be a power of two
  return estimate(value, BESSEL_K_ERROR);
}

__device__ inline Estimate k0(double x) { return bessel_k(0, false, x); }
__device__ inline Estimate k1(double x) { return bessel_k(1, false, x); }
__device__ inline Estimate k0e(double x) { return bessel_k(0, true, x); }
__device__ inline Estimate k1e(double x) { return bessel_k(1, true, x); }

}  // namespace double_double
