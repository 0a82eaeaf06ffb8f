// The IEEE operations that everything here is built from, on CUDA, HIP and the host.
// add and mul are never fused, whatever the options of the kernel around them; plain + and * may be.

namespace double_double {

#ifdef __CUDACC__
__device__ inline double add(double a, double b) { return __dadd_rn(a, b); }
__device__ inline double mul(double a, double b) { return __dmul_rn(a, b); }
__device__ inline double fma(double a, double b, double c) { return __fma_rn(a, b, c); }
__device__ inline double root(double x) { return __dsqrt_rn(x); }
__device__ inline double rint(double x) { return ::rint(x); }
__device__ inline double abs(double x) { return ::fabs(x); }
__device__ inline long long to_bits(double x) { return __double_as_longlong(x); }
__device__ inline double from_bits(long long bits) { return __longlong_as_double(bits); }
#else
__device__ inline double add(double a, double b) {
#ifdef __clang__
#pragma clang fp contract(off)
#endif
  return a + b;
}
__device__ inline double mul(double a, double b) {
#ifdef __clang__
#pragma clang fp contract(off)
#endif
  return a * b;
}
__device__ inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
__device__ inline double root(double x) { return __builtin_sqrt(x); }
__device__ inline double rint(double x) { return __builtin_rint(x); }
__device__ inline double abs(double x) { return __builtin_fabs(x); }
__device__ inline long long to_bits(double x) { return __builtin_bit_cast(long long, x); }
__device__ inline double from_bits(long long bits) { return __builtin_bit_cast(double, bits); }
#endif

__device__ inline double infinity() { return from_bits(0x7ffLL << 52); }
__device__ inline double not_a_number() { return from_bits(0xfffLL << 51); }
__device__ inline bool is_nan(double x) { return x != x; }
__device__ inline bool is_finite(double x) { return abs(x) < infinity(); }
__device__ inline bool is_integer(double x) { return rint(x) == x; }
__device__ inline double sign(double x) { return to_bits(x) < 0 ? -1.0 : 1.0; }
__device__ inline double larger(double a, double b) { return a > b ? a : b; }
__device__ inline int clamp(int n, int low, int high) { return n < low ? low : n > high ? high : n; }

// 2^n, for n from -1022 to 1023.
__device__ inline double power_of_two(int n) { return from_bits((long long)(n + 1023) << 52); }

// floor(log2 |x|), for normal x.
__device__ inline int binade(double x) { return (int)(to_bits(x) >> 52 & 0x7ff) - 1023; }

struct Parts {
  double mantissa;  // in [1, 2)
  int exponent;
};

// The parts of |x|, for finite nonzero x, subnormals included.
__device__ inline Parts split(double x) {
  bool subnormal = binade(x) < -1022;
  if (subnormal) x *= 0x1p64;
  return {from_bits((to_bits(x) & ((1LL << 52) - 1)) | 1023LL << 52), binade(x) - (subnormal ? 64 : 0)};
}

}  // namespace double_double
