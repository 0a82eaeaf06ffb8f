"""Building blocks that the families share. None of them is a function of the catalog."""
