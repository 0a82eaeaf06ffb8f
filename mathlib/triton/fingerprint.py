"""What makes Triton recompile a kernel after mathlib has changed."""

import functools
from pathlib import Path

from mathlib.core.files import digest_of

# Every layer that a call can reach. The references are here because they fold calls on constants, and torch
# because Inductor's caches are keyed by the same hash.
_LAYERS = ("core", "ir", "catalog", "algorithms", "backend", "cuda", "hip", "reference", "dispatch", "triton", "torch")


@functools.cache
def fingerprint() -> str:
    """A hash of the installed files that decide what a call compiles to. They are read on first use."""
    package = Path(__file__).parents[1]
    paths = (path for layer in _LAYERS for path in sorted((package / layer).rglob("*.*")))
    return digest_of((path for path in paths if path.is_file() and "__pycache__" not in path.parts), package)[:32]
