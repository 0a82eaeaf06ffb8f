// Number types as raw bits. Nothing here uses float32 arithmetic, so flush-to-zero cannot touch the judging.
// Everything under kernels/ is portable CUDA and HIP: no inline PTX, and no assumption about the size of a warp.

struct Estimate {  // The exact result is (hi + lo) * 2^scale, to within error * 2^scale.
  double hi, lo;
  int scale;
  double error;
};

namespace sweep {

using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

__device__ inline u64 bits_of(double x) { return (u64)__double_as_longlong(x); }
__device__ inline double from_bits(u64 bits) { return __longlong_as_double((i64)bits); }
__device__ inline double power_of_two(int exponent) { return from_bits((u64)(u32)(exponent + 1023) << 52); }
__device__ inline int exponent_of(double x) { return (int)((u32)(bits_of(x) >> 32) >> 20 & 0x7ff) - 1023; }
__device__ inline double infinity() { return power_of_two(1024); }
__device__ inline int clamp(int x, int lo, int hi) { return x < lo ? lo : x > hi ? hi : x; }

template <bool IS_64_BIT> struct Words { using Unsigned = u32; using Signed = int; };
template <> struct Words<true> { using Unsigned = u64; using Signed = i64; };

// The defaults are IEEE 754's. `FIELDS` counts the exponent fields of finite values.
template <int BITS, int P, int LEAST_EXPONENT = 2 - (1 << (BITS - P - 1)), int FIELDS = (1 << (BITS - P)) - 1>
struct Float {
  using Word = typename Words<BITS == 64>::Unsigned;
  using Ordinal = typename Words<BITS == 64>::Signed;
  static constexpr int PRECISION = P, EMIN = LEAST_EXPONENT, EMAX = EMIN + FIELDS - 2;
  static constexpr Word SIGN = Word(1) << (BITS - 1), MAGNITUDE = SIGN - 1;
  static constexpr Word MIN_NORMAL = Word(1) << (P - 1), INFINITE = FIELDS * MIN_NORMAL;
  static constexpr bool FLUSHABLE = BITS >= 16 && EMIN == -126;  // float32 and bfloat16

  // Only a narrow format changes anything here.
  __device__ static Word from_code(Word code) { return code; }
  __device__ static Word to_code(Word x) { return x; }
  __device__ static Estimate in_range(const Estimate& exact, Word) { return exact; }

  __device__ static Word from_ordinal(Ordinal n) { return (Word)(n < 0 ? n ^ MAGNITUDE : n) & (SIGN | MAGNITUDE); }
  __device__ static bool is_finite(Word x) { return (x & MAGNITUDE) < INFINITE; }
  __device__ static bool is_nan(Word x) { return (x & MAGNITUDE) > INFINITE; }
  __device__ static bool is_zero(Word x) { return (x & MAGNITUDE) == 0; }
  __device__ static bool same(Word a, Word b) { return a == b || (is_nan(a) && is_nan(b)); }
  __device__ static Word flushed(Word x) { return FLUSHABLE && (x & MAGNITUDE) < MIN_NORMAL ? x & SIGN : x; }

  __device__ static Word steps(Word a, Word b) {
    Word first = a & MAGNITUDE, second = b & MAGNITUDE;
    return (a ^ b) & SIGN ? first + second : first > second ? first - second : second - first;
  }

  __device__ static double value(Word x) {
    if constexpr (BITS == 64) {
      return from_bits(x);
    } else if constexpr (BITS == 32 && !COMPILED_WITH_FTZ) {
      return __uint_as_float(x);
    } else {
      u64 bits = (u64)(x & SIGN) << (64 - BITS) | (u64)(x & MAGNITUDE) << (53 - P);
      return is_finite(x) ? from_bits(bits) * power_of_two(1022 + EMIN) : from_bits(bits | 0x7ffull << 52);
    }
  }
};

template <class T> struct Integer32 {
  using Word = u32;
  using Ordinal = T;
  __device__ static Word from_ordinal(Ordinal n) { return (Word)n; }
  __device__ static Word flushed(Word x) { return x; }
  __device__ static double value(Word x) { return (double)(T)x; }
};

}  // namespace sweep
