"""The function that users call as `reference.<name>`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from mathlib.catalog import Function
from mathlib.reference.arrays import evaluate
from mathlib.reference.operands import prepare


def array_function(function: Function) -> Callable[..., Any]:
    parameters = inspect.Signature(
        [inspect.Parameter(param, inspect.Parameter.POSITIONAL_OR_KEYWORD) for param in function.params]
    )

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            args = parameters.bind(*args, **kwargs).args
        except TypeError as error:
            raise TypeError(f"reference.{function.name}{parameters}: {error}") from None
        masks = [np.ma.getmaskarray(arg) for arg in args if np.ma.isMaskedArray(arg)]
        signature, arrays, shape = prepare(function, [a.filled(0) if np.ma.isMaskedArray(a) else a for a in args])
        results = tuple(result.reshape(shape) for result in evaluate(function, signature, arrays))
        if masks:
            hidden = np.any([np.broadcast_to(mask, shape) for mask in masks], axis=0)
            results = tuple(np.ma.array(result, mask=hidden.copy()) for result in results)
        # Indexing with () turns a 0-d array into a scalar, as NumPy's own functions do.
        results = tuple(result[()] for result in results)
        return results if function.outputs else results[0]

    call.__name__ = call.__qualname__ = function.name
    call.__module__ = "mathlib.reference"
    call.__doc__ = "\n".join([function.doc, "", *map(str, function.signatures)])
    call.__signature__ = parameters  # type: ignore[attr-defined]
    return call
