"""Bounds a program on GPUs that have not run it, from what its approximate instructions are documented to do.

The bounds are themselves programs, of IEEE operations only, so any sweep can judge them on any CPU or GPU: if both the
least and the greatest possible result meet a request, so does every result between. A GPU is taken to give the usual
results at zeros, infinities and NaNs. Compile these programs without flush-to-zero: they model it themselves.
"""

from mathlib.proof.enclosure.programs import enclosure, enclosure_between, is_determined

__all__ = ["enclosure", "enclosure_between", "is_determined"]
