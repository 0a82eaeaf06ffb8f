"""How a family of functions describes its recipes."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mathlib.catalog.claim import Claim
from mathlib.core.formats import DType, Format
from mathlib.core.request import Request
from mathlib.ir import Recipe

CORRECTLY_ROUNDED = (Request(max_ulp=0.5),)

Recipes = dict[tuple[str, DType], Recipe]
"""By function name and `Signature.dtype`."""

RunsOn = Literal["hardware", "ieee32", "ieee64"]
"""The target's own instructions; or IEEE operations only, in float32 or in float64."""


@dataclass(frozen=True, eq=False)
class Variant:
    """A recipe that an accuracy request may select, once `python -m tools.prove` has shown its bounds.

    It must give the same result whatever the kernel's options. So no product, and no argument (which may be the
    caller's product), is an operand of a sum, and no float32 operation meets a subnormal whose value matters.
    """

    function: str
    format: Format
    name: str
    recipe: Recipe
    bounds: tuple[Request, ...]
    """Each is proven apart. A target is offered the figure that its proof found, if that is within the one here."""
    corrected: bool = False
    """The prover finds the few inputs that the recipe misrounds, and the program corrects those."""
    basis: str | None = None
    """What the bounds rest on, where no sweep can prove them. They are then offered as they stand."""
    only_on: tuple[str, ...] = ()
    """Back ends or targets, such as cuda:90. By default, every GPU that has the instructions that it uses."""
    arg_types: tuple[DType, ...] = ()
    """If they are not all `format`."""

    @classmethod
    def of(
        cls, function: str, fmt: Format, runs_on: RunsOn, recipe: Recipe, *bounds: Request, trait: str = "", **more: Any
    ) -> "Variant":
        """Named for what it runs on and its first bound, as in hardware-12bit. `trait` tells two such apart."""
        name = "-".join(filter(None, (runs_on, *_in_words(bounds[0]), trait)))
        return cls(function, fmt, name, recipe, bounds, **more)


def _in_words(bound: Request) -> Iterator[str]:
    if bound.max_ulp is not None:
        yield "rounded" if bound.max_ulp == 0.5 else f"{math.ceil(bound.max_ulp)}ulp"
    if bound.rtol is not None:
        yield f"{math.floor(-math.log2(bound.rtol))}bit"
    if bound.atol and bound.atol > 2.0**-100:
        yield f"atol{math.floor(-math.log2(bound.atol))}"
    if bound.range:
        yield "range"


@dataclass(frozen=True)
class Plain:
    """The recipe for a call with no request, on any back end whose vendor lacks the overload."""

    function: str
    formats: Sequence[DType]
    recipe: Recipe
    claims: tuple[Claim, ...] = ()
    """Its error bounds. 16-bit overloads that are promoted to this one inherit them."""


@dataclass(frozen=True)
class Shortcut:
    """A back end's recipe that only some architectures can run. It gives the bits of the one that serves the rest."""

    recipe: Callable[..., Any]
    runs_on: Callable[[str], bool]
    """Whether an architecture, such as "90", "100a" or "gfx942", has its instructions."""
    condition: str
    """The same test, for the C++ preprocessor."""


def correctly_rounded(function: str, fmt: Format, runs_on: RunsOn, recipe: Recipe) -> Variant:
    """A recipe of IEEE operations that is so accurate that it misrounds only a handful of inputs."""
    return Variant.of(function, fmt, runs_on, recipe, *CORRECTLY_ROUNDED, corrected=True)


def serving(dtypes: Iterable[DType], **recipes: Recipe) -> Recipes:
    """`serving([F32, F64], fdim=positive_difference)`: each recipe serves the function it is named for."""
    return {(name, dtype): recipe for dtype in dtypes for name, recipe in recipes.items()}
