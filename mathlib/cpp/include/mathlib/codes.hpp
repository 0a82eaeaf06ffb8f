// Conversions to and from float8, float6, float4, the 16-bit formats, tf32 and small integers. Part of mathlib.hpp.
#pragma once

#include "promotion.hpp"

#if MATHLIB_ALL || defined(MATHLIB_USE_encode) || defined(MATHLIB_USE_decode) || defined(MATHLIB_USE_block_scale)
#include "generated/codes.hpp"

namespace mathlib {
namespace detail {

// A format that is refused goes on as another, so that the static_assert is its only error.
template <Format format> MATHLIB_CONSTEXPR Format coded() {
  constexpr bool is_wide = format == Format::float32 || format == Format::float64;
  static_assert(!is_wide, "mathlib::encode and decode take a format of at most 16 bits, or tf32");
  return is_wide ? Format::float16 : format;
}

// Exactly, as float or double. A type that is refused goes on as float, so that the static_assert is its only error.
template <class Arg> MATHLIB_FUNCTION auto widened(Arg x) {
  constexpr unsigned kind = kind_of<Arg>();
  static_assert((kind & is_float) != 0, "mathlib::block_scale takes float16, bfloat16, float or double, and encode an integer too");
  if constexpr (kind == is_f16) return convert<f32>(detail::bitcast<f16>(x));
  else if constexpr (kind == is_bf16) return convert<f32>(detail::bitcast<bf16>(x));
  else if constexpr (kind == is_f32 || kind == is_f64) return x;
  else return 0.0f;
}

// A float that rounds as x does. Stochastic rounding sees more of an integer's bits than a float holds.
template <bool is_random, class Arg> MATHLIB_FUNCTION auto to_encode(Arg x) {
  if constexpr (!integral<Arg>()) return widened(x);
  else if constexpr (sizeof(Arg) < 4) return f32(x);
  else if constexpr (sizeof(Arg) == 4 && is_random) return f64(x);
  else return codes::as_float(typename Canonical<kind_of<Arg>()>::type(x));
}

}  // namespace detail

#if MATHLIB_ALL || defined(MATHLIB_USE_encode)
/// The code of a float or an integer, rounded once: unsigned char, unsigned short for 16 bits, or unsigned for tf32.
/// Saturation clamps overflow and infinities; without it they give infinity, or NaN where the format has none.
/// By default only the formats of at most 8 bits saturate. int8, uint8 and int4 always do, and turn a NaN into 0.
template <Format format, Rounding rounding = Rounding::nearest, bool saturate = detail::is_narrow(format), class ArgX>
MATHLIB_FUNCTION auto encode(ArgX x) {
  constexpr bool is_random = rounding == Rounding::stochastic;
  static_assert(!is_random, "mathlib::encode with Rounding::stochastic needs a second argument: 32 random bits");
  using Tag = detail::codes::Encoding<detail::coded<format>(), is_random ? Rounding::nearest : rounding,
                                      saturate || detail::always_clamps(format)>;
  return apply(Tag{}, detail::to_encode<false>(x));
}

/// Rounds away from zero where random / 2^32 is less than the discarded fraction.
template <Format format, Rounding rounding = Rounding::nearest, bool saturate = detail::is_narrow(format), class ArgX,
          class ArgRandom>
MATHLIB_FUNCTION auto encode(ArgX x, ArgRandom random) {
  static_assert(rounding == Rounding::stochastic, "mathlib::encode takes random bits only with Rounding::stochastic");
  static_assert(detail::integral<ArgRandom>() && sizeof(ArgRandom) >= 4, "mathlib::encode needs 32 random bits");
  using Tag = detail::codes::Encoding<detail::coded<format>(), Rounding::stochastic,
                                      saturate || detail::always_clamps(format)>;
  return apply(Tag{}, detail::to_encode<true>(x), detail::u32(random));
}
#endif

#if MATHLIB_ALL || defined(MATHLIB_USE_decode)
/// The value of a code, exactly. Bits outside the format are ignored.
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
  constexpr bool is_refused = !detail::has_block_scale(format);
  static_assert(!is_refused, "mathlib::block_scale takes the format of the elements: a signed float of up to 16 bits");
  return apply(detail::codes::Scaling<is_refused ? Format::float16 : format, rule>{}, detail::widened(amax));
}
#endif

}  // namespace mathlib
#endif
