"""Other libraries' names for the catalog's functions: sinf, __sinf, __nv_sinf, __ocml_sin_f32, torch.sin."""

import re
from collections.abc import Mapping

from mathlib.catalog.function import Function

_OCML = re.compile(r"__ocml_(\w+)_f(16|32|64)")
_MODULES = re.compile(r"(torch|f|np|numpy|cp|cupy|scipy|special|jax|jnp|math|mpmath|tl|triton|libdevice|ml|mathlib)\b")
_ARRAY_MODULES = ("torch", "np", "numpy", "cp", "cupy", "scipy", "special", "jax", "jnp")
_ARRAY_MEANINGS = {"round": "rint", "remainder": "mod"}


def float32_spelling(name: str, known: Mapping[str, Function]) -> Function | None:
    """Such a name can stand for the function, since float32 is the default dtype."""
    if found := _OCML.fullmatch(name):
        return known.get(found[1]) if found[2] == "32" else None
    name = name.removeprefix("__nv_")
    if name.startswith("__"):  # CUDA's intrinsics, such as __expf and __fdividef
        return known.get(f"fast_{name[2:]}") or known.get(f"fast_{name[3:]}")
    if name in known:  # __nv_erf is float64, for all its last letter.
        return known[name] if name.startswith("fast_") else None
    return known.get(name[:-1]) if name.endswith("f") else None


def hint(name: str, known: Mapping[str, Function]) -> str | None:
    """For a name that says more than the function's own would: another dtype, or another library's code."""
    module, _, last = name.rpartition(".")
    if module.startswith(_ARRAY_MODULES):
        last = _ARRAY_MEANINGS.get(last, last)
    if _MODULES.match(module) and (function := known.get(last) or float32_spelling(last, known)):
        return (
            f"Write {function.name}. To measure {name} itself, {'add --via torch, or ' * module.startswith('torch')}"
            f"call it from a function of your own, as in FILE.py:NAME --against {function.name}."
        )
    if (found := _OCML.fullmatch(name)) and found[1] in known:
        return f"Write {known[found[1]].name}, with --dtype float{found[2]} and --target hip."
    if function := known.get(name.removeprefix("__nv_")):
        return f"Write {function.name}, with --dtype {function.signatures[-1].dtype} and --target cuda."
    return None
