"""Our own libm: a module for each family of functions, over the building blocks in `primitives`.

A family lists the recipes that accuracy requests choose between in `VARIANTS`, those that the fitter is to write in
`FITTED`, and those that serve plain calls in `PLAIN`. Families are found by looking, so a new one needs no entry.
"""

import importlib
import pkgutil
from collections import defaultdict
from functools import cache
from types import ModuleType
from typing import Any

from mathlib.algorithms.primitives.fitted import Rung, fitted_variants
from mathlib.algorithms.variant import Plain, Variant
from mathlib.core.formats import DType

__all__ = ["Plain", "Variant", "families", "plain_recipes", "rungs", "variants"]


@cache
def families() -> tuple[ModuleType, ...]:
    return tuple(importlib.import_module(found.name) for found in pkgutil.walk_packages(__path__, f"{__name__}."))


def _listed(name: str) -> list[Any]:
    return [each for family in families() for each in vars(family).get(name, ())]


def rungs() -> list[Rung]:
    return _listed("FITTED")


@cache
def variants() -> dict[tuple[str, DType], list[Variant]]:
    """By function and format."""
    found = defaultdict(list)
    for variant in (*_listed("VARIANTS"), *fitted_variants(rungs())):
        found[variant.function, variant.format].append(variant)
    return dict(found)


@cache
def plain_recipes() -> dict[tuple[str, DType], Plain]:
    """By function and `Signature.dtype`."""
    return {(plain.function, dtype): plain for plain in _listed("PLAIN") for dtype in plain.formats}
