// Most results are plainly right, or plainly a step or two off, and no worse than one already seen. This settles those
// in a few instructions, just as the full rules in judge.cuh would.

namespace sweep {

constexpr bool HAS_SHORTCUT = P < 53 && !DIRECTED && !GATES_STORED;

struct Misses {
  u32 by_one = 0, by_two = 0;
};

__device__ inline bool settle_quickly(Word got, const Estimate& exact, const Peak* peaks, Misses& misses) {
  constexpr int EXPONENT = 0x7ff00000, LOWEST = (1023 + Result::EMIN) << 20, HIGHEST = (1023 + Result::EMAX) << 20;
  double value = Result::value(got), absolute = fabs(value - exact.hi);
  int value_top = (int)(bits_of(value) >> 32), exact_top = (int)(bits_of(exact.hi) >> 32);
  int binade = (exact_top & EXPONENT) < LOWEST ? LOWEST : exact_top & EXPONENT;
  double per_ulp = from_bits((u64)(((2045u + P) << 20) - binade) << 32), ulp = absolute * per_ulp;
  // With this margin, whatever is clear of a tie also has a screen that is not weak.
  double margin = exact.error * (0.5 / WEAK);
  bool no_worse = (ulp <= peaks[ULP].value) & (absolute <= peaks[ABS].value) &
                  (absolute <= peaks[REL].value * fabs(exact.hi));
  if constexpr (GATED) {
    double worst = peaks[GATE].value;
    bool excused = !GATES_ABS && absolute + absolute_doubt(exact.error, exact.hi) <= ATOL;
    no_worse &= excused | (GATES_ULP ? ulp <= worst : absolute <= (GATES_REL ? worst * fabs(exact.hi) : worst));
  }
  if (no_worse & (fma(margin, per_ulp, ulp) < 0.5) & ((value_top ^ exact_top) >= 0)) return true;

  if (!Result::is_finite(got))
    return value != value ? exact.hi != exact.hi : binade > HIGHEST && exact.hi * value > 0;

  // Within one binade, and clear of its lower end, the steps are the error in ULP rounded to the nearest.
  bool same_binade = (u32)(value_top ^ exact_top) < 1u << 20 && (exact_top & 0xfffff) && binade < HIGHEST;
  if (EXCUSE_FLUSH || !no_worse || !same_binade) return false;
  double steps = ulp < 1.5 ? 1 : 2;
  if (!(fma(margin, per_ulp, fabs(ulp - steps)) < 0.5 && steps <= peaks[STEPS].value)) return false;
  misses.by_one += ulp < 1.5, misses.by_two += !(ulp < 1.5);
  return true;
}

}  // namespace sweep
