"""Measures how wrong a function is: inputs, judges on the host and the device, the search, and certification."""

from mathlib.accuracy.api import measure
from mathlib.accuracy.oracles.arrays import array_reference
from mathlib.accuracy.oracles.kernel import kernel_reference
from mathlib.accuracy.results.measurement import Measurement

__all__ = ["Measurement", "array_reference", "kernel_reference", "measure"]
