"""Kernels that make every call through CuTe DSL and numba-cuda-mlir, for the tests and for a check on a GPU."""
