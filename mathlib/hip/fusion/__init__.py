"""What Triton's `enable_fp_fusion` does to ocml, and the code that takes the place of each function that it harms.

The option lets the back end fuse any product into a sum, inside ocml too, whose extended-precision steps then count a
product's rounding error twice. A call cannot turn it off. `python -m tools.check_fusion` measures damage and cure.
"""

from functools import partial

from mathlib.algorithms import variants
from mathlib.backend import Harm
from mathlib.core.formats import F32, F64, I32, Format
from mathlib.hip.fusion import in_pairs, reductions
from mathlib.ir import Ops, Recipe, Value
from mathlib.ir.ops import Results

__all__ = ["HARMED_BY_FUSION"]


def _portable(function: str, fmt: Format) -> Recipe:
    """Our own portable recipe, which has nothing to fuse and is more accurate than ocml's."""

    def run(ops: Ops, *args: Value) -> Results:
        has_integer = args[-1].dtype == I32
        listed = (each for each in variants()[function, fmt] if (I32 in each.arg_types) == has_integer)
        in_float64 = (each for each in listed if each.name.startswith("ieee64"))
        return min(in_float64, key=lambda each: each.bounds[0].max_ulp or 0).recipe(ops, *args)

    return run


_FUNCTIONS = {"pown": "pow", "ncdf": "normcdf", "i0": "cyl_bessel_i0", "i1": "cyl_bessel_i1"}
"""Where ocml's name is not the catalog's."""

HARMED_BY_FUSION: dict[str, Harm] = {
    # Wrong in every digit from |x| = 2^30.
    **{
        f"__ocml_{name}_f64": Harm(16, partial(cure, name), cure_is_cheap=True)
        for cure, names in ((reductions.trigonometric, "sin cos tan"), (reductions.bessel, "j0 j1 y0 y1"))
        for name in names.split()
    },
    # Off by tens of ULPs or more.
    "__ocml_exp_f32": Harm(16, reductions.exp, cure_is_cheap=True),
    **{
        f"__ocml_{name}_f32": Harm(32, _portable(_FUNCTIONS.get(name, name), F32))
        for name in ("sinh", "asinh", "acosh", "atanh", "exp10", "pow", "pown", "ncdf", "tgamma")
    },
    **{  # only through LLVM's expansion of exp
        f"__ocml_{name}_f32": Harm(32, _portable(_FUNCTIONS.get(name, name), F32), fixed_in_triton=(3, 9))
        for name in ("erfc", "erfcx", "i0", "i1")
    },
    "__ocml_tanh_f64": Harm(32, _portable("tanh", F64)),
    "__ocml_sinh_f64": Harm(32, in_pairs.sinh),
    "__ocml_asinh_f64": Harm(32, in_pairs.asinh),
    "__ocml_acosh_f64": Harm(32, in_pairs.acosh),
    "__ocml_atanh_f64": Harm(32, in_pairs.atanh),
    # These keep about 42 bits.
    "__ocml_pow_f64": Harm(64, _portable("pow", F64)),
    "__ocml_pown_f64": Harm(64, _portable("pow", F64)),
    "__ocml_ncdf_f64": Harm(64, in_pairs.normcdf),
    "__ocml_tgamma_f64": Harm(64, in_pairs.tgamma),
}
