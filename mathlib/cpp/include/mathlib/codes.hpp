// Conversions to and from float8, float6, float4 and the 16-bit formats. Part of mathlib.hpp.
#pragma once

#include "promotion.hpp"

#if MATHLIB_ALL || defined(MATHLIB_USE_encode) || defined(MATHLIB_USE_decode) || defined(MATHLIB_USE_block_scale)
#include "generated/codes.hpp"

namespace mathlib {
namespace detail {

MATHLIB_CONSTEXPR bool is_narrow(Format format) { return format != Format::float16 && format != Format::bfloat16; }

// A format that is refused goes on as another, so that the static_assert is its only error.
template <Format format> MATHLIB_CONSTEXPR Format coded() {
  constexpr bool is_wide = format == Format::float32 || format == Format::float64;
  static_assert(!is_wide, "mathlib::encode, decode and block_scale take a format of at most 16 bits");
  return is_wide ? Format::float16 : format;
}

// Exactly, as float or double. A type that is refused goes on as float, so that the static_assert is its only error.
template <class Arg> MATHLIB_FUNCTION auto widened(Arg x) {
  constexpr unsigned kind = kind_of<Arg>();
  static_assert((kind & is_float) != 0, "mathlib::encode and block_scale take float16, bfloat16, float or double");
  if constexpr (kind == is_f16) return convert<f32>(detail::bitcast<f16>(x));
  else if constexpr (kind == is_bf16) return convert<f32>(detail::bitcast<bf16>(x));
  else if constexpr (kind == is_f32 || kind == is_f64) return x;
  else return 0.0f;
}

}  // namespace detail

#if MATHLIB_ALL || defined(MATHLIB_USE_encode)
/// The code of x, rounded once: unsigned char, or unsigned short for a 16-bit format.
/// Saturation clamps overflow and infinities; without it they give infinity, or NaN where the format has none.
/// By default only the formats of at most 8 bits saturate.
template <Format format, Rounding rounding = Rounding::nearest, bool saturate = detail::is_narrow(format), class ArgX>
MATHLIB_FUNCTION auto encode(ArgX x) {
  constexpr bool is_random = rounding == Rounding::stochastic;
  static_assert(!is_random, "mathlib::encode with Rounding::stochastic needs a second argument: 32 random bits");
  using Tag = detail::codes::Encoding<detail::coded<format>(), is_random ? Rounding::nearest : rounding,
                                      saturate || detail::always_clamps(format)>;
  return apply(Tag{}, detail::widened(x));
}

/// Rounds away from zero where random / 2^32 is less than the discarded fraction.
template <Format format, Rounding rounding = Rounding::nearest, bool saturate = detail::is_narrow(format), class ArgX,
          class ArgRandom>
MATHLIB_FUNCTION auto encode(ArgX x, ArgRandom random) {
  static_assert(rounding == Rounding::stochastic, "mathlib::encode takes random bits only with Rounding::stochastic");
  static_assert(detail::integral<ArgRandom>() && sizeof(ArgRandom) >= 4, "mathlib::encode needs 32 random bits");
  using Tag = detail::codes::Encoding<detail::coded<format>(), Rounding::stochastic,
                                      saturate || detail::always_clamps(format)>;
  return apply(Tag{}, detail::widened(x), detail::u32(random));
}
#endif

#if MATHLIB_ALL || defined(MATHLIB_USE_decode)
/// The value of a code, exactly. Bits above the format's width are ignored.
template <Format format, class ArgCode> MATHLIB_FUNCTION float decode(ArgCode code) {
  static_assert(detail::integral<ArgCode>(), "mathlib::decode takes a code as an integer");
  return apply(detail::codes::Decoding<detail::coded<format>()>{}, code);
}
#endif

#if MATHLIB_ALL || defined(MATHLIB_USE_block_scale)
/// The float8_e8m0fnu code of the scale for a block of `format` elements whose largest magnitude is amax.
/// floor is the OCP MX rule, and under ceil nothing clips. Zero gives code 0, and an infinity or NaN gives 255.
template <Format format, Rule rule = Rule::floor, class ArgAmax>
MATHLIB_FUNCTION unsigned char block_scale(ArgAmax amax) {
  constexpr bool is_scale = format == Format::float8_e8m0fnu;
  static_assert(!is_scale, "mathlib::block_scale takes the format of the elements, not that of the scale");
  return apply(detail::codes::Scaling<is_scale ? Format::float16 : detail::coded<format>(), rule>{}, detail::widened(amax));
}
#endif

}  // namespace mathlib
#endif
