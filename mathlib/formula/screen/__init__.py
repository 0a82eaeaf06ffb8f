"""Estimates a formula in float64 with a running error bound, on NumPy arrays or as C++ for the device."""
