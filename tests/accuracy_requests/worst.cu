// For each row of results, the worst error that its request does not excuse, judged by the float64 function NAME.
#include <mathlib.hpp>

struct Bound {
  double max_ulp, rtol, atol, lo, hi;  // a tolerance that the request lacks is 0
};

__device__ double error_of(Bound bound, double exact, float got) {
  const double wrong = 1e30, top = 0x1.fffffep127;
  float rounded = float(exact);
  if (exact != exact || got != got) return exact != exact && got != got ? 0 : wrong;
  if (bound.rtol != 0 && (isinf(got) || isinf(rounded))) {
    if (got == rounded) return 0;
    return isinf(exact) ? wrong : fabs((isinf(got) ? copysign(top, double(got)) : got) - exact) / fabs(exact);
  }
  if (isinf(got) || isinf(rounded)) return got == rounded ? 0 : wrong;
  if (bound.atol == 0 && got == 0 && rounded == 0 && signbit(got) != signbit(rounded)) return wrong;
  double error = fabs(got - exact);
  if (error <= bound.atol) return 0;
  if (bound.max_ulp == 0) return bound.rtol == 0 ? wrong : error / fabs(exact);
  double binade = __longlong_as_double(__double_as_longlong(exact) & 0x7ff0000000000000);
  return error * 0x1p23 / fmax(binade, 0x1p-126);
}

// `worst` holds the error's bits above those of its input.
extern "C" __global__ void judge(const float* inputs, const float* results, long long count, const Bound* bounds, int rows,
                                 unsigned long long* worst) {
  long long i = blockIdx.x * 256ll + threadIdx.x;
  double x = inputs[i], exact = mathlib::NAME(x);
  for (int row = 0; row < rows; ++row) {
    if (x < bounds[row].lo || x > bounds[row].hi) continue;
    float error = fmin(error_of(bounds[row], exact, results[row * count + i]), 1e30);
    unsigned long long entry = (unsigned long long)__float_as_uint(error) << 32 | __float_as_uint(inputs[i]);
    if (error > 0 && entry > worst[row]) atomicMax(worst + row, entry);
  }
}
