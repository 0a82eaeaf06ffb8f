"""Error, gamma and Bessel functions, up to float32."""
