"""Find ocml.bc, AMD's device math library, and read it."""

import hashlib
import importlib.metadata
import importlib.util
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from mathlib.core.errors import MissingToolError
from mathlib.core.files import cached, user_path

__all__ = ["Bitcode", "UnusableBitcodeError", "find_ocml"]

MAX_BYTES = 16 << 20
_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_READ_SECONDS = 60
_ROCM_PLACES = ("amdgcn/bitcode/ocml.bc", "lib/llvm/lib/clang/*/lib/amdgcn/bitcode/ocml.bc")
_CURE = (
    'Install Triton, whose wheel has one (`pip install ".[triton]"` in a clone), or ROCm, '
    "or set MATHLIB_OCML to the path of an ocml.bc."
)
_DISASSEMBLER = """
import sys
from llvmlite import binding
try:
    module = binding.parse_bitcode(sys.stdin.buffer.read())
    module.verify()
except RuntimeError as error:
    sys.exit(str(error))
sys.stdout.buffer.write(str(module).encode())
"""


class UnusableBitcodeError(MissingToolError):
    """The file is there, or was named, but cannot serve."""


@dataclass(frozen=True)
class Bitcode:
    path: Path
    version: str
    """The compiler that built it and a digest of the file, since ocml has no version of its own."""
    text: str = field(repr=False, compare=False)
    """The module as LLVM assembly."""


def find_ocml(path: str | os.PathLike[str] | Bitcode | None = None) -> Bitcode:
    """The ocml.bc at `path`, else at $MATHLIB_OCML, else the first that can be read of ROCm's and Triton's."""
    if isinstance(path, Bitcode):
        return path
    if chosen := path or os.environ.get("MATHLIB_OCML"):
        return _at(user_path(chosen))
    failures = []
    for file in _installed():
        try:
            return _at(file)
        except UnusableBitcodeError as error:
            failures.append(error)
    raise failures[0] if failures else MissingToolError(f"ocml.bc, AMD's device math library, was not found. {_CURE}")


def _at(file: Path) -> Bitcode:
    try:
        if file.is_dir():
            file /= "ocml.bc"
        status = file.stat()
        if not file.is_file() or status.st_size > MAX_BYTES:
            raise _unusable(file, f"it is not a plain file of at most {MAX_BYTES >> 20} MiB")
        return _read(file.resolve(), status.st_size, status.st_mtime_ns)
    except OSError as error:
        raise _unusable(file, error.strerror or str(error)) from error


def _installed() -> Iterator[Path]:
    for root in filter(None, (os.environ.get("ROCM_PATH"), os.environ.get("ROCM_HOME"), "/opt/rocm")):
        for place in _ROCM_PLACES:
            yield from sorted(Path(root).glob(place), reverse=True)
    triton = importlib.util.find_spec("triton")
    for folder in (triton and triton.submodule_search_locations) or ():
        yield from Path(folder).glob("backends/amd/lib/ocml.bc")


def _unusable(file: Path, reason: str) -> UnusableBitcodeError:
    return UnusableBitcodeError(f"cannot use {file} as ocml bitcode: {reason}. {_CURE}")


@lru_cache(maxsize=4)
def _read(file: Path, _size: int, _modified: int) -> Bitcode:
    content = file.read_bytes()
    if not content.startswith(_MAGIC):
        raise _unusable(file, "it is not LLVM bitcode")
    digest = hashlib.sha256(content).hexdigest()
    key = f"disassembly of {digest} by llvmlite {importlib.metadata.version('llvmlite')}"
    text = cached(key, lambda: _disassemble(file, content)).decode()
    if not re.search(r'^target triple = "amdgcn', text, re.M) or not re.search(r"^define .*@__ocml_", text, re.M):
        raise _unusable(file, "it is LLVM bitcode, but defines no __ocml_ function for AMD GPUs")
    return Bitcode(file, f"{_producer(text)}, sha256 {digest[:12]}", text)


def _disassemble(file: Path, content: bytes) -> bytes:
    """In another process, because LLVM's reader can abort on a damaged file."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-c", _DISASSEMBLER]
    try:
        child = subprocess.run(command, input=content, capture_output=True, env=environment, timeout=_READ_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise _unusable(file, f"LLVM did not finish reading it in {_READ_SECONDS} s") from error
    if child.returncode:
        said = " ".join(child.stderr.decode(errors="replace").split())[:200] or "LLVM's reader crashed"
        raise _unusable(file, f"it is damaged, or newer than llvmlite's LLVM ({said})")
    return child.stdout


def _producer(text: str) -> str:
    compiler = re.search(r'!"[^"]*clang version ([\w.]+)([^"]*)"', text)
    if compiler is None:
        return "unknown compiler"
    release = re.search(r"roc-([\d.]+)", compiler[2])
    return f"ROCm {release[1]}" if release else f"clang {compiler[1]}"
