"""What Triton's enable_fp_fusion does to ocml on gfx942, found by stepping through the assembly. Needs no GPU.

    python -m tools.check_fusion [FUNCTION...]

Prints the greatest error in steps over a seeded sample: of ocml with fusion off, of ocml with fusion on, and of
mathlib.triton with fusion on. Exits 1 if mathlib.triton loses accuracy beside ocml with fusion off.
"""

from __future__ import annotations

import argparse
import sys
from dataclasses import dataclass

import numpy as np

from mathlib import reference
from mathlib.catalog import STANDARD, Function, Signature, lookup
from mathlib.core.errors import UsageError
from mathlib.core.floats import Array, steps_between
from mathlib.core.formats import F32, F64, DType, Format
from mathlib.dispatch import bind
from tools.amdgpu import assembly
from tools.amdgpu.batch import Batch, Call


@dataclass(frozen=True)
class Finding:
    unfused: int
    fused: int
    fused_worst_input: tuple[float, ...]
    mathlib: int

    @property
    def is_loss(self) -> bool:
        """Fusion moves even a harmless function by a step or so."""
        return self.mathlib > max(2 * self.unfused, self.unfused + 4)


def stepped(call: Call, args: list[Array], *, fused: bool) -> Array:
    batch = Batch((call,))
    return batch.run(assembly.Kernel(batch.compile(enable_fp_fusion=fused)["amdgcn"]), [args])[0][0]


def _sample(dtype: DType, domain: tuple[float, float], count: int, rng: np.random.Generator) -> Array:
    """In equal parts: near 0, near 1, moderate, and from every binade."""
    if not isinstance(dtype, Format):
        return rng.integers(-40, 40, count).astype(dtype.numpy)
    sizes = [2.0 ** rng.uniform(-30, 0, count), 1 + 2.0 ** rng.uniform(-20, 0, count), 2.0 ** rng.uniform(0, 9, count)]
    sizes.append(2.0 ** rng.uniform(dtype.emin, dtype.emax, count))
    values = (np.concatenate(sizes) * rng.choice([-1, 1], 4 * count)).astype(dtype.numpy)
    return rng.choice(values[(values >= domain[0]) & (values <= domain[1])], count)


def examine(function: Function, signature: Signature, count: int) -> Finding:
    rng = np.random.default_rng(0)
    args = [_sample(dtype, function.domain, count, rng) for dtype in signature.args]
    expected = getattr(reference, function.name)(*args)
    expected = expected[0] if function.outputs else expected

    def errors(call: Call, *, fused: bool) -> Array:
        steps = steps_between(stepped(call, args, fused=fused), expected, signature.results[0])
        return np.where(np.isnan(expected), 0, steps)

    binding = bind(function.name, signature.args, "hip", pointer_outputs=False)
    unfused, fused = (errors(Call.running(binding.program), fused=each) for each in (False, True))
    ours = errors(Call.of(function.name, signature), fused=True)
    worst = tuple(arg[fused.argmax()].item() for arg in args)
    return Finding(int(unfused.max()), int(fused.max()), worst, int(ours.max()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help="default: the standard 41, pow, jn and yn")
    try:
        functions = [lookup(name) for name in parser.parse_args().functions] or [
            *STANDARD,
            *map(lookup, ("pow", "jn", "yn")),
        ]
    except UsageError as error:
        parser.error(str(error))
    print(f"{'overload':34}{'off':>9}{'on':>9}{'mathlib':>9}{'':9}worst input with fusion on")
    losses = 0
    for function in functions:
        for signature in function.signatures:
            if signature.dtype in (F32, F64) and isinstance(signature.results[0], Format):
                found = examine(function, signature, 4000)
                losses += found.is_loss
                label = f"{function.name}({', '.join(map(str, signature.args))})"
                figures = "".join(f"{steps:9.3g}" for steps in (found.unfused, found.fused, found.mathlib))
                note = "LOSS" * found.is_loss
                print(f"{label:34}{figures} {note:8}{', '.join(map(repr, found.fused_worst_input))}", flush=True)
    return 1 if losses else 0


if __name__ == "__main__":
    sys.exit(main())
