"""From a formula and a tolerance to a device function that is proven on every input.

`analysis` finds what the function does, `forms` lists the kinds of code that suit that, and `search` picks among them
by sampling. `proof` then judges every input, and `emitters` write the file. `session` runs search and proof in turn.
"""

from mathlib.fitting.api import Fit, find, fit
from mathlib.fitting.result import FittedCode

__all__ = ["Fit", "FittedCode", "find", "fit"]
