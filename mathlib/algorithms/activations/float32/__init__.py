"""The activations and their derivatives in float32, from 16 good bits to the plain call's 4 ULP.

Each has one formula over a `Context`. Up to 20 bits it runs on the instruction for exp2, and leaves out results below
2^-110. At `FULL` that instruction's documented error is too large, so a polynomial takes its place, and the formula
keeps the whole tail. Looser rungs, which save a second special-function instruction, are the fitter's.
"""
