"""From an accuracy request to the cheapest implementation that is proven to meet it."""
