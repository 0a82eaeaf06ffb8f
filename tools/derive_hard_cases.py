"""Find the inputs that the nearly correctly rounded recipes get wrong: `python -m tools.derive_hard_cases`.

A 16-bit recipe is compared with the reference on all 65,536 inputs. A float32 recipe runs on all 2^32 inputs twice
more, with its float64 result moved up and down by 2^-44, some thirty times its error. Where the two round alike, it
is right; mpmath settles the few thousand other inputs. tools/measure_tiers.sh then checks the cured recipes on every
input, against another reference.

With --gpu, the same is done for the 16-bit recipes that use NVIDIA's approximate instructions, on the GPU at hand.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path

import numpy as np

from mathlib import reference
from mathlib.catalog import STANDARD, Signature, lookup
from mathlib.catalog.backend import Recipe
from mathlib.catalog.tiered import nearly_rounded, single
from mathlib.catalog.tiered.corrections import HardCases, corrected
from mathlib.catalog.tiered.hard_cases import HARD_CASES
from mathlib.core.files import write_atomically
from mathlib.core.floats import Array, same_bits, steps_between, to_float64
from mathlib.core.formats import BF16, F16, F32, U32, Format
from mathlib.cpp import callers, include_dir
from mathlib.cuda import nvrtc, tiered
from mathlib.dispatch import lower
from mathlib.dispatch.cost import cost
from mathlib.hip.emulator import Emulation
from mathlib.ir import Ops, Program, Value
from mathlib.reference.truth import truth

ROOT = Path(__file__).resolve().parents[1]
PORTABLE = ROOT / "mathlib/catalog/tiered/hard_cases.py"
HARDWARE = ROOT / "mathlib/cuda/tiered_hard_cases.py"

MOST_CASES = 24
"""A recipe that needs more comparisons than this needs a longer polynomial."""
_DOUBT = 2.0**-44
_CHUNK = 1 << 16

_KERNEL = """
extern "C" __global__ void every_input(unsigned short* results) {
  unsigned long long in = blockIdx.x * blockDim.x + threadIdx.x, out;
  candidate(&in, &out);
  results[in] = out;
}
"""


def every_input(fmt: Format) -> Array:
    return np.arange(1 << 16, dtype=np.uint16).view(fmt.numpy)


def hard_cases(inputs: Array, got: Array, expected: Array, fmt: Format) -> HardCases | None:
    """None if there are too many, or if a result is wrong by more than a step."""
    wrong = ~same_bits(got, expected)
    inputs, got, expected = inputs[wrong].view(fmt.storage.numpy), got[wrong], expected[wrong]
    if np.any(steps_between(got, expected, fmt) != 1) or np.any(
        np.isnan(to_float64(got)) | np.isnan(to_float64(expected))
    ):
        return None
    is_small = np.abs(to_float64(got)) < np.abs(to_float64(expected))
    groups = [set(map(int, inputs[side])) for side in (is_small, ~is_small)]
    both_signs = any(groups) and all(group == {bits ^ fmt.sign_mask for bits in group} for group in groups)
    too_small, too_large = (tuple(sorted(b for b in g if not (both_signs and b & fmt.sign_mask))) for g in groups)
    return HardCases(too_small, too_large, both_signs) if len(too_small) + len(too_large) <= MOST_CASES else None


def on_cpu(recipe: Recipe, fmt: Format) -> Callable[[Array], Array]:
    run = Emulation(lower(recipe, (fmt,), "hip")).on_host()
    return lambda inputs: run(inputs)[0]


def doubtful_inputs(name: str) -> Array:
    def is_doubtful(ops: Ops, x: Value) -> Value:
        below = single.FORMULAS[name](ops, x, lambda wide: wide * (1 - _DOUBT))
        above = single.FORMULAS[name](ops, x, lambda wide: wide * (1 + _DOUBT))
        return below.bits.ne(above.bits).to(U32)

    run, offsets = on_cpu(is_doubtful, F32), np.arange(_CHUNK, dtype=np.uint32)
    chunks = ((offsets + np.uint32(start)).view(np.float32) for start in range(0, 1 << 32, _CHUNK))
    return np.concatenate([chunk[np.flatnonzero(run(chunk) != 0)] for chunk in chunks])


def portable_cases(name: str, fmt: Format) -> HardCases:
    recipe = nearly_rounded(name, fmt)
    assert recipe is not None
    if fmt == F32:
        inputs, signature = doubtful_inputs(name), Signature((fmt,), (fmt,))
        expected = np.array([truth(name, signature, (x,)).rounded for x in inputs.tolist()], np.float32)
    else:
        inputs = every_input(fmt)
        expected = getattr(reference, name)(inputs)
    got = on_cpu(recipe, fmt)(inputs)
    cases = hard_cases(inputs, got, expected, fmt)
    if cases is None:
        wrong = inputs[~same_bits(got, expected)]
        raise SystemExit(f"{name} in {fmt} is wrong on too many inputs ({wrong.size}), or by too much: {wrong[:8]}")
    return cases


def on_gpu(program: Program, fmt: Format) -> Array:
    import cupy

    if (arch := cupy.cuda.Device().compute_capability) != tiered.MEASURED_ON:
        raise SystemExit(f"the corrections are for sm_{tiered.MEASURED_ON}, but this GPU is sm_{arch}.")
    module, results = cupy.cuda.function.Module(), cupy.empty(1 << 16, np.uint16)
    module.load(nvrtc.build(callers.program_call(program, "cuda") + _KERNEL, arch, [f"-I{include_dir()}"]))
    module.get_function("every_input")((256,), (256,), (results,))
    return np.asarray(results.get()).view(fmt.numpy)


def hardware_cases(name: str, fmt: Format) -> tuple[str, HardCases] | None:
    """The recipe that is cheapest once cured, and its hard cases."""
    inputs = every_input(fmt)
    expected, cures = getattr(reference, name)(inputs), {}
    recipes = tiered.correctable(name, fmt)
    for label, recipe in recipes.items():
        if cases := hard_cases(inputs, on_gpu(lower(recipe, (fmt,), "cuda"), fmt), expected, fmt):
            cures[label] = cases
    return min(cures.items(), key=lambda c: cost(lower(corrected(recipes[c[0]], c[1]), (fmt,), "cuda")), default=None)


def spelled(cases: HardCases) -> str:
    groups = (("too_small", cases.too_small), ("too_large", cases.too_large))
    fields = [f"{field}=({', '.join(map(hex, group))},)" for field, group in groups if group]
    return f"HardCases({', '.join(fields + ['both_signs=True'] * cases.both_signs)})"


def write(path: Path, option: str, value_type: str, entries: Iterable[tuple[str, Format, str]]) -> None:
    rows = "".join(f'    ("{name}", "{fmt}"): {entry},\n' for name, fmt, entry in entries)
    write_atomically(
        path,
        f'"""Generated by tools/derive_hard_cases.py{option}. Do not edit."""\n\n# ruff: noqa: E501\n'
        "from mathlib.catalog.tiered.corrections import HardCases\n\n# fmt: off\n"
        f"HARD_CASES: dict[tuple[str, str], {value_type}] = {{\n{rows}}}\n",
    )


def rewrite_portable(pool: Executor, names: Sequence[str]) -> None:
    keys = [(f.name, fmt) for fmt in (F32, F16, BF16) for f in STANDARD if nearly_rounded(f.name, fmt)]
    redone = {key: pool.submit(portable_cases, *key) for key in keys if key[0] in names or not names}
    found = (redone[name, fmt].result() if (name, fmt) in redone else HARD_CASES[name, fmt.name] for name, fmt in keys)
    write(PORTABLE, "", "HardCases", [(*key, spelled(cases)) for key, cases in zip(keys, found, strict=True)])


def rewrite_hardware(pool: Executor) -> None:
    keys = [(f.name, fmt) for fmt in (F16, BF16) for f in STANDARD if tiered.correctable(f.name, fmt)]
    cures = {key: pool.submit(hardware_cases, *key) for key in keys}
    entries = [(*key, f'("{cure[0]}", {spelled(cure[1])})') for key, job in cures.items() if (cure := job.result())]
    write(HARDWARE, " --gpu", "tuple[str, HardCases]", entries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("functions", nargs="*", help="redo only these; each float32 sweep takes about ten seconds")
    parser.add_argument("--gpu", action="store_true", help="redo all the recipes with approximate instructions instead")
    parser.add_argument("--jobs", type=int, help="processes (default: one for each core)")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs) as pool:
        if options.gpu:
            rewrite_hardware(pool)
        else:
            rewrite_portable(pool, [lookup(name).name for name in options.functions])


if __name__ == "__main__":
    main()
