"""What a back end tells the rest of mathlib about itself. `cuda` and `hip` each fill in one `Backend`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mathlib.algorithms.variant import Recipes, Shortcut
from mathlib.backend.cost import Costs
from mathlib.backend.symbols import Prototype, SignatureTable
from mathlib.catalog import Function, Signature
from mathlib.catalog.claim import Claim
from mathlib.core.codes import Conversion
from mathlib.core.formats import DType
from mathlib.ir import Ops, Recipe, Value
from mathlib.ir.hardware import Hardware


@dataclass(frozen=True)
class Architecture:
    """GPUs that have the same instructions at the same costs."""

    names: tuple[str, ...]
    """As `Target.arch` spells them."""
    hardware: Hardware
    costs: Costs


@dataclass(frozen=True)
class Harm:
    """A vendor's function that loses accuracy if the compiler fuses products into sums inside it."""

    shows_from_bits: int
    """The loss is too small to show in a result with fewer bits than this."""
    cure: Recipe
    """Takes the function's place, and is at least as accurate as the function is with fusion off."""
    cure_is_cheap: bool = False
    """It is the vendor's own code with the damage undone, so a variant may count on the function's cost."""
    fixed_in_triton: tuple[int, int] | None = None


@dataclass(frozen=True)
class Backend:
    name: str
    library: str
    table_path: Path
    symbol: Callable[[Function, Signature], str | None]
    """The naming rule: what the vendor would call an overload. None if it has no functions of that type."""
    recipes: Recipes
    """These take precedence over the vendor's symbols. One with several results may get them through pointers."""
    claims: Callable[[str, Signature, int], tuple[Claim, ...]]
    """The vendor's documented bounds, for an inexact function, an overload and one of its outputs."""
    architectures: tuple[Architecture, ...]
    """The last also stands for every architecture that is not named."""
    architecture_test: str
    """The C++ preprocessor's test for an architecture, with {} for its name."""
    takes_ptx: bool
    flush_option: str
    """Makes `build` flush float32 subnormals to zero."""
    build: Callable[..., bytes]
    """`build(source, arch, options)` compiles C++ to a binary that CuPy can load."""
    converters: Mapping[Conversion, Shortcut] = field(default_factory=dict)
    """The instructions for `encode` and `decode`. Software serves the rest."""
    shortcuts: Mapping[tuple[str, DType], Shortcut] = field(default_factory=dict)
    """For plain calls, by function name and `Signature.dtype`."""
    harmed_by_flushing: Mapping[str, Recipe] = field(default_factory=dict)
    """Where flushing reaches only the vendor's code: by symbol, what an exact function calls instead."""
    is_flushing: Callable[[Ops], Value] | None = None
    """Where flushing is a mode of all float32 operations: a test for it, which the compiler folds."""
    harmed_by_fusion: Mapping[str, Harm] = field(default_factory=dict)
    """By symbol."""

    @cached_property
    def table(self) -> SignatureTable:
        return SignatureTable.read(self.table_path)

    @cached_property
    def prototypes(self) -> dict[str, Prototype]:
        return self.table.portable()

    def architecture(self, name: str | None) -> Architecture:
        return next((each for each in self.architectures if name in each.names), self.architectures[-1])
