"""Compares a candidate's results with an oracle's: first by a quick screen, then by mpmath."""
