// One block judges one box, and writes its worst inputs. host_judge.py applies the same rules with NumPy.

namespace sweep {

__device__ inline bool explained_by_flush(const u64* args, const double* table, Word got, Word expected) {
  bool is_tiny = (expected & Result::MAGNITUDE) <= Result::MIN_NORMAL + FLUSH_SLACK;
  if (Result::FLUSHABLE && is_tiny && got == (expected & Result::SIGN)) return true;
  u64 flushed[ARITY];
  if (!Args::flush(args, flushed)) return false;
  double x[ARITY];
  Args::to_values(flushed, x);
  Word at_zero = Result::flushed(locate(estimate(x, table)).expected);
  if (!Result::is_finite(at_zero) || !Result::is_finite(got)) return Result::same(got, at_zero);
  if (Result::is_zero(got) && Result::is_zero(at_zero)) return got == at_zero;
  Word steps = Result::steps(got, at_zero);
  return steps <= FLUSH_SLACK && (!Result::is_finite(expected) || steps < Result::steps(got, expected));
}

// One thread's view of its box.
// Falls as the largest argument grows, and is 0 if one is not finite. As `_smallness` in host_judge.py.
__device__ inline double smallness(const u64* args) {
  double x[ARITY];
  Args::to_values(args, x);
  u64 largest = 0, limit = bits_of(infinity());
  for (int a = 0; a < ARITY; ++a) {
    u64 size = bits_of(x[a]) << 1 >> 1;
    largest = size > largest ? size : largest;
  }
  return largest < limit ? from_bits(limit - largest) : 0;
}

struct Judge {
  const Box& box;
  const double *table, *flushed_table;  // They differ only for an array reference, which has a value for each input.
  u32* counts;
  u64* totals;
  Record* deferred;
  bool defer_near_ties;
  Peak peaks[PEAKS];
  Misses misses;

  __device__ u64 place_of(u32 i) const { return STAGED_REFERENCE ? box.offset + i : 0; }

  __device__ void take(u32 i, const u64* args, Word code) {
    double x[ARITY];
    Args::to_values(args, x);
    Word got = Result::from_code(code);
    Estimate exact = Result::in_range(estimate(x, table + place_of(i)), got);
    bool may_be_round_number = USES_VENDOR && bits_of(x[0]) << 12 == 0;
    if (HAS_SHORTCUT && !may_be_round_number && settle_quickly(got, exact, peaks, misses)) return;
    apply_rules(i, args, got, may_be_round_number && is_round_number(x) ? unknown() : exact);
  }

  // Counts an input as unsettled, and may list it for mpmath.
  __device__ void leave(u32 i, Word got, bool harmless, bool for_mpmath) {
    atomicAdd(&counts[harmless ? HARMLESS : UNSETTLED], 1u);
    if (!for_mpmath) return;
    u64* listed = &totals[harmless ? DEFERRED_HARMLESS : DEFERRED];
    if (*(volatile u64*)listed > DEFERRED_LIMIT) return;
    u64 slot = atomicAdd(listed, 1ull);
    if (slot < DEFERRED_LIMIT) write_record(deferred[slot + harmless * DEFERRED_LIMIT], box, harmless, i, got);
  }

  __device__ void apply_rules(u32 i, const u64* args, Word got, const Estimate& exact) {
    Place place = locate(exact);
    bool matches = got == place.expected;
    if (!SIGNED_ZEROS) matches |= Result::is_zero(got) && Result::is_zero(place.expected);
    if (!place.in_range && place.doubt == 0 && Result::same(got, place.expected)) return;
    if (EXCUSE_FLUSH && !matches && place.doubt < infinity() &&
        explained_by_flush(args, flushed_table + place_of(i), got, place.expected)) {
      atomicAdd(&counts[FLUSHED], 1u);
      return;
    }

    double absolute, ulp;
    if constexpr (P == 53) {
      double signed_got = (i64)bits_of(exact.hi) < 0 ? -Result::value(got) : Result::value(got);
      ulp = fabs(scaled(signed_got, -place.exponent) - place.ulps - place.tail);
      absolute = scaled(ulp, place.exponent);
    } else {
      absolute = fabs(Result::value(got) - exact.hi);
      ulp = scaled(absolute, -place.exponent);
    }

    // Beside a power of two, the peaks take the smaller of the two errors that are possible.
    bool halved = !matches && may_be_higher(place), on_edge = halved || (!matches && may_be_lower(place));
    double least = halved ? ulp / 2 : ulp;
    Standing standing{};
    if constexpr (GATED) {
      standing = stand(got, exact, place, ulp, least, absolute, on_edge);
      if (standing.is_unsure) return leave(i, got, false, true);
    }

    if (place.doubt > place.clearance || place.doubt > WEAK) {
      bool weak = place.doubt > WEAK && !(place.doubt < WEAK * ulp && 2 * place.doubt < place.ulps);
      bool near_tie = place.doubt > place.clearance && Result::steps(got, place.expected) <= SETTLED_STEPS;
      if (weak || near_tie) {
        bool for_mpmath = weak || defer_near_ties;
        bool tie_is_harmless = !weak && standing.is_ordinary && !GATES_ROUNDING && !DIRECTED &&
                               !((got ^ place.expected) & Result::SIGN);
        leave(i, got, GATED && (standing.is_excused || tie_is_harmless || !for_mpmath), for_mpmath);
        if (!weak && Result::is_finite(got)) peaks[ULP].offer(ulp, i, got);
        if constexpr (GATED)
          if (!weak && standing.counts) peaks[GATE].offer(standing.error, i, got);
        return;
      }
    }

    if (!matches) {
      Word steps = Result::steps(got, place.expected);
      bool is_special = steps == 0 || !Result::is_finite(got) || !Result::is_finite(place.expected);
      if (is_special && !standing.overflows_tolerably) {
        atomicAdd(&counts[MISMATCHED], 1u);
        peaks[SPECIAL].offer(Result::is_finite(place.expected) && !Result::is_finite(got) ? smallness(args) : 0, i, got);
        return;
      }
      if (steps == 1) ++misses.by_one;
      else atomicAdd(&counts[P == 53 ? 65 - __clzll((i64)(steps - 1)) : 33 - __clz((int)(steps - 1))], 1u);
      if constexpr (GATED) {
        if (is_special) return peaks[GATE].offer(standing.error, i, got);
        if (GATES_ULP && standing.counts && on_edge) peaks[GATE_EDGE].offer(least, i, got);
        if (GATES_ULP) standing.error = fmax(standing.error, MISROUNDED_ULP);
      }
      peaks[STEPS].offer((double)steps, i, got);
      if (on_edge) peaks[EDGE].offer(least, i, got);
    } else if (!Result::is_finite(got)) {
      return;  // rounded up to infinity, and rightly
    }
    if constexpr (GATED)
      if (standing.counts) peaks[GATE].offer(standing.error, i, got);
    peaks[ULP].offer(least, i, got);
    peaks[ABS].offer(absolute, i, got);
    // The quotient is nudged up, or a constant error could seem worse than itself each time.
    if (ulp > peaks[REL].value * place.ulps && place.ulps >= power_of_two(P - 1))
      peaks[REL].offer(ulp / place.ulps * (1 + 0x1p-50), i, got);
  }
};

}  // namespace sweep

#ifndef JUDGE_BOUNDS  // A screen may ask for others.
#define JUDGE_BOUNDS __launch_bounds__(sweep::THREADS)
#endif

extern "C" __global__ void JUDGE_BOUNDS
judge(const sweep::Box* boxes, const RESULT_STORAGE* staged, const double* table, const double* flushed_table,
      sweep::Record* records, sweep::u64* totals, sweep::Record* deferred, int defer_near_ties) {
  using namespace sweep;
  __shared__ u32 counts[COUNTERS];
  for (u32 k = threadIdx.x; k < COUNTERS; k += blockDim.x) counts[k] = 0;
  __syncthreads();

  const Box box = boxes[blockIdx.x];
  Judge judge{box, table, flushed_table, counts, totals, deferred, defer_near_ties != 0};
  // Sharing the peaks now and then makes it rare for an input to beat one.
#pragma unroll 1
  for (u32 start = 0, end; start < (u32)box.count; start = end) {
    u64 wanted = 8 * ((u64)start + blockDim.x);
    end = (u32)(wanted < box.count ? wanted : box.count);
#pragma unroll 1
    for (u32 i = start + threadIdx.x; i < end; i += blockDim.x) {
      i64 ordinals[ARITY];
      u64 args[ARITY];
      ordinals_at(box, i, ordinals);
      Args::to_bits(ordinals, args);
#if FUSED
      u64 results[2];
      candidate(args, results);
      judge.take(i, args, (Word)results[OUTPUT]);
#else
      judge.take(i, args, staged[box.offset + i]);
#endif
    }
    share(judge.peaks);
  }

  if (judge.misses.by_one) atomicAdd(&counts[1], judge.misses.by_one);
  if (judge.misses.by_two) atomicAdd(&counts[2], judge.misses.by_two);
  write_peaks(judge.peaks, box, records + (u64)blockIdx.x * RECORDS);
  for (u32 k = threadIdx.x; k < COUNTERS; k += blockDim.x)
    if (counts[k]) atomicAdd(&totals[k], (u64)counts[k]);
}
