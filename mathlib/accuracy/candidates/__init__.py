"""The code under test, in each of the ways that it can be run."""
