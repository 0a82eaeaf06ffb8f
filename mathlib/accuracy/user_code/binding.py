"""Gives values to the parameters of the user's code that are not measured, such as softplus's beta."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_VARIABLE = re.compile(r"(?<![\w.])[A-Za-z_]\w*\b(?!\s*(?:[.(]|::|=(?!=)))")
"""A name that is not called, qualified or a keyword."""


def parameters_of(function: Any) -> Mapping[str, inspect.Parameter] | None:
    """None for a builtin that does not say. Triton and Numba keep the Python function as `fn` and `py_func`."""
    inner = next(filter(inspect.isfunction, (getattr(function, name, None) for name in ("fn", "py_func"))), function)
    try:
        return inspect.signature(inner).parameters
    except (ValueError, TypeError):
        return None


def accepted(function: Any, constants: Mapping[str, Any], is_reference: bool) -> dict[str, Any]:
    """Those that it has a parameter for, or may have. A reference's **kwargs do not count: mpmath's take anything."""
    if hasattr(getattr(function, "__wrapped__", function), "nin"):  # a ufunc
        return {}
    if (parameters := parameters_of(function)) is None:
        return dict(constants)
    takes_any = not is_reference and any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    return {name: value for name, value in constants.items() if takes_any or name in parameters}


def inputs_of(function: Any, constants: Mapping[str, Any]) -> list[str]:
    """The parameters that are left with no value."""
    needed = (each for each in (parameters_of(function) or {}).values() if each.default is each.empty)
    return [each.name for each in needed if each.kind in _POSITIONAL and each.name not in constants]


def variables_in(text: str) -> set[str]:
    return set(_VARIABLE.findall(text))


def substituted(text: str, constants: Mapping[str, Any], spelled: Callable[[Any], str]) -> str:
    return _VARIABLE.sub(lambda found: spelled(constants[found[0]]) if found[0] in constants else found[0], text)


@dataclass(frozen=True, eq=False)
class BoundFunction:
    function: Any
    constants: Mapping[str, Any]
    positional: Sequence[str]
    """The names of the function's positional parameters. The inputs fill those that have no constant."""

    @classmethod
    def of(cls, function: Any, loaded: Any, constants: Mapping[str, Any]) -> BoundFunction:
        parameters = (parameters_of(loaded) or {}).values()
        return cls(function, constants, [each.name for each in parameters if each.kind in _POSITIONAL])

    def __call__(self, *inputs: Any) -> Any:
        args, keywords = list(inputs), dict(self.constants)
        for position, name in enumerate(self.positional):
            if name in keywords and position <= len(args):
                args.insert(position, keywords.pop(name))
        return self.function(*args, **keywords)
