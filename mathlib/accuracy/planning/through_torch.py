"""`--via torch` for a library function: torch's own version takes its place, with no bound to be held to."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from mathlib.accuracy.candidates.user import ArrayCandidate
from mathlib.accuracy.planning.planned import PlannedCandidate
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.planning.selection import Overload
from mathlib.accuracy.planning.venue import Venue
from mathlib.core.errors import CandidateError, UnsupportedError, UsageError

_SAME_NAME = """
    sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 expm1 log log2 log10 log1p sqrt rsqrt
    hypot erf erfc erfinv lgamma sigmoid logit logaddexp xlogy digamma
"""
_PATHS = {
    **{name: name for name in _SAME_NAME.split()},
    **{name: f"nn.functional.{name}" for name in ("silu", "gelu", "softplus", "logsigmoid", "mish")},
    **{name: f"special.{name}" for name in ("erfcx", "xlog1py", "log_ndtr", "i0e", "i1e")},
    **{name: f"special.bessel_{name}" for name in ("j0", "j1", "y0", "y1")},
    **{name: f"special.{name}" for name in ("gammainc", "gammaincc", "zeta")},
    **{f"k{n}": f"special.modified_bessel_k{n}" for n in (0, 1)},
    **{f"k{n}e": f"special.scaled_modified_bessel_k{n}" for n in (0, 1)},
    "gelu_tanh": "nn.functional.gelu",
    "normcdf": "special.ndtr",
    "normcdfinv": "special.ndtri",
    "cyl_bessel_i0": "special.i0",
    "cyl_bessel_i1": "special.i1",
}
_OPTIONS = {"gelu_tanh": {"approximate": "tanh"}}


@dataclass(frozen=True)
class TorchVersion:
    """A function of tensors. A derivative is what autograd gives for an upstream gradient of 1."""

    forward: str
    is_derivative: bool

    def __str__(self) -> str:
        options = "".join(f"({key}={value!r})" for key, value in _OPTIONS.get(self.forward, {}).items())
        return f"{'autograd of ' * self.is_derivative}torch.{_PATHS[self.forward]}{options}"

    def __call__(self, *tensors: Any) -> Any:
        import torch

        function, options = attrgetter(_PATHS[self.forward])(torch), _OPTIONS.get(self.forward, {})
        if not self.is_derivative:
            return function(*tensors, **options)
        with torch.enable_grad():
            x = tensors[0].detach().requires_grad_()
            return torch.autograd.grad(function(x, **options), x, torch.ones_like(x))[0]


def torch_version(name: str) -> TorchVersion | None:
    forward = name.removesuffix("_grad")
    return TorchVersion(forward, forward != name) if forward in _PATHS else None


def torch_candidate(overload: Overload, query: Query, venue: Venue) -> PlannedCandidate:
    """Raises UnsupportedError if torch lacks the function, or lacks it in this type on this device."""
    if venue.bitcode or query.request or query.implementation or query.ftz:
        raise UsageError("--via torch measures torch as it is. Drop --emulate, --request, --implementation and --ftz.")
    name, signature = overload.function.name, overload.signature
    version = torch_version(name)
    if version is None:
        raise UnsupportedError(f"torch has no {name}. Drop --via torch to measure mathlib's.")
    candidate = ArrayCandidate(signature, "torch", version)
    try:
        candidate.on_host(venue.gpu)(*(np.ones(1, dtype.numpy) for dtype in signature.args))
    except CandidateError as error:
        if not isinstance(error.__cause__, RuntimeError) or "not implemented for" not in str(error):
            raise
        raise UnsupportedError(f"{version} has no {signature.dtype} version on {venue.target}.") from error
    return PlannedCandidate(candidate, venue, "torch", details={"implementation": str(version)})
