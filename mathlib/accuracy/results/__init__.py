"""What a measurement found."""
