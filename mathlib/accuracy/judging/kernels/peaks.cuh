// The worst inputs of a box. Among equal values the first input wins, so nothing depends on scheduling.

namespace sweep {

constexpr u32 NO_INDEX = ~0u;

struct Record {
  double value;
  u64 got;
  i64 ordinals[ARITY];
};

struct Peak {
  double value = -1;
  u32 index = NO_INDEX;
  Word got = 0;
  __device__ void offer(double v, u32 i, Word g) {
    bool better = v > value;
    value = better ? v : value, index = better ? i : index, got = better ? g : got;
  }
};

__device__ inline void write_record(Record& record, const Box& box, double value, u32 index, Word got) {
  record.value = value, record.got = Result::to_code(got);
  ordinals_at(box, index, record.ordinals);
}

// Raises each thread's peaks to the block's. Only the threads that reached a value keep an index.
__device__ inline void share(Peak* peaks) {
  __shared__ u64 best[PEAKS];
  for (u32 k = threadIdx.x; k < PEAKS; k += blockDim.x) best[k] = 0;
  __syncthreads();
#pragma unroll
  for (int k = 0; k < PEAKS; ++k)
    if (peaks[k].value >= 0 && bits_of(peaks[k].value) >= best[k]) atomicMax(&best[k], bits_of(peaks[k].value) + 1);
  __syncthreads();
#pragma unroll
  for (int k = 0; k < PEAKS; ++k)
    if (best[k]) peaks[k].offer(from_bits(best[k] - 1), NO_INDEX, 0);
  __syncthreads();
}

// Takes peaks that have been shared.
__device__ inline void write_peaks(const Peak* peaks, const Box& box, Record* records) {
  __shared__ u32 first[PEAKS];
  for (u32 k = threadIdx.x; k < PEAKS; k += blockDim.x) first[k] = NO_INDEX;
  for (u32 k = threadIdx.x; k < RECORDS; k += blockDim.x) records[k].value = -1;
  __syncthreads();
#pragma unroll
  for (int k = 0; k < PEAKS; ++k)
    if (peaks[k].index != NO_INDEX) atomicMin(&first[k], peaks[k].index);
  __syncthreads();
#pragma unroll
  for (int k = 0; k < PEAKS; ++k)
    if (first[k] != NO_INDEX && peaks[k].index == first[k])
      write_record(records[k], box, peaks[k].value, peaks[k].index, peaks[k].got);
}

}  // namespace sweep
