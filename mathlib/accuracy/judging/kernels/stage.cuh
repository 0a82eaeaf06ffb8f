// Writes out the inputs of each box, for a candidate that runs as a kernel of its own.

extern "C" __global__ void __launch_bounds__(sweep::THREADS) stage(const sweep::Box* boxes, INPUT_PARAMETERS) {
  using namespace sweep;
  const Box box = boxes[blockIdx.x];
  for (u32 index = threadIdx.x; index < (u32)box.count; index += blockDim.x) {
    i64 ordinals[ARITY];
    u64 in[ARITY], i = box.offset + index;
    ordinals_at(box, index, ordinals);
    Args::to_bits(ordinals, in);
    STORE_INPUTS
  }
}

// The same as float64, a row for each argument, for an array reference.
extern "C" __global__ void __launch_bounds__(sweep::THREADS)
widen(const sweep::Box* boxes, double* rows, long long length, int flush) {
  using namespace sweep;
  const Box box = boxes[blockIdx.x];
  for (u32 index = threadIdx.x; index < (u32)box.count; index += blockDim.x) {
    i64 ordinals[ARITY];
    u64 args[ARITY], flushed[ARITY];
    double x[ARITY];
    ordinals_at(box, index, ordinals);
    Args::to_bits(ordinals, args);
    Args::flush(args, flushed);
    Args::to_values(flush ? flushed : args, x);
    for (int a = 0; a < ARITY; ++a) rows[a * length + box.offset + index] = x[a];
  }
}
