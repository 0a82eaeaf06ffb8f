// How one result stands against the gate. gating.py applies the same rules with NumPy.

namespace sweep {

struct Standing {
  double error;              // by the gate's measure
  bool is_ordinary;          // the result and the correctly rounded one are both finite
  bool is_excused;           // surely within atol
  bool counts;               // toward the gate's figure
  bool overflows_tolerably;  // on the wrong side of overflow, but within rtol of it
  bool is_unsure;            // only mpmath can say whether it passes
};

// Even an estimate that is sure to round rightly may be two float64 ULP off.
__device__ inline double absolute_doubt(double error, double size) { return fma(fabs(size), 0x1p-51, error); }

// The step of the gate's stored_as at a finite x. stored.py says what follows in words.
__device__ inline double stored_step(double x) {
  int exponent = clamp(exponent_of(x), STORED_EMIN, 1023) - (STORED_P - 1);
  return power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
}

__device__ inline Standing stand_stored(Word got, const Estimate& exact, const Place& place) {
  Standing s{};
  s.is_ordinary = Result::is_finite(got) && Result::is_finite(place.expected);
  double result = Result::value(got), size = P == 53 ? scaled(fabs(exact.hi), exact.scale) : fabs(exact.hi);
  bool overflows = Result::is_finite(got) != Result::is_finite(place.expected) && result * exact.hi > 0;
  if (!s.is_ordinary && !overflows) return s;

  double error = P == 53 ? scaled(exact.error, exact.scale) : exact.error;
  double doubt = size == infinity() || size - error > STORED_MOST ? 0 : absolute_doubt(error, fmin(size, STORED_MOST));
  // The rounded result is taken as positive.
  double kept = fmin(fabs(result), STORED_BEYOND), step = stored_step(kept);
  double value = (result < 0) == (exact.hi < 0) ? fmin(size, STORED_MOST) : -fmin(size, STORED_MOST);
  kept = rint(kept / step) * step;
  step = stored_step(kept > value && kept > 0 ? from_bits(bits_of(kept) - 1) : kept);
  double unit = fmax(step, ATOL / BOUND), absolute = fabs(kept - value);
  s.error = absolute / unit;
  bool may_be_flushed = s.is_ordinary && kept <= MAY_FLUSH && size - doubt < MAY_FLUSH;
  bool flushed = may_be_flushed && size + doubt < MAY_FLUSH;
  s.is_excused = flushed || (s.is_ordinary && absolute + doubt <= ATOL);
  s.counts = s.is_ordinary && !s.is_excused;
  s.overflows_tolerably = overflows && s.error <= BOUND;
  s.is_unsure = !flushed && (may_be_flushed || fabs(s.error - BOUND) <= doubt / unit);
  return s;
}

__device__ inline Standing stand(Word got, const Estimate& exact, const Place& place, double ulp, double least_ulp,
                                 double absolute, bool on_edge) {
  if constexpr (GATES_STORED) return stand_stored(got, exact, place);
  Standing s{};
  double relative_doubt = exact.error > 0 ? exact.error / fabs(exact.hi) : 0;
  s.is_ordinary = Result::is_finite(got) && Result::is_finite(place.expected);
  if (s.is_ordinary) {
    double doubt = absolute_doubt(scaled(place.doubt, place.exponent), P == 53 ? absolute : exact.hi);
    s.error = GATES_ULP ? least_ulp : GATES_ABS ? absolute : ulp > 0 ? ulp / place.ulps : 0;
    s.is_excused = ATOL > 0 && absolute + doubt <= ATOL;
    s.counts = GATES_ABS || !s.is_excused;
    double most = GATES_ULP   ? (on_edge ? 2 * least_ulp : least_ulp) + place.doubt
                  : GATES_ABS ? absolute + doubt
                              : s.error + (1 + s.error) * relative_doubt;
    bool straddles_atol = ATOL > 0 && absolute - doubt <= ATOL;
    s.is_unsure = !s.is_excused && most > BOUND && (straddles_atol || (GATES_REL && relative_doubt > WEAK));
  } else if (GATES_REL && Result::is_finite(got) != Result::is_finite(place.expected) && !Result::is_nan(got) &&
             !((got ^ place.expected) & Result::SIGN) && fabs(exact.hi) < infinity()) {
    // An infinite result stands for the least number that rounds to it.
    double threshold = scaled(power_of_two(P) - 0.5, Result::EMAX - (P - 1) - place.exponent);
    s.error = (Result::is_finite(got) ? ulp : threshold - place.ulps) / place.ulps;
    s.error = s.error < 0 ? 0 : s.error;
    s.overflows_tolerably = s.error <= BOUND;
    s.is_unsure = fabs(s.error - BOUND) <= 2 * relative_doubt + 0x1p-50;
  }
  return s;
}

}  // namespace sweep
