"""Activations, their derivatives, and the log-space and special functions of machine learning.

The activations, their derivatives and logit have float32 code in `float32`, which a sweep proves, and so needs less
margin than the float64 code here. For the rest, one recipe serves both formats, in that format's own arithmetic. None
gives a subnormal to a vendor's function, so Triton's default flushing changes nothing. Its fusion moves some results,
within the stated bounds.
"""
