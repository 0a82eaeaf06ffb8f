"""Sets an expression in floating point against its meaning in real numbers, and names the function that it equals."""
