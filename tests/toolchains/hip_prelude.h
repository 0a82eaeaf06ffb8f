// The few names that hiprtc predeclares and our kernels use, with HIP's signatures, so that plain clang can stand in.
#pragma once

#include "../../mathlib/hip/prelude.hpp"

#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))

#define HIP_COORDINATE(name, value)                              \
  struct name##_type {                                           \
    __declspec(property(get = get_x)) unsigned x;                \
    __device__ static unsigned get_x() { return value; }         \
  };                                                             \
  extern const __device__ __attribute__((weak)) name##_type name;
HIP_COORDINATE(threadIdx, __builtin_amdgcn_workitem_id_x())
HIP_COORDINATE(blockIdx, __builtin_amdgcn_workgroup_id_x())
HIP_COORDINATE(blockDim, __builtin_amdgcn_workgroup_size_x())
HIP_COORDINATE(gridDim, __builtin_amdgcn_grid_size_x() / __builtin_amdgcn_workgroup_size_x())
#undef HIP_COORDINATE

__device__ inline void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#define HIP_ATOMIC(name, operation, T)                                                           \
  __device__ inline T name(T* place, T value) {                                                  \
    return __hip_atomic_fetch_##operation(place, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); \
  }
#define HIP_ATOMICS(T) \
  HIP_ATOMIC(atomicAdd, add, T) HIP_ATOMIC(atomicMax, max, T) HIP_ATOMIC(atomicMin, min, T) HIP_ATOMIC(atomicOr, or, T)
HIP_ATOMICS(int)
HIP_ATOMICS(unsigned)
HIP_ATOMICS(unsigned long long)
#undef HIP_ATOMICS
#undef HIP_ATOMIC

__device__ inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return (unsigned __int128)x * y >> 64;
}
