"""Streaming exact functions on NVIDIA, as a ratio to libdevice's own call in the same run, with Triton's defaults.

These are the functions that leave libdevice so as to keep subnormals. None may be more than 5% slower. A small
constant exponent of `pow` is held to the same. A bfloat16 peer converts to float32 and back.
"""

import sys
from dataclasses import dataclass

import numpy as np
import triton
import triton.language as tl
from timing import Launch, setting, time_each
from triton.language.extra.cuda import libdevice

import mathlib.triton as ml
from mathlib.catalog import FUNCTIONS
from mathlib.core.formats import BF16, F32, Format
from mathlib.cuda.unflushed import OPCODES

ELEMENTS, BLOCK, GOAL = 1 << 26, 1024, 1.05


@triton.jit
def stream(x_ptr, y_ptr, out_ptr, FUNCTION: tl.constexpr, FORM: tl.constexpr, IN: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i).to(IN)
    if FORM == "x":
        result = FUNCTION(x)
    elif FORM == "x, 3":
        result = FUNCTION(x, 3)
    else:
        y = tl.load(y_ptr + i).to(IN)
        if FORM == "x, y":
            result = FUNCTION(x, y)
        elif FORM == "x, n":
            result = FUNCTION(x, y.to(tl.int32))
        else:
            result = FUNCTION(x, y, x)
    tl.store(out_ptr + i, result)


@dataclass(frozen=True)
class Stream:
    name: str
    fmt: Format

    @property
    def form(self) -> str:
        special = {"pow": "x, 3", "ldexp": "x, n"}
        return special.get(self.name) or ", ".join("xyz"[: len(FUNCTIONS[self.name].params)])

    def launch(self, module) -> Launch:
        taken = tl.bfloat16 if module is ml and self.fmt == BF16 else tl.float32
        taken = tl.float64 if self.name.startswith("double") else taken
        constants = {"FUNCTION": getattr(module, self.name), "FORM": self.form, "IN": taken, "BLOCK": BLOCK}
        return Launch(stream, self.fmt, constants, ELEMENTS // BLOCK)

    def arrays(self):
        import cupy

        values = np.random.default_rng(0).standard_normal((2, 1 << 16)) * [[10], [3]]
        values = np.abs(values) if "sqrt" in self.name else values
        x, y = (cupy.asarray(each.astype(self.fmt.numpy).view(self.fmt.storage.numpy)) for each in values)
        return [cupy.tile(x, ELEMENTS >> 16), cupy.tile(y, ELEMENTS >> 16), cupy.empty(ELEMENTS, x.dtype)]


def workloads() -> list[Stream]:
    """Of the directed roundings, those downward stand for all. libdevice's Triton binding calls fabs abs."""
    instructions = [name for name in OPCODES if not name.endswith(("_rz", "_ru")) and name != "fabs"]
    own = ["abs", "fmod", "remainder", "fdim", "nextafter", "ldexp", "ilogb", "logb", "rsqrt_rn", "pow"]
    names = [name for name in instructions + own if hasattr(libdevice, name)]
    # In bfloat16, libdevice's nextafter and directed roundings would be other functions.
    in_bfloat16 = [name for name in names if FUNCTIONS[name].rounding == "rn" and name not in ("nextafter", "fma")]
    in_bfloat16 = [name for name in in_bfloat16 if not name.startswith(("fma_", "double"))]
    return [*(Stream(name, F32) for name in names), *(Stream(name, BF16) for name in in_bfloat16)]


def main() -> int:
    streams = workloads()
    timings = time_each([(each, module) for each in streams for module in (libdevice, ml)], rounds=11)
    print(f"{setting()}\n\n{'':28}{'libdevice, us':>14}{'ours / that':>13}")
    worst = 0.0
    for each, theirs, ours in zip(streams, timings[::2], timings[1::2], strict=True):
        ratio = ours.seconds / theirs.seconds
        worst = max(worst, ratio)
        print(f"{each.name:18}{each.fmt!s:10}{theirs.seconds * 1e6:14.1f}{ratio:13.3f}{'   MISSED' * (ratio > GOAL)}")
    print(f"\nworst {worst:.3f}; the goal is {GOAL}")
    return 0 if worst <= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
