// Just enough of CUDA to run the sweep kernels on the host: blocks in turn, each of one thread.
#include <math.h>
#include <string.h>

#define __device__
#define __global__
#define __noinline__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(threads)

static struct { unsigned x; } threadIdx{0}, blockDim{1}, blockIdx{0}, gridDim{1};
extern "C" void enter_block(unsigned block, unsigned blocks) { blockIdx.x = block, gridDim.x = blocks; }

template <class To, class From> To same_bits(From from) { To to; memcpy(&to, &from, sizeof to); return to; }
inline long long __double_as_longlong(double x) { return same_bits<long long>(x); }
inline double __longlong_as_double(long long x) { return same_bits<double>(x); }
inline float __uint_as_float(unsigned x) { return same_bits<float>(x); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline void __syncthreads() {}
template <class T> T atomicAdd(T* p, T v) { T old = *p; *p += v; return old; }
template <class T> void atomicMax(T* p, T v) { if (v > *p) *p = v; }
template <class T> void atomicMin(T* p, T v) { if (v < *p) *p = v; }
