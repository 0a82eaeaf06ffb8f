"""The kernel that maps a C++ candidate over arrays of raw bits."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from mathlib.catalog import Signature
from mathlib.core.formats import DType

_STORAGE = {8: "unsigned char", 16: "unsigned short", 32: "unsigned", 64: "unsigned long long"}


def apply_source(candidate: str, signature: Signature) -> str:
    """The kernel `apply` alone."""
    return "\n".join([candidate, defines(array_macros(signature)), apply_kernel()])


def array_macros(signature: Signature) -> dict[str, str]:
    inputs, outputs = (list(enumerate(map(storage_type, side))) for side in (signature.args, signature.results))
    return {
        "INPUT_PARAMETERS": ", ".join(f"{storage}* in{k}" for k, storage in inputs),
        "OUTPUT_PARAMETERS": ", ".join(f"{storage}* out{k}" for k, storage in outputs),
        "LOAD_INPUTS": ", ".join(f"in{k}[i]" for k, _ in inputs),
        "STORE_INPUTS": " ".join(f"in{k}[i] = ({storage})in[{k}];" for k, storage in inputs),
        "STORE_OUTPUTS": " ".join(f"out{k}[i] = ({storage})out[{k}];" for k, storage in outputs),
    }


def defines(macros: Mapping[str, str]) -> str:
    return "\n".join(f"#define {name} {text}" for name, text in macros.items())


def storage_type(dtype: DType) -> str:
    return _STORAGE[dtype.storage.bits]


@cache
def apply_kernel() -> str:
    return files(__package__).joinpath("apply.cuh").read_text(encoding="utf-8")
