"""The kinds of code that the search may try."""
