// The operations that recipes are made of. No header is included, so NVRTC and hiprtc need nothing else.
// No name is a single capital, because kernels often #define N or T.
#pragma once

#if defined(__HIP__) || defined(__HIPCC_RTC__)
#define MATHLIB_HIP 1
#elif defined(__CUDACC__) || defined(__CUDA__)
#define MATHLIB_CUDA 1
#else
#error "mathlib.hpp is device code: compile it as CUDA or HIP"
#endif

#if __cplusplus < 201703L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 201703L)
#error "mathlib.hpp needs C++17: pass -std=c++17"
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define MATHLIB_DEVICE_PASS 1
#endif

#ifdef __CUDA_ARCH__
#define MATHLIB_SM (__CUDA_ARCH__ / 10)
#else
#define MATHLIB_SM 0
#endif

// Some bounds were measured on sm_90 and hold only there, but a driver may compile PTX for any later GPU. So they serve
// only sm_90a, whose PTX runs nowhere else, and builds that keep no PTX and say so by defining MATHLIB_CUBIN_ONLY.
// Others choose as for sm_100, which has the same costs, and whose bounds rest on documented errors.
#if MATHLIB_SM == 90 && !defined(__CUDA_ARCH_FEAT_SM90_ALL) && !defined(MATHLIB_CUBIN_ONLY)
#define MATHLIB_CHOOSE_FOR_SM 100
#else
#define MATHLIB_CHOOSE_FOR_SM MATHLIB_SM
#endif

#if defined(__clang__) && !defined(__NVCC__)
#define MATHLIB_DEVICE __attribute__((device))
#define MATHLIB_FUNCTION __attribute__((device, always_inline)) inline
#define MATHLIB_CONSTEXPR constexpr
#define MATHLIB_COPY __builtin_memcpy
// clang's headers declare the same symbols with other spellings of the types; a label cannot clash with those.
#define MATHLIB_IMPORT(result, symbol, params) MATHLIB_DEVICE result symbol params __asm__(#symbol)
#else
#define MATHLIB_DEVICE __device__
#define MATHLIB_FUNCTION __device__ __forceinline__
#define MATHLIB_CONSTEXPR __host__ __device__ constexpr
#define MATHLIB_COPY memcpy
#define MATHLIB_IMPORT(result, symbol, params) extern "C" __device__ result symbol params
#endif

// NVRTC and nvcc skip the body of a template until it is called, and a kernel calls few of the header's functions.
#define MATHLIB_ON_DEMAND template <class = void> MATHLIB_FUNCTION

#include "fast_math.hpp"

namespace mathlib {

// A namespace of their own, or an unqualified tanh(x) would find mathlib::tanh and round to 16 bits.
namespace storage {
/// float16 and bfloat16 as storage, for code that includes no vendor header. Arithmetic on them is done in float.
struct f16 {
  unsigned short bits;
  MATHLIB_FUNCTION operator float() const;
};
struct bf16 {
  unsigned short bits;
  MATHLIB_FUNCTION operator float() const;
};
}  // namespace storage
using storage::bf16;
using storage::f16;

namespace detail {

using f32 = float;
using f64 = double;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

template <class First, class Second> struct Pair {
  First first;
  Second second;
};

template <bool, class First, class Second> struct If { using type = First; };
template <class First, class Second> struct If<false, First, Second> { using type = Second; };

template <class To, class From> MATHLIB_FUNCTION To bitcast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  MATHLIB_COPY(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

template <class To, class From> MATHLIB_FUNCTION To convert(From from) { return static_cast<To>(from); }

// Unlike ?:, this evaluates both sides, so that it never becomes a branch.
template <class Ty> MATHLIB_FUNCTION Ty select(bool condition, Ty a, Ty b) { return condition ? a : b; }

// Integer arithmetic is done unsigned, where it wraps. A shift that a recipe discards may have any count.
template <class Ty> using Unsigned = typename If<sizeof(Ty) == 8, u64, u32>::type;
template <class Ty> MATHLIB_FUNCTION Ty add(Ty a, Ty b) { return Ty(Unsigned<Ty>(a) + Unsigned<Ty>(b)); }
template <class Ty> MATHLIB_FUNCTION Ty sub(Ty a, Ty b) { return Ty(Unsigned<Ty>(a) - Unsigned<Ty>(b)); }
template <class Ty> MATHLIB_FUNCTION Ty mul(Ty a, Ty b) { return Ty(Unsigned<Ty>(a) * Unsigned<Ty>(b)); }
template <class Ty> MATHLIB_FUNCTION Ty shl(Ty a, Ty n) { return Ty(Unsigned<Ty>(a) << (n & (8 * sizeof(Ty) - 1))); }
template <class Ty> MATHLIB_FUNCTION Ty shr(Ty a, Ty n) { return Ty(a >> (n & (8 * sizeof(Ty) - 1))); }
template <class Ty> MATHLIB_FUNCTION Ty bit_and(Ty a, Ty b) { return Ty(a & b); }
template <class Ty> MATHLIB_FUNCTION Ty bit_or(Ty a, Ty b) { return Ty(a | b); }
template <class Ty> MATHLIB_FUNCTION Ty bit_xor(Ty a, Ty b) { return Ty(a ^ b); }

template <class Ty> MATHLIB_FUNCTION bool lt(Ty a, Ty b) { return a < b; }
template <class Ty> MATHLIB_FUNCTION bool le(Ty a, Ty b) { return a <= b; }
template <class Ty> MATHLIB_FUNCTION bool eq(Ty a, Ty b) { return a == b; }
template <class Ty> MATHLIB_FUNCTION bool ne(Ty a, Ty b) { return a != b; }
template <class Ty> MATHLIB_FUNCTION Ty divide(Ty a, Ty b) { return a / b; }
template <class Ty> MATHLIB_FUNCTION Ty neg(Ty a) { return -a; }

MATHLIB_FUNCTION f64 add(f64 a, f64 b) { return a + b; }
MATHLIB_FUNCTION f64 sub(f64 a, f64 b) { return a - b; }
MATHLIB_FUNCTION f64 mul(f64 a, f64 b) { return a * b; }

template <> MATHLIB_FUNCTION f32 convert<f32, bf16>(bf16 a) { return bitcast<f32>(u32(a.bits) << 16); }

MATHLIB_FUNCTION bf16 round_bits_to_bf16(f32 a) {
  u32 bits = bitcast<u32>(a);
  bool is_nan = (bits & 0x7fffffffu) > 0x7f800000u;
  return {is_nan ? u16(0x7fff) : u16((bits + 0x7fffu + (bits >> 16 & 1)) >> 16)};
}

#ifdef MATHLIB_HIP

template <class Ty> using Private = __attribute__((address_space(5))) Ty*;

MATHLIB_FUNCTION f32 add(f32 a, f32 b) { return a + b; }
MATHLIB_FUNCTION f32 sub(f32 a, f32 b) { return a - b; }
MATHLIB_FUNCTION f32 mul(f32 a, f32 b) { return a * b; }
// The optimizer makes this a float division, but one that -fno-hip-fp32-correctly-rounded-divide-sqrt does not loosen.
MATHLIB_FUNCTION f32 divide(f32 a, f32 b) { return f32(f64(a) / f64(b)); }
MATHLIB_FUNCTION f32 fused(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
MATHLIB_FUNCTION f64 fused(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }
MATHLIB_FUNCTION f32 magnitude(f32 a) { return __builtin_fabsf(a); }
MATHLIB_FUNCTION f64 magnitude(f64 a) { return __builtin_fabs(a); }
template <> MATHLIB_FUNCTION f32 convert<f32, f16>(f16 a) { return bitcast<_Float16>(a); }
template <> MATHLIB_FUNCTION f16 convert<f16, f32>(f32 a) {
#ifdef __AMDGCN__
  // Else a product and this conversion become v_fma_mixlo_f16, which skips the product's own rounding.
  asm("" : "+v"(a));
#endif
  return bitcast<f16>(_Float16(a));
}
template <> MATHLIB_FUNCTION bf16 convert<bf16, f32>(f32 a) { return round_bits_to_bf16(a); }

#else

template <class Ty> using Private = Ty*;

// float is spelled in PTX, so that -ftz=true reaches only the vendor's functions, as it does in Triton.
// ptxas folds and fuses these like any other instruction.
#define MATHLIB_PTX(result, constraint, statement, ...) \
  result r;                                             \
  asm(statement : constraint(r) : __VA_ARGS__);         \
  return r
#define MATHLIB_COMPARE(relation) \
  MATHLIB_PTX(u32, "=r", "{.reg .pred p; setp." relation ".f32 p, %1, %2; selp.u32 %0, 1, 0, p;}", "f"(a), "f"(b))

MATHLIB_FUNCTION f32 add(f32 a, f32 b) { MATHLIB_PTX(f32, "=f", "add.f32 %0, %1, %2;", "f"(a), "f"(b)); }
MATHLIB_FUNCTION f32 sub(f32 a, f32 b) { MATHLIB_PTX(f32, "=f", "sub.f32 %0, %1, %2;", "f"(a), "f"(b)); }
MATHLIB_FUNCTION f32 mul(f32 a, f32 b) { MATHLIB_PTX(f32, "=f", "mul.f32 %0, %1, %2;", "f"(a), "f"(b)); }
MATHLIB_FUNCTION f32 neg(f32 a) { MATHLIB_PTX(f32, "=f", "neg.f32 %0, %1;", "f"(a)); }
MATHLIB_FUNCTION f32 magnitude(f32 a) { MATHLIB_PTX(f32, "=f", "abs.f32 %0, %1;", "f"(a)); }
MATHLIB_FUNCTION f64 magnitude(f64 a) { MATHLIB_PTX(f64, "=d", "abs.f64 %0, %1;", "d"(a)); }
MATHLIB_FUNCTION f32 fused(f32 a, f32 b, f32 c) {
  MATHLIB_PTX(f32, "=f", "fma.rn.f32 %0, %1, %2, %3;", "f"(a), "f"(b), "f"(c));
}
MATHLIB_FUNCTION f64 fused(f64 a, f64 b, f64 c) {
  MATHLIB_PTX(f64, "=d", "fma.rn.f64 %0, %1, %2, %3;", "d"(a), "d"(b), "d"(c));
}
MATHLIB_FUNCTION bool lt(f32 a, f32 b) { MATHLIB_COMPARE("lt"); }
MATHLIB_FUNCTION bool le(f32 a, f32 b) { MATHLIB_COMPARE("le"); }
MATHLIB_FUNCTION bool eq(f32 a, f32 b) { MATHLIB_COMPARE("eq"); }
MATHLIB_FUNCTION bool ne(f32 a, f32 b) { MATHLIB_COMPARE("neu"); }
template <> MATHLIB_FUNCTION f64 convert<f64, f32>(f32 a) { MATHLIB_PTX(f64, "=d", "cvt.f64.f32 %0, %1;", "f"(a)); }
template <> MATHLIB_FUNCTION f32 convert<f32, f64>(f64 a) {
  MATHLIB_PTX(f32, "=f", "cvt.rn.f32.f64 %0, %1;", "d"(a));
}
template <> MATHLIB_FUNCTION f32 convert<f32, f16>(f16 a) {
  MATHLIB_PTX(f32, "=f", "cvt.f32.f16 %0, %1;", "h"(a.bits));
}
template <> MATHLIB_FUNCTION f16 convert<f16, f32>(f32 a) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(a));
  return {bits};
}
template <> MATHLIB_FUNCTION bf16 convert<bf16, f32>(f32 a) {
#if MATHLIB_SM >= 80
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(a));
  return {bits};
#else
  return round_bits_to_bf16(a);
#endif
}

#undef MATHLIB_COMPARE
#undef MATHLIB_PTX

#endif

}  // namespace detail

MATHLIB_FUNCTION storage::f16::operator float() const { return detail::convert<float>(*this); }
MATHLIB_FUNCTION storage::bf16::operator float() const { return detail::convert<float>(*this); }

}  // namespace mathlib
