"""`torch.compile(model, backend="mathlib")`: Inductor, with our functions in the kernels that it writes.

Compile workers import this package for `softmax.py`, so it loads the rest only when there is a graph to compile.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

__all__ = ["backend"]


def backend(
    module: Any, inputs: Sequence[Any], mode: str | None = None, options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """Compile a graph from Dynamo. Options that do not start with "mathlib." go to Inductor."""
    from mathlib.torch import decompositions, internals, operators, typed_gelu
    from mathlib.torch.policy import Policy, split_options

    ours, inductors = split_options(options or {})
    settings = internals.inductor_settings(mode, inductors)
    policy = Policy(ours)
    if internals.uses_gpu(module, inputs):
        typed_gelu.rewrite(module, policy)
        compiled = internals.compile_with(module, inputs, settings, policy, decompositions.table, operators.rewrite)
    else:
        compiled = internals.compile_as_stock(module, inputs, settings)
    policy.explain()
    return compiled


def _reset() -> None:
    from mathlib.torch import internals

    internals.reset()


backend.reset = _reset  # type: ignore[attr-defined]  # for torch.compiler.reset()
