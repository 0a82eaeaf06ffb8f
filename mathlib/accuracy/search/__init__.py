"""Looks for the worst case where there are too many inputs to take them all."""
