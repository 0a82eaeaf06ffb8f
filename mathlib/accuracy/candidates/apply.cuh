// A C++ candidate over arrays.

extern "C" __global__ void apply(INPUT_PARAMETERS, OUTPUT_PARAMETERS, long long count) {
  for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < count; i += (long long)gridDim.x * blockDim.x) {
    unsigned long long in[] = {LOAD_INPUTS}, out[2];
    candidate(in, out);
    STORE_OUTPUTS
  }
}
