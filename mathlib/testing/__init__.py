"""Gate a function's accuracy in a test suite."""

from mathlib.testing.assertions import SampledGateWarning, assert_accurate, assert_max_ulp

__all__ = ["SampledGateWarning", "assert_accurate", "assert_max_ulp"]
