"""Makes and proves recipes: polynomials, bounds from documented errors, hard cases and sweeps."""
