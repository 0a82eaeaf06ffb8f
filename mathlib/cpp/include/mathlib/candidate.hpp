// Between raw bits and typed values, for the functions that the accuracy engine measures.
#pragma once

#include "promotion.hpp"

namespace mathlib::detail {

template <class Ty>
using Bits = typename If<sizeof(Ty) == 1, unsigned char, typename If<sizeof(Ty) == 2, u16, Unsigned<Ty>>::type>::type;

template <class Ty> MATHLIB_FUNCTION Ty from_raw(u64 bits) { return bitcast<Ty>(Bits<Ty>(bits)); }
template <class Ty> MATHLIB_FUNCTION u64 to_raw(Ty value) { return bitcast<Bits<Ty>>(value); }

// Whether an expression of type Got may stand for Wanted. A silent conversion would hide part of the error.
template <class Wanted, class Got> MATHLIB_CONSTEXPR bool stands_for() {
  if (integral<Wanted>()) return integral<Got>() && (sizeof(Wanted) == 1 || sizeof(Wanted) == sizeof(Got));
  return kind_of<Got>() == kind_of<Wanted>() || ((kind_of<Wanted>() & is_16_bit) && kind_of<Got>() == is_f32);
}

template <class Wanted, class Got> MATHLIB_FUNCTION u64 result_to_raw(Got value) {
  if constexpr (!stands_for<Wanted, Got>()) return 0;
  else if constexpr ((kind_of<Got>() & is_16_bit) != 0) return to_raw(value);
  else return to_raw(convert<Wanted>(value));
}

}  // namespace mathlib::detail
