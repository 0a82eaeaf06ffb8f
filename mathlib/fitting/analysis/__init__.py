"""What the function does, and which results the request allows at each input."""
