// An accuracy request, as the last argument of a call, and the test of whether a proven bound meets it.
#pragma once

#include "operations.hpp"
#include "generated/formats.hpp"

/// The keywords of a Triton or Numba call, with constant values. `inf` leaves an end of a range open.
///   mathlib::gelu(x, MATHLIB_REQUEST(stored_as = Format::bfloat16))
///   mathlib::exp2(x, MATHLIB_REQUEST(rtol = 0x1p-9, range = {-inf, 0}))
///   mathlib::fdiv(x, y, MATHLIB_REQUEST(max_ulp = 2, atol = 1e-30, range = {{-inf, inf}, {1, 1e30}}))
// C++17 takes no float as a template argument, so the values travel as the constructor of a local type.
#define MATHLIB_REQUEST(...)                        \
  [] {                                              \
    struct Written : ::mathlib::detail::Keywords {  \
      MATHLIB_CONSTEXPR Written() { __VA_ARGS__; }  \
    };                                              \
    return ::mathlib::Request<Written>{};           \
  }()

// NVRTC has no constant infinity.
#define MATHLIB_OPEN 0x1.fffffffffffffp+1023

namespace mathlib {

namespace detail {

struct Storage {
  bool given = false;
  Format format = Format::float32;
  MATHLIB_CONSTEXPR Storage() {}
  MATHLIB_CONSTEXPR Storage(Format format) : given(true), format(format) {}
};

struct Interval {
  double lo = -MATHLIB_OPEN, hi = MATHLIB_OPEN;
};

// One interval for all arguments, or one for each.
struct Ranges {
  Interval of[4];
  int count = 1;
  MATHLIB_CONSTEXPR Ranges() : of{} {}
  MATHLIB_CONSTEXPR Ranges(double lo, double hi) : of{{lo, hi}, {lo, hi}, {lo, hi}, {lo, hi}} {}
  MATHLIB_CONSTEXPR Ranges(Interval x, Interval y) : of{x, y, {}, {}}, count(2) {}
  MATHLIB_CONSTEXPR Ranges(Interval x, Interval y, Interval z) : of{x, y, z, {}}, count(3) {}
  MATHLIB_CONSTEXPR Ranges(Interval x, Interval y, Interval z, Interval w) : of{x, y, z, w}, count(4) {}
};

struct Keywords {
  using Format = ::mathlib::Format;
  double inf = MATHLIB_OPEN;
  double max_ulp = -inf, rtol = -inf, atol = -inf;  // -inf where none is given
  Ranges range;
  bool portable = false;
  Storage stored_as;

  MATHLIB_CONSTEXPR bool given(double tolerance) const { return tolerance != -inf; }
  MATHLIB_CONSTEXPR bool sound(double tolerance) const { return !given(tolerance) || tolerance >= 0; }
  MATHLIB_CONSTEXPR bool ordered(int i = 0) const { return i == 4 || (range.of[i].lo <= range.of[i].hi && ordered(i + 1)); }
};

template <long long Num, long long Den> struct UlpRatio : Keywords {
  MATHLIB_CONSTEXPR UlpRatio() { max_ulp = double(Num) / double(Den); }
};

}  // namespace detail

template <class Written> struct Request {
  static_assert(Written().given(Written().max_ulp) || Written().given(Written().rtol) || Written().given(Written().atol) ||
                    Written().stored_as.given,
                "a request needs a tolerance: add max_ulp, rtol or atol, as in rtol = 0x1p-9, or stored_as");
  static_assert(!Written().stored_as.given || !(Written().given(Written().max_ulp) || Written().given(Written().rtol)),
                "stored_as takes the place of max_ulp and rtol: give one of them");
  static_assert(detail::is_storable(Written().stored_as.format), "stored_as takes neither an integer format nor tf32");
  static_assert(!Written().given(Written().max_ulp) || !Written().given(Written().rtol),
                "give max_ulp or rtol, not both: atol goes with either");
  static_assert(Written().sound(Written().rtol) && Written().sound(Written().atol), "rtol and atol must be 0 or more");
  static_assert(Written().ordered(), "the range holds no number: write the lower end first");
};

/// A bound of Num / Den ULP: mathlib::tanh(x, mathlib::max_ulp<1>).
template <long long Num, long long Den> struct MaxUlp : Request<detail::UlpRatio<Num, Den>> {
  static_assert(Num > 0 && Den > 0, "mathlib::max_ulp<n, d> is a bound of n / d ULP: both must be positive");
};
template <long long Num, long long Den = 1> constexpr MaxUlp<Num, Den> max_ulp{};
constexpr MaxUlp<1, 2> correctly_rounded{};

namespace detail {

// What follows repeats mathlib/dispatch/requests/implication.py and growth.py, and mathlib/core/storage.py, which
// give the reasons.

MATHLIB_CONSTEXPR double greater(double a, double b) { return a > b ? a : b; }
MATHLIB_CONSTEXPR double lesser(double a, double b) { return a < b ? a : b; }
MATHLIB_CONSTEXPR double ceiling(double a) { return double(i64(a)) + (double(i64(a)) < a); }
MATHLIB_CONSTEXPR double two_to_the(double whole) {
  double power = 1;
  for (int i = 0; i < whole; ++i) power *= 2;
  return power;
}

struct Limits {
  double precision, min_subnormal, max, default_atol;

  // An end of a range takes in its nearest float, unless that would be an infinity.
  MATHLIB_CONSTEXPR double nearest(double end) const {
    double size = greater(end, -end), step = min_subnormal, steps = two_to_the(precision);
    if (precision == 53 || size > 2 * max) return end;
    while (size >= step * steps * 0x1p16) step *= 0x1p16;
    while (size >= step * steps) step *= 2;
    i64 whole = i64(size / step);
    double rest = size / step - double(whole);
    double rounded = double(whole + (rest > 0.5 || (rest == 0.5 && whole % 2))) * step;
    return rounded > max ? end : end < 0 ? -rounded : rounded;
  }
  MATHLIB_CONSTEXPR Interval nearest(Interval x) const { return {nearest(x.lo), nearest(x.hi)}; }
};
MATHLIB_CONSTEXPR Limits limits(f16) { return {11, 0x1p-24, 65504, 0x1p-24}; }
MATHLIB_CONSTEXPR Limits limits(bf16) { return {8, 0x1p-133, 0x1.fep+127, 0x1p-100}; }
MATHLIB_CONSTEXPR Limits limits(f32) { return {24, 0x1p-149, 0x1.fffffep+127, 0x1p-100}; }
MATHLIB_CONSTEXPR Limits limits(f64) { return {53, 0x1p-1074, MATHLIB_OPEN, 0x1p-1000}; }

// The ordinary request that a result of this type must meet.
MATHLIB_CONSTEXPR Keywords before_rounding(Keywords asked, Limits result) {
  if (!asked.stored_as.given) return asked;
  Grid stored = grid_of(asked.stored_as.format);
  if (stored.precision >= result.precision) {
    asked.max_ulp = 4;
    asked.atol = greater(asked.atol, asked.stored_as.format == Format::float32 ? 0x1p-121 : 0);
  } else {
    asked.rtol = 1 / two_to_the(stored.precision + 1);
    asked.atol = greater(asked.atol / 2, greater(stored.least * 0x1.fffffffffffffp-2, 0x1p-100 * asked.rtol));
  }
  return asked;
}

struct Growth {
  double cap = MATHLIB_OPEN, offset = MATHLIB_OPEN, rising = 0, falling = 0;
  bool stays_normal = false;
  int argument = 0;

  MATHLIB_CONSTEXPR double greatest(Interval x) const {
    double limit = offset == MATHLIB_OPEN ? cap : lesser(cap, offset + lesser(greater(-x.lo, x.hi), MATHLIB_OPEN));
    double up = rising * greater(lesser(x.hi, 2048), 0), down = falling * greater(lesser(-x.lo, 2048), 0);
    return rising != 0 && greater(up, down) <= 1023 ? lesser(limit, two_to_the(ceiling(greater(up, down)))) : limit;
  }
};

// A request, for one overload. Each of `ulps`, `relative` and `absolute` says whether such a guarantee meets it.
struct Question {
  Keywords asked;
  Limits format;
  Growth growth;

  MATHLIB_CONSTEXPR double atol() const {
    return asked.given(asked.atol) ? asked.atol : asked.given(asked.rtol) ? format.default_atol : 0;
  }

  MATHLIB_CONSTEXPR bool absolute(double error, Ranges proven = {}) const {
    for (int i = 0; i < 4; ++i) {
      Interval outer = format.nearest(proven.of[i]), inner = format.nearest(asked.range.of[i]);
      bool is_argument = i < greater(proven.count, asked.range.count);
      if (is_argument && (outer.lo > greater(inner.lo, -MATHLIB_OPEN) || lesser(inner.hi, MATHLIB_OPEN) > outer.hi))
        return false;
    }
    return error <= atol();
  }

  MATHLIB_CONSTEXPR bool relative(double rtol, double floor, Ranges proven = {}) const {
    if (!absolute(floor, proven)) return false;
    if (rtol <= asked.rtol) return true;
    Interval promised = asked.range.of[growth.argument];
    double greatest = greater(growth.greatest(format.nearest(promised)), growth.argument ? growth.greatest(promised) : 0);
    if (rtol > 0.25 || greatest > format.max / 1.5) return false;
    return rtol * greatest <= atol() || rtol * two_to_the(format.precision) <= asked.max_ulp;
  }

  MATHLIB_CONSTEXPR bool ulps(double max_ulp, double floor = 0, Ranges proven = {}) const {
    if (max_ulp <= asked.max_ulp) return absolute(floor, proven);
    if (!growth.stays_normal || max_ulp >= 1) floor = greater(floor, ceiling(max_ulp) * format.min_subnormal);
    return relative(max_ulp / two_to_the(format.precision - 1), floor, proven);
  }
};

// The host pass does not know the architecture, so it leaves the refusal of a request to the device pass.
#ifdef MATHLIB_DEVICE_PASS
template <class Written> MATHLIB_CONSTEXPR bool excused() { return false; }
#else
template <class Written> MATHLIB_CONSTEXPR bool excused() { return true; }
#endif

#define MATHLIB_ASK(type, arguments, ...)                                                                  \
  constexpr Question ask{before_rounding(Written(), limits(type{})), limits(type{}), Growth{__VA_ARGS__}}; \
  static_assert(ask.asked.range.count == 1 || ask.asked.range.count == arguments, \
                "give one range for all arguments, or one for each")
// For an exact function that rounds. max_ulp = 0.5 asks for correct rounding in the function's own direction.
#define MATHLIB_ROUNDS(type, error)                                                                   \
  static_assert(Written().max_ulp >= 0.5 || Written().stored_as.given ||                              \
                    Question{Written(), limits(type{}), Growth{}}.ulps(error),                        \
                "this function's result is rounded: the best bound on offer is max_ulp = 0.5")
#define MATHLIB_NO_BOUND(call) \
  static_assert(excused<Written>(), "mathlib::" #call " has no proven max_ulp, rtol or atol on this target")
#define MATHLIB_UNMET(call, best)                                                                               \
  static_assert(excused<Written>(), "no mathlib::" #call " meets this request on this target: the best on offer is " \
                best ". `mathlib show --request` names the nearest request that can be met")

}  // namespace detail
}  // namespace mathlib
