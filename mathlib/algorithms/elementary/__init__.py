"""Exponentials, logarithms, trigonometric and hyperbolic functions, roots and powers, up to float32."""
