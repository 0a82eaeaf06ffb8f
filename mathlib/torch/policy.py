"""Which request an operator makes, and whether what that selects is quicker than Inductor's own code."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from mathlib.core.errors import UnsupportedError, UsageError, suggestion
from mathlib.core.formats import F32
from mathlib.core.numbers import is_real
from mathlib.core.request import Request, spelled
from mathlib.core.targets import Target, parse_target

# Rounding leaves a root-mean-square relative error of about 2^-9.2 in bfloat16 and 2^-12.2 in float16. Errors add in
# squares, so one of 0.3 times that, on every element, would add 4.4%.
_RTOL = {torch.bfloat16: 2.0**-12, torch.float16: 2.0**-14}
# An absolute error in a score is a relative error in its exponential.
_SCORE_ATOL = {torch.bfloat16: 2.0**-10, torch.float16: 2.0**-13}
_LEAST_RTOL, _GREATEST_RTOL = 2.0**-24, 2.0**-4
_PREFIX = "mathlib."


@dataclass(frozen=True)
class Options:
    rtol: float = 0.0
    """A relative error that any operator may have, even a float32 one."""
    explain: bool = False


def split_options(given: Mapping[str, Any]) -> tuple[Options, dict[str, Any]]:
    """Our options, and Inductor's."""
    ours = {key: value for key, value in given.items() if key.lower().startswith("mathlib")}
    inductors = {key: value for key, value in given.items() if key not in ours}
    known = (f"{_PREFIX}rtol", f"{_PREFIX}explain")
    for key in ours:
        if key not in known:
            raise UsageError(
                f"there is no option {key!r}.{suggestion(key.lower(), known)} mathlib has {' and '.join(known)}."
            )
    rtol, explain = ours.get(known[0]), ours.get(known[1], False)
    if rtol is not None and not (is_real(rtol) and _LEAST_RTOL <= rtol <= _GREATEST_RTOL):
        raise UsageError(f"mathlib.rtol must be a number from 2**-24 to 2**-4, such as 2**-12, not {rtol!r}.")
    if explain not in (True, False):
        raise UsageError(f"mathlib.explain must be True or False, not {explain!r}.")
    return Options(float(rtol or 0), bool(explain)), inductors


def target_of(device: torch.device) -> Target | None:
    """None for a device that we leave to Inductor."""
    if device.type != "cuda":
        return None
    properties = torch.cuda.get_device_properties(device)
    if torch.version.hip:
        return parse_target(properties.gcnArchName.partition(":")[0])
    return Target("cuda", f"{properties.major}{properties.minor}")


@dataclass
class Policy:
    """The decisions for one graph."""

    options: Options
    notes: list[str] = field(default_factory=list)

    def rtol(self, dtype: torch.dtype) -> float:
        """For an operator with this result type. 0 means that it must stay as it is."""
        return max(_RTOL.get(dtype, 0.0), self.options.rtol) if dtype in _RTOL or dtype == torch.float32 else 0.0

    def capping_rtol(self, dtype: torch.dtype, cap: float) -> float:
        """For a tanh that is scaled by `cap` and may then be exponentiated. Its magnitude is at most 1."""
        return min(self.rtol(dtype), max(_SCORE_ATOL.get(dtype, 0.0), self.options.rtol) / max(cap, 1.0))

    def is_worth_it(self, name: str, like: torch.Tensor, function: str, rtol: float, stock: Sequence[str]) -> bool:
        """Whether the operator `name` should call `function`, where Inductor would call the functions `stock`."""
        target = target_of(like.device)
        if target is None or not rtol:
            return False
        from mathlib.dispatch import BACKENDS, bind, select

        costs = BACKENDS[target.backend].architecture(target.arch).costs
        plain = [bind(each, (F32,) * (1 + (each == "fdiv")), target.backend, pointer_outputs=False) for each in stock]
        try:
            selected = select(function, (F32,), target, Request(rtol=rtol))
        except UnsupportedError:
            selected = None
        if selected is None or costs.of(selected.program) >= sum(costs.of(each.program) for each in plain):
            self.note(name, like.dtype, f"no {function} within rtol={spelled(rtol)} is quicker than Inductor's code")
            return False
        served = f"{selected.implementation} on {target}"
        self.note(name, like.dtype, f"replaced by ml.{function}, within rtol={spelled(rtol)} ({served})")
        return True

    def note(self, name: str, dtype: torch.dtype, decision: str) -> None:
        self.notes.append(f"{name}, {str(dtype).removeprefix('torch.')}: {decision}")

    def explain(self) -> None:
        if self.options.explain:
            for line in dict.fromkeys(self.notes or ["nothing to replace in this graph"]):
                print(f"mathlib: {line}")
