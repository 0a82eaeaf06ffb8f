"""Our own libm: a module for each family of functions, over the building blocks in `primitives`.

A family lists the recipes that accuracy requests choose between in `VARIANTS`, and those that serve plain calls in
`PLAIN`. Families are found by looking, so a new one needs no entry anywhere.
"""

import importlib
import pkgutil
from collections import defaultdict
from functools import cache
from types import ModuleType

from mathlib.algorithms.variant import Plain, Variant
from mathlib.core.formats import DType

__all__ = ["Plain", "Variant", "families", "plain_recipes", "variants"]


@cache
def families() -> tuple[ModuleType, ...]:
    return tuple(importlib.import_module(found.name) for found in pkgutil.walk_packages(__path__, f"{__name__}."))


@cache
def variants() -> dict[tuple[str, DType], list[Variant]]:
    """By function and format."""
    found = defaultdict(list)
    for family in families():
        for variant in vars(family).get("VARIANTS", ()):
            found[variant.function, variant.format].append(variant)
    return dict(found)


@cache
def plain_recipes() -> dict[tuple[str, DType], Plain]:
    """By function and `Signature.dtype`."""
    listed = (plain for family in families() for plain in vars(family).get("PLAIN", ()))
    return {(plain.function, dtype): plain for plain in listed for dtype in plain.formats}
