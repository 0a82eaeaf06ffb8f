"""Proves that a program meets a request."""
