// The inputs of a box, exactly as boxes.py makes them on the host.

namespace sweep {

struct Box {
  i64 first[ARITY];
  u64 size[ARITY];
  u64 count;
  u64 seed;    // 0: every input in turn; otherwise `count` random ones
  u64 offset;  // of its first input in the staging arrays
};

__device__ inline u64 scramble(u64 z) {  // SplitMix64's output function
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ z >> 27) * 0x94d049bb133111ebull;
  return z ^ z >> 31;
}

__device__ inline void ordinals_at(const Box& box, u32 index, i64* ordinals) {
  if (box.seed) {
#pragma unroll
    for (int a = 0; a < ARITY; ++a) {
      u64 random = scramble(box.seed + ((u64)index * ARITY + a) * 0x9e3779b97f4a7c15ull);
      ordinals[a] = (i64)((u64)box.first[a] + __umul64hi(random, box.size[a]));
    }
    return;
  }
#pragma unroll
  for (int a = ARITY - 1; a > 0; --a) {
    ordinals[a] = box.first[a] + index % (u32)box.size[a];
    index /= (u32)box.size[a];
  }
  ordinals[0] = box.first[0] + index;
}

template <class... Types> struct Arguments {
  __device__ static void to_bits(const i64* ordinals, u64* bits) {
    ((*bits++ = Types::from_ordinal((typename Types::Ordinal) * ordinals++)), ...);
  }
  __device__ static void to_values(const u64* bits, double* values) {
    ((*values++ = Types::value((typename Types::Word) * bits++)), ...);
  }
  // Gives whether any argument was subnormal.
  __device__ static bool flush(const u64* bits, u64* flushed) {
    bool changed = false;
    ((*flushed = Types::flushed((typename Types::Word) * bits), changed |= *flushed++ != *bits++), ...);
    return changed;
  }
};

using Args = Arguments<ARGUMENT_TYPES>;

}  // namespace sweep
