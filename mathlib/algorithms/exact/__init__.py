"""Functions and conversions whose every bit is defined."""
