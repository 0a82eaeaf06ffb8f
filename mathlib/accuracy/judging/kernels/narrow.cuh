// A result of 8 bits or fewer is judged in an IEEE-like format with the same values and a wider range.
// narrow.py says what is right where the exact result is out of range, and applies the same rules with NumPy.

namespace sweep {

// `LAST` is the code of the largest value. `OWN_SIGN` is 0 if there is no sign, and `NAN_CODE` is -1 if there is no NaN.
template <int P, int LEAST_EXPONENT, u32 LAST, u32 OWN_SIGN, int NAN_CODE, bool HAS_INFINITY, bool HAS_ZERO>
struct Narrow : Float<16, P, LEAST_EXPONENT, 511> {
  using Wide = Float<16, P, LEAST_EXPONENT, 511>;
  static constexpr u32 OWN_MAGNITUDE = OWN_SIGN ? OWN_SIGN - 1 : 255, WIDE_NAN = Wide::INFINITE + 1;

  // With one bit of precision there is no fraction to mark a NaN.
  __device__ static double value(u32 x) { return Wide::is_nan(x) ? from_bits(~0ull >> 1) : Wide::value(x); }

  __device__ static u32 from_code(u32 code) {
    u32 size = code & OWN_MAGNITUDE, sign = code & OWN_SIGN ? Wide::SIGN : 0;
    if ((int)code == NAN_CODE || size > LAST + HAS_INFINITY) return WIDE_NAN;
    return sign | (size > LAST ? Wide::INFINITE : size + !HAS_ZERO);
  }

  __device__ static u32 to_code(u32 x) {
    if (Wide::is_nan(x)) return NAN_CODE;
    return (x & Wide::SIGN ? OWN_SIGN : 0) | (Wide::is_finite(x) ? (x & Wide::MAGNITUDE) - !HAS_ZERO : LAST + 1);
  }

  __device__ static Estimate in_range(const Estimate& exact, u32 got) {
    double most = Wide::value(LAST + !HAS_ZERO), top = (most + Wide::value(LAST + !HAS_ZERO + 1)) / 2;
    double least = Wide::value(1), bottom = HAS_ZERO ? -infinity() : least / 2;
    double size = OWN_SIGN ? fabs(exact.hi) : exact.hi, result = value(got);
    if (size != size) return NAN_CODE < 0 && exact.error < infinity() ? Estimate{result, 0, 0, 0} : exact;
    if (fabs(size) < infinity() && (fabs(size - top) <= exact.error || fabs(size - bottom) <= exact.error))
      return {exact.hi, 0, 0, infinity()};
    if (size <= top && size >= bottom) return exact;
    bool overflowed = HAS_INFINITY ? result == copysign(infinity(), exact.hi) : result != result;
    return {overflowed ? result : size < bottom ? least : copysign(most, exact.hi), 0, 0, 0};
  }
};

// Integers from LOW to HIGH, as the subnormals of a format whose least value is 1.
template <int BITS, int LOW, int HIGH> struct Whole : Float<16, BITS + 1, BITS> {
  using Wide = Float<16, BITS + 1, BITS>;
  static constexpr u32 MASK = (1 << BITS) - 1;

  __device__ static int whole(u32 x) { return x & Wide::SIGN ? -(int)(x & Wide::MAGNITUDE) : (int)x; }
  __device__ static double value(u32 x) { return whole(x); }
  __device__ static u32 to_code(u32 x) { return whole(x) & MASK; }

  __device__ static u32 from_code(u32 code) {
    int number = (int)((code - LOW) & MASK) + LOW;
    return number < 0 ? Wide::SIGN | -number : number;
  }

  __device__ static Estimate in_range(const Estimate& exact, u32 got) {
    if (exact.hi != exact.hi) return exact.error < infinity() ? Estimate{value(got), 0, 0, 0} : exact;
    if (exact.hi >= LOW && exact.hi <= HIGH) return exact;
    double limit = exact.hi > 0 ? HIGH : LOW;
    bool is_sure = fabs(exact.hi) == infinity() || fabs(exact.hi - limit) > exact.error;
    return {limit, 0, 0, is_sure ? 0 : exact.error};
  }
};

// tf32, which is stored with bits below it that do not count.
template <int BITS, int P, int PADDING> struct Padded : Float<BITS, P> {
  __device__ static u32 from_code(u32 code) { return code >> PADDING; }
  __device__ static u32 to_code(u32 x) { return x << PADDING; }
};

}  // namespace sweep
