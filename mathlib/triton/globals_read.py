"""The values that a user's `@triton.jit` function reads from outside itself.

Triton's cache key misses a constant that is reached through a module, as in `utils.SCALE`, or that is a parameter's
default. After an edit of one it would serve the old kernel, so these values go into the key of ours.
"""

import ast
from types import ModuleType
from typing import Any

import triton.language as tl


def globals_read(function: Any) -> str:
    """Those of the functions that it calls are included."""
    values: list[str] = []
    functions = [function] if _is_users(function) else []
    for each in functions:
        scope = each.get_capture_scope()
        for node in ast.walk(each.parse()):
            value = _resolved(node, scope)
            if _is_users(value):
                functions += [value] * all(value is not other for other in functions)
            elif isinstance(value, tl.constexpr) or not (
                value is None or callable(value) or isinstance(value, ModuleType)
            ):
                values.append(f"{ast.unparse(node)}={value!r}")
    return " ".join(values)


def _is_users(value: Any) -> bool:
    is_jit = type(value).__module__.startswith("triton.") and hasattr(type(value), "get_capture_scope")
    return is_jit and not value.fn.__module__.startswith("triton.")


def _resolved(node: ast.AST, scope: dict[str, Any]) -> Any:
    if isinstance(node, ast.Attribute):
        return getattr(_resolved(node.value, scope), node.attr, None)
    return scope.get(node.id) if isinstance(node, ast.Name) else None
