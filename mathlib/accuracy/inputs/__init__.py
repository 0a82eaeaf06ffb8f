"""Sets of inputs, and how to sweep or sample them."""
