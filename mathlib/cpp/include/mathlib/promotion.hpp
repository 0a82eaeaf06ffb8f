// From the types of a call's arguments to the overload that serves it.
#pragma once

#include "request.hpp"

// Declared, not included: the vendor's header may come before this one, after it or never.
struct __half;
#ifdef MATHLIB_HIP
struct __hip_bfloat16;
struct hip_bfloat16;
#else
struct __nv_bfloat16;
#endif

namespace mathlib {
namespace detail {

// One bit a type, so that a mask is a set of types.
enum Kind : unsigned {
  is_f16 = 1, is_bf16 = 2, is_f32 = 4, is_f64 = 8, is_i32 = 16, is_u32 = 32, is_i64 = 64, is_u64 = 128, is_other = 256,
  is_16_bit = is_f16 | is_bf16,
  is_float = is_16_bit | is_f32 | is_f64,
  is_integer = is_i32 | is_u32 | is_i64 | is_u64,
};

// Constants are enumerators here, because NVRTC gives every static member a place in global memory.
template <unsigned Wanted> struct Is { enum : unsigned { kind = Wanted }; };

// CuPy's float16 and bfloat16 are recognised without being declared, which leaves those names free for the user.
template <class Ty> MATHLIB_CONSTEXPR Is<is_f16> cupy_kind(decltype(&Ty::float16::iszero)) { return {}; }
template <class Ty> MATHLIB_CONSTEXPR Is<is_bf16> cupy_kind(decltype(&Ty::bfloat16::iszero)) { return {}; }
template <class Ty> MATHLIB_CONSTEXPR Is<is_other> cupy_kind(...) { return {}; }

template <class Ty> struct KindOf : decltype(cupy_kind<Ty>(nullptr)) {};
template <> struct KindOf<::__half> : Is<is_f16> {};
template <> struct KindOf<f16> : Is<is_f16> {};
template <> struct KindOf<bf16> : Is<is_bf16> {};
template <> struct KindOf<float> : Is<is_f32> {};
template <> struct KindOf<double> : Is<is_f64> {};
template <> struct KindOf<bool> : Is<is_i32> {};
template <> struct KindOf<char> : Is<is_i32> {};
template <> struct KindOf<signed char> : Is<is_i32> {};
template <> struct KindOf<unsigned char> : Is<is_i32> {};
template <> struct KindOf<short> : Is<is_i32> {};
template <> struct KindOf<unsigned short> : Is<is_i32> {};
template <> struct KindOf<int> : Is<is_i32> {};
template <> struct KindOf<unsigned> : Is<is_u32> {};
template <> struct KindOf<long> : Is<sizeof(long) == 8 ? is_i64 : is_i32> {};
template <> struct KindOf<unsigned long> : Is<sizeof(long) == 8 ? is_u64 : is_u32> {};
template <> struct KindOf<long long> : Is<is_i64> {};
template <> struct KindOf<unsigned long long> : Is<is_u64> {};
#ifdef MATHLIB_HIP
template <> struct KindOf<_Float16> : Is<is_f16> {};
template <> struct KindOf<::__hip_bfloat16> : Is<is_bf16> {};
template <> struct KindOf<::hip_bfloat16> : Is<is_bf16> {};
#if __clang_major__ >= 17
template <> struct KindOf<__bf16> : Is<is_bf16> {};
#endif
#else
template <> struct KindOf<::__nv_bfloat16> : Is<is_bf16> {};
#endif
template <class Ty> MATHLIB_CONSTEXPR unsigned kind_of() { return KindOf<Ty>::kind; }
template <class Ty> MATHLIB_CONSTEXPR bool integral() { return (kind_of<Ty>() & is_integer) != 0; }

template <unsigned Wanted> struct Canonical { using type = f32; };
template <> struct Canonical<is_f16> { using type = f16; };
template <> struct Canonical<is_bf16> { using type = bf16; };
template <> struct Canonical<is_f64> { using type = f64; };
template <> struct Canonical<is_i32> { using type = i32; };
template <> struct Canonical<is_u32> { using type = u32; };
template <> struct Canonical<is_i64> { using type = i64; };
template <> struct Canonical<is_u64> { using type = u64; };

MATHLIB_CONSTEXPR unsigned lowest(unsigned kinds) { return kinds & (0 - kinds); }
MATHLIB_CONSTEXPR unsigned highest(unsigned kinds) {
  return kinds == lowest(kinds) ? kinds : highest(kinds - lowest(kinds));
}

// The type that C++ gives to arithmetic on these kinds; float16 with bfloat16 is float.
MATHLIB_CONSTEXPR unsigned common(unsigned given) {
  if (given & is_other) return is_other;
  if ((given & is_float) == is_16_bit) return is_f32;
  return highest(given & is_float ? given & is_float : given);
}

// The overload on offer that takes the type `given`, or 0. A float is never narrowed, nor an integer truncated.
MATHLIB_CONSTEXPR unsigned serving(unsigned offered, unsigned given) {
  if (offered & given) return given;
  if (given & is_float) return given == is_f64 ? 0 : lowest(offered & (is_f32 | is_f64));
  if (given == is_other) return 0;
  if (!(offered & is_integer)) return highest(offered);
  // abs looks at the sign, where the functions that take only integers look at the bits.
  if (offered & is_float) return given == is_u32 ? unsigned(is_i64) : 0;
  return lowest(offered & (given & (is_i32 | is_u32) ? is_integer : is_i64 | is_u64));
}

// Under stored_as, a call computes in float or double, and in double for float64.
template <class... Written> MATHLIB_CONSTEXPR unsigned widening(unsigned offered) {
  bool is_stored = (Written().stored_as.given || ...), is_double = ((Written().stored_as.format == Format::float64) || ...);
  unsigned wide = offered & (is_double ? is_f64 : is_f32 | is_f64);
  return is_stored && wide ? wide | (offered & is_integer) : offered;
}

// The caller's own spelling of a type, such as __half or long, if an argument has it.
template <unsigned Wanted, class Otherwise, class... Args> struct Spelling { using type = Otherwise; };
template <unsigned Wanted, class Otherwise, class First, class... Rest>
struct Spelling<Wanted, Otherwise, First, Rest...>
    : If<kind_of<First>() == Wanted && sizeof(First) == sizeof(Otherwise), First,
         typename Spelling<Wanted, Otherwise, Rest...>::type> {};

// The position of the first argument of this kind.
template <unsigned Wanted, class First, class... Rest> MATHLIB_CONSTEXPR int first_of() {
  if constexpr (kind_of<First>() == Wanted || sizeof...(Rest) == 0) return 0;
  else return 1 + first_of<Wanted, Rest...>();
}

template <unsigned Offered, class... Args> struct Overload {
  enum : unsigned {
    given = common((kind_of<Args>() | ...)),
    exists = serving(Offered, given) != 0,
    // A call that is refused goes on with any type, so that the static_assert is its only error.
    kind = exists ? serving(Offered, given) : lowest(Offered),
    has_16_bits = (kind & unsigned(is_16_bit)) != 0,
  };
  using Type = typename Canonical<kind>::type;
  using Result = typename Spelling<integral<Type>() ? given : kind, Type, Args...>::type;

  template <class Arg> static MATHLIB_FUNCTION Type take(Arg a) {
    if constexpr (!exists) return Type{};
    else if constexpr (kind_of<Arg>() == kind && has_16_bits) return detail::bitcast<Type>(a);
    else if constexpr ((kind_of<Arg>() & is_16_bit) != 0)
      return take(convert<f32>(detail::bitcast<typename Canonical<kind_of<Arg>()>::type>(a)));
    else if constexpr (kind_of<Arg>() == is_f32 && kind == is_f64) return convert<f64>(a);  // keeps subnormals
    else if constexpr (has_16_bits) return convert<Type>(f32(a));
    else return Type(a);
  }

  // 16 bits may not hold an integer. Beside one, only the first 16-bit argument keeps its type, and the rest are floats.
  template <int Position, class Arg> static MATHLIB_FUNCTION auto take_wide(Arg a) {
    if constexpr (has_16_bits && (integral<Args>() || ...) && Position != first_of<kind, Args...>())
      return Overload<is_f32, f32>::take(a);
    else return take(a);
  }

  // For an argument that has an overload of its own when it is an int.
  template <int Position, class Arg> static MATHLIB_FUNCTION auto take_or_int(Arg a) {
    if constexpr (kind_of<Arg>() == is_i32) return i32(a);
    else return take_wide<Position>(a);
  }

  static MATHLIB_FUNCTION Result give(Type value) {
    if constexpr (has_16_bits) return bitcast<Result>(value);
    else return Result(value);
  }
};

// An exponent or an order. Clamped, since ldexp(x, 1LL << 32) must not be x.
template <class Arg> MATHLIB_FUNCTION i32 clamp_to_int(Arg a) {
  constexpr i32 most = 0x7fffffff, least = -most - 1;
  if constexpr (kind_of<Arg>() == is_i32) return a;
  else if constexpr (kind_of<Arg>() == is_i64) return a > most ? most : a < least ? least : i32(a);
  else if constexpr (integral<Arg>()) return a > Arg(most) ? most : i32(a);
  else return 0;
}

}  // namespace detail

/// For a kernel that is a template: MATHLIB_REQUEST(stored_as = mathlib::format_of<Out>()).
template <class Ty> MATHLIB_CONSTEXPR Format format_of() {
  constexpr unsigned kind = detail::kind_of<Ty>();
  static_assert((kind & detail::is_float) != 0, "mathlib::format_of takes a float of 16 bits or more: name any other Format");
  return kind == detail::is_f16    ? Format::float16
         : kind == detail::is_bf16 ? Format::bfloat16
         : kind == detail::is_f32  ? Format::float32
                                   : Format::float64;
}

}  // namespace mathlib
