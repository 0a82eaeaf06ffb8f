"""What makes Triton recompile a kernel after mathlib has changed."""

import functools
import hashlib
from pathlib import Path

from mathlib.core.version import __version__

# Every layer that a call can reach. The references are here because they fold calls on constants.
_LAYERS = ("core", "ir", "catalog", "algorithms", "backend", "cuda", "hip", "reference", "dispatch", "triton")


@functools.cache
def fingerprint() -> str:
    """A hash of the installed files that decide what a call compiles to. They are read on first use."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(__version__.encode())
    for layer in _LAYERS:
        for path in sorted((package / layer).rglob("*.*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(f"\0{path.relative_to(package)}\0".encode() + path.read_bytes())
    return digest.hexdigest()[:32]
