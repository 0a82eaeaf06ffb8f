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
