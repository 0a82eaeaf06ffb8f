"""Reads the vendors' bitcode into the signature tables."""

from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import llvmlite.binding as llvm

from mathlib.backend import Backend
from mathlib.backend.symbols import Prototype, SignatureTable
from mathlib.core.errors import MissingToolError

_BITCODE = {"libdevice": ("libdevice.10.bc", "__nv_"), "ocml": ("ocml.bc", "__ocml_")}
_WHEELS = {"triton": "triton", "nvidia-nvvm": "cuda", "nvidia-cuda-nvcc-cu12": "cuda"}


def installed_bitcode(backend: Backend) -> Iterator[tuple[str, Path]]:
    """The version and path of each copy of the back end's library in an installed wheel."""
    file_name, _ = _BITCODE[backend.library]
    for wheel, label in _WHEELS.items():
        for distribution in metadata.distributions(name=wheel):
            release = ".".join(distribution.version.split(".")[:2])
            for file in distribution.files or ():
                if file.name == file_name:
                    yield f"{label}-{release}", Path(str(file.locate()))


def read_prototypes(backend: Backend, path: Path) -> frozenset[Prototype]:
    _, prefix = _BITCODE[backend.library]
    module = llvm.parse_bitcode(path.read_bytes())
    prototypes = set()
    for function in module.functions:
        if function.name.startswith(prefix) and not function.is_declaration:
            result = str(function.global_value_type).partition(" (")[0]
            result = "struct" if result.startswith("%") else result  # its name would be a memory address
            prototypes.add(Prototype(function.name, tuple(str(arg.type) for arg in function.arguments), result))
    return frozenset(prototypes)


def refreshed(backend: Backend) -> SignatureTable:
    """The table with the installed versions read again. Versions that are not installed keep their rows."""
    found = {version: read_prototypes(backend, path) for version, path in installed_bitcode(backend)}
    if not found:
        raise MissingToolError(f'no installed wheel holds {backend.library}. Run `pip install ".[triton]"`.')
    known = SignatureTable.read(backend.table_path).versions if backend.table_path.exists() else {}
    return SignatureTable(known | found)
