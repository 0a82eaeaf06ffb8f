"""What ocml lacks, or defines otherwise than CUDA does, with CUDA's semantics."""

from mathlib.algorithms.variant import Recipes
from mathlib.hip.recipes import arithmetic, conversions, corrections, fast, integers, parts

RECIPES: Recipes = (
    arithmetic.RECIPES | conversions.RECIPES | corrections.RECIPES | fast.RECIPES | integers.RECIPES | parts.RECIPES
)
