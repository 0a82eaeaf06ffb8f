"""How a family of functions describes its recipes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mathlib.catalog.claim import Claim
from mathlib.core.formats import DType, Format
from mathlib.core.request import Request
from mathlib.ir import Recipe

CORRECTLY_ROUNDED = (Request(max_ulp=0.5),)

Recipes = dict[tuple[str, DType], Recipe]
"""By function name and `Signature.dtype`."""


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


@dataclass(frozen=True)
class Plain:
    """The recipe for a call with no request, on any back end whose vendor lacks the overload."""

    function: str
    formats: Sequence[DType]
    recipe: Recipe
    claims: tuple[Claim, ...] = ()
    """Its error bounds. 16-bit overloads that are promoted to this one inherit them."""


def correctly_rounded(function: str, fmt: Format, recipe: Recipe) -> Variant:
    """A recipe of IEEE operations that is so accurate that it misrounds only a handful of inputs."""
    return Variant(function, fmt, "portable", recipe, CORRECTLY_ROUNDED, corrected=True)


def serving(dtypes: Iterable[DType], **recipes: Recipe) -> Recipes:
    """`serving([F32, F64], fdim=positive_difference)`: each recipe serves the function it is named for."""
    return {(name, dtype): recipe for dtype in dtypes for name, recipe in recipes.items()}
