// Our own code needs IEEE arithmetic, which clang's -ffast-math and its parts give up. No pragma turns them all off on a
// GPU, so a function that starts with MATHLIB_NEEDS_IEEE refuses to compile under them. Part of operations.hpp.
// nvcc and NVRTC have no such options: --use_fast_math neither reorders sums nor assumes that values are finite.
#pragma once

#if defined(__clang__) && !defined(__NVCC__) && defined(MATHLIB_DEVICE_PASS)

#define MATHLIB_FAST_MATH_REFUSAL                                                                                   \
  "this mathlib call would be wrong under -ffast-math, or a part of it such as -funsafe-math-optimizations or "     \
  "-ffinite-math-only. Compile this file without them, or put -fno-fast-math after them"

namespace mathlib::detail {

MATHLIB_DEVICE __attribute__((error(MATHLIB_FAST_MATH_REFUSAL))) void refuse_fast_math();

// Most of the options define no macro, so we ask the optimizer: it can decide one of these tests only by breaking a rule
// of IEEE 754. The function is never called, so it costs a kernel nothing.
template <class Ty> struct FastMathProbe {
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
  static_assert(sizeof(Ty) == 0, MATHLIB_FAST_MATH_REFUSAL);
#elif defined(__OPTIMIZE__)
#define MATHLIB_FOLDS(a, b) __builtin_constant_p(__builtin_bit_cast(int, a) == __builtin_bit_cast(int, b))
  MATHLIB_DEVICE __attribute__((used)) static void probe(Ty x) {
    Ty cube = __builtin_powf(x, 3), approximate_cube = __builtin_powif(x, 3);
    Ty infinity = __builtin_bit_cast(Ty, 0x7f800000);
    if (__builtin_constant_p(x != x) ||         // -fno-honor-nans
        __builtin_constant_p(x == infinity) ||  // -fno-honor-infinities
        MATHLIB_FOLDS(x + 0, x) ||              // -fno-signed-zeros, without which clang does not reorder sums
        MATHLIB_FOLDS(x / 3, x * (1.0f / 3)) || // -freciprocal-math
        MATHLIB_FOLDS(cube, approximate_cube))  // -fapprox-func
      refuse_fast_math();
  }
#undef MATHLIB_FOLDS
#elif __has_warning("-Wnan-infinity-disabled")
  // Under -O0 there is no optimizer to ask. But clang itself then rejects these lines, whatever the file calls.
#pragma clang diagnostic push
#pragma clang diagnostic error "-Wnan-infinity-disabled"
  MATHLIB_DEVICE static bool probe(float x) {
#pragma clang fp eval_method(source)                   // mathlib.hpp needs IEEE arithmetic: add -fno-fast-math
    return __builtin_isnan(x) || __builtin_isinf(x);  // mathlib.hpp needs IEEE arithmetic: add -fno-fast-math
  }
#pragma clang diagnostic pop
#endif
};

template <class Ty = float> MATHLIB_FUNCTION void needs_ieee() { static_assert(sizeof(FastMathProbe<Ty>) != 0); }

}  // namespace mathlib::detail

#define MATHLIB_NEEDS_IEEE ::mathlib::detail::needs_ieee()
#else
#define MATHLIB_NEEDS_IEEE
#endif
