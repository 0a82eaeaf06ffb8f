"""Activations, their derivatives, and the log-space and special functions of machine learning.

One recipe serves both float32 and float64, in that format's own arithmetic. None gives a subnormal to a vendor's
function, so Triton's default flushing changes nothing. Its fusion moves some results, within the stated bounds.
"""
