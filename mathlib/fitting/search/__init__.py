"""Chooses pieces, a form for each, and their coefficients. It judges by samples, so it proves nothing."""
