"""Whether the generated C++ in a checkout was written from the sources as they are now."""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mathlib.core.files import digest_of

ROOT = Path(__file__).resolve().parents[2]
GENERATOR = ROOT / "tools" / "gen_bindings.py"
INCLUDE = ROOT / "mathlib" / "cpp" / "include"
GENERATED = INCLUDE / "mathlib" / "generated"
STAMP = GENERATED / "stamp"
"""The digest of the sources on its first line, then the path of each file that was written from them."""

_PINNED = "MATHLIB_HEADER_PINNED"
_PACKAGES = ("core", "ir", "catalog", "algorithms", "backend", "cuda", "hip", "dispatch", "cpp")


def is_checkout() -> bool:
    """An installed wheel has no generator beside it, and its header cannot be out of date."""
    return GENERATOR.is_file() and (ROOT / "pyproject.toml").is_file()


def sources() -> Iterator[Path]:
    """All that the generator reads: code, the vendors' signature tables and the stored proofs."""
    yield GENERATOR
    for folder in (ROOT / "tools" / "bindgen", *(ROOT / "mathlib" / name for name in _PACKAGES)):
        yield from sorted(path for path in folder.rglob("[!.]*") if path.suffix in (".py", ".txt", ".jsonl"))


def sources_digest() -> str:
    return digest_of(sources(), ROOT)


def stamp_text(digest: str, written: Iterable[Path]) -> str:
    return "".join(f"{line}\n" for line in (digest, *(path.relative_to(INCLUDE).as_posix() for path in written)))


def fault() -> str | None:
    """What is wrong with the header, if anything."""
    lines = STAMP.read_text(encoding="utf-8").split() if STAMP.is_file() else []
    if not lines or not all((INCLUDE / name).is_file() for name in lines[1:]):
        return "missing"
    return None if lines[0] == os.environ.get(_PINNED) or lines[0] == sources_digest() else "out of date"


def update() -> bool:
    """Write the header if it has a fault. False if the generator fails, in which case it has said why."""
    return not fault() or subprocess.call([sys.executable, GENERATOR, "--header"], stdout=subprocess.DEVNULL) == 0


@contextmanager
def pinned() -> Iterator[None]:
    """For the prover, which stores proofs while its workers compile kernels that depend on no proof.

    The header is brought up to date, and then serves this process and its children whatever happens to the sources.
    """
    if update():
        os.environ[_PINNED] = sources_digest()
    try:
        yield
    finally:
        os.environ.pop(_PINNED, None)
