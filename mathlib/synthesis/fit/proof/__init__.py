"""Judges finished programs on every input. Nothing here relies on how the search made them."""
