// Where an estimate of the exact result falls among the floats of the result's format.

namespace sweep {

using Result = RESULT_TYPE;
using Word = Result::Word;
constexpr int P = Result::PRECISION;

// `ulps`, `tail`, `clearance` and `doubt` are in ULP of the exact result.
struct Place {
  Word expected;     // correctly rounded, unless clearance <= doubt
  bool in_range;     // neither NaN nor beyond the last binade
  int exponent;      // of the ULP
  double ulps, tail; // |exact| = ulps + tail
  double clearance;  // to the nearest rounding boundary
  double doubt;
};

__device__ inline double scaled(double x, int exponent) {
  if constexpr (P < 53) return x * power_of_two(exponent);
  exponent = clamp(exponent, -2000, 2000);
  return x * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
}

__device__ inline Place locate(const Estimate& exact) {
  bool negative = (i64)bits_of(exact.hi) < 0;
  bool truncates = negative ? TRUNCATES_NEGATIVE : TRUNCATES_POSITIVE;
  double magnitude = fabs(exact.hi), tail = negative ? -exact.lo : exact.lo;
  int binade = exponent_of(exact.hi);
  if constexpr (P == 53) {
    if (magnitude == 0) binade = Result::EMIN;
    else if (binade < 1024) binade += exact.scale - (tail < 0 && bits_of(magnitude) << 12 == 0);
  }

  Place place;
  place.in_range = binade <= Result::EMAX;
  binade = clamp(binade, Result::EMIN, Result::EMAX);
  place.exponent = binade - (P - 1);
  place.ulps = scaled(magnitude, exact.scale - place.exponent);
  place.tail = P == 53 ? scaled(tail, exact.scale - place.exponent) : 0;
  place.doubt = scaled(exact.error, exact.scale - place.exponent);

  Word whole;
  double excess;
  if constexpr (P == 53) {
    double nearest = rint(place.ulps), carry = rint(place.ulps - nearest + place.tail);
    excess = place.ulps - nearest - carry + place.tail;
    whole = place.in_range ? (Word)((i64)nearest + (int)carry) : 0;
  } else {
    double shifted = place.ulps + 0x1p52;
    excess = place.ulps - (shifted - 0x1p52);
    whole = (Word)bits_of(shifted);
  }
  place.clearance = DIRECTED ? fabs(excess) : 0.5 - fabs(excess);
  if (DIRECTED) whole += truncates ? -(excess < 0) : excess > 0;
  place.expected = ((Word)(binade - Result::EMIN) << (P - 1)) + whole;

  if (!place.in_range) {
    bool saturates = truncates && magnitude < infinity();
    place.expected = magnitude != magnitude ? Result::INFINITE + 1 : Result::INFINITE - saturates;
    place.doubt = exact.error == infinity() && magnitude < infinity() ? infinity() : 0;
  }
  if (negative) place.expected |= Result::SIGN;
  return place;
}

// Whether the exact result may lie in a lower binade than the estimate, which would double its error in ULP.
__device__ inline bool may_be_lower(const Place& place) {
  return place.doubt > 0 && place.ulps - power_of_two(P - 1) + place.tail <= place.doubt &&
         place.exponent > Result::EMIN - (P - 1);
}

__device__ inline bool may_be_higher(const Place& place) {
  return place.doubt > 0 && power_of_two(P) - place.ulps - place.tail <= place.doubt;
}

}  // namespace sweep
