"""float64 functions within 0.51 ULP, made of IEEE operations only: no vendor function, division or table.

Each finds its result as a pair of floats, within 0.01 ULP, and rounds once. A result that is representable therefore
comes out exactly. `mathlib.proof.float64` derives that bound from the traced program, and refers to values by
the names that `label` gives them here.
"""
