"""Fit unlike formulas, and time the results on an NVIDIA GPU: `python benchmarks/fit.py [FORMULA ...]`.

Each formula is fitted in bfloat16 at 1 ULP, and in float32 at rtol=2**-9 and at 4 ULP. With a GPU, the rtol=2**-9
results are then timed compute-bound against the formula as typed with Triton's libdevice, and GELU, SiLU and softplus
also against forms found by hand. Exits 1 if a fit fails or a target is missed.
"""

import argparse
import hashlib
import importlib.util
import math
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import triton
import triton.language as tl
from timing import Launch, setting, time_each

import mathlib
from mathlib.core.formats import F32
from mathlib.formula import Call, Constant, Number, parse
from mathlib.proof.device import nvidia_gpu

FORMULAS = {
    "gelu": "0.5*x*(1 + erf(x/sqrt(2)))",
    "silu": "x/(1 + exp(-x))",
    "softplus": "log1p(exp(x))",
    "mish": "x*tanh(log1p(exp(x)))",
    "gelu_tanh": "0.5*x*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x**3)))",
    "soft_cap": "30*tanh(x/30)",  # odd, saturating
    "tanhshrink": "x - tanh(x)",  # odd, cancelling
    "arctan": "atan(x)",  # odd, saturating slowly
    "log_cosh": "log(cosh(x))",  # even, growing
    "sech": "1/cosh(x)",  # even, decaying
    "cauchy": "log1p(x*x)",  # even, growing slowly
    "exprel": "expm1(x)/x",  # overflowing
    "less_two": "exp(x) - 2",  # with a zero
    "entropy": "-x*log(x)",  # with a zero and half a domain
    "elu": "x if x > 0 else expm1(x)",  # with a kink
    "log_damped": "copysign(log1p(abs(x)), x)",  # with a kink
}
REQUESTS = {
    "fast": {"dtype": "float32", "rtol": 2**-9},
    "bfloat16": {"dtype": "bfloat16", "max_ulp": 1},
    "precise": {"dtype": "float32", "max_ulp": 4},
}
NOISE = 0.02
"""Kernels whose times are this close count as equally fast."""

_PRELUDE = """import triton
import triton.language as tl
from triton.language.extra import libdevice

@triton.jit
def horner(t, degree: tl.constexpr):
    p = tl.fma(t, -0.01, 0.2)
    for k in tl.static_range(degree - 1):
        p = tl.fma(p, t, -0.3 - k / 7)
    return p

@triton.jit
def f(x):
    a, r = tl.abs(x), tl.maximum(x, 0.0, tl.PropagateNan.ALL)
    a_held = tl.minimum(a, 100.0)
    e = tl.exp2(a * -1.442695)
    return {}
"""
BY_HAND = {
    "gelu": "tl.fma(a_held * -1.0, tl.exp2(horner(a_held, 6)), r)",
    "silu": "tl.fma(a_held * -1.0, e * horner(e, 3), r)",
    "softplus": "tl.fma(e, horner(e, 3), r)",
}
"""The best forms known. They are only timed, so any coefficients do."""
_SPELLINGS = {"add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "div": "({} / {})", "neg": "(-{})"}
_SPELLINGS |= {"lt": "({} < {})", "le": "({} <= {})", "eq": "({} == {})", "ne": "({} != {})", "not": "(~{})"}
_SPELLINGS |= {"and": "({} & {})", "or": "({} | {})", "where": "tl.where({}, {}, {})", "abs": "tl.abs({})"}
_SPELLINGS |= {"min": "tl.minimum({}, {})", "max": "tl.maximum({}, {})"}


def as_typed(node) -> str:
    """As a careful author would write it: constants worked out, and small powers multiplied."""
    if not isinstance(node, Call):
        constant = node.value if isinstance(node, Number) else isinstance(node, Constant) and getattr(math, node.name)
        return repr(float(constant)) if isinstance(node, Number | Constant) else "x"
    args = [as_typed(each) for each in node.args]
    if not any("x" in each for each in args):
        text = _SPELLINGS.get(node.name, f"{node.name}({', '.join(['{}'] * len(args))})").replace("tl.", "")
        return repr(float(parse(text.replace("imum", "").format(*args)).value((0.0,))))
    if node.name == "pow" and args[1] in ("2.0", "3.0", "4.0"):
        return f"({' * '.join([args[0]] * int(float(args[1])))})"
    if node.name == "div" and "x" not in args[1]:
        return f"({args[0]} * {1 / float(args[1])!r})"
    return _SPELLINGS.get(node.name, f"libdevice.{node.name}({', '.join(['{}'] * len(args))})").format(*args)


@triton.jit
def _compute(source, result, function: tl.constexpr):
    offsets = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    bits, total = tl.load(source + offsets).to(tl.int32, bitcast=True), tl.zeros([1024], tl.int32)
    for i in tl.range(128, loop_unroll_factor=1):
        total ^= function((bits ^ i).to(tl.float32, bitcast=True)).to(tl.int32, bitcast=True)
    tl.store(result + offsets, total.to(tl.float32, bitcast=True))


@dataclass(frozen=True)
class ComputeBound:
    """Applies the function to 128 neighbours of each element, and stores one value."""

    formula: str
    size: int = 1 << 22

    def launch(self, function) -> Launch:
        return Launch(_compute, F32, {"function": function}, self.size // 1024)

    def arrays(self) -> list:
        import cupy

        values = np.random.default_rng(0).uniform(-4, 4, 1 << 14)
        values = values[np.isfinite(parse(self.formula).estimate(values)[0])]
        return [cupy.asarray(np.resize(values.astype(np.float32), self.size)) for _ in "xy"]


def load(path: Path, name: str):
    specification = importlib.util.spec_from_file_location(path.stem, path)
    specification.loader.exec_module(module := importlib.util.module_from_spec(specification))
    return getattr(module, name)


def written(expression: str, folder: Path):
    path = folder / f"peer_{hashlib.sha256(expression.encode()).hexdigest()[:12]}.py"
    path.write_text(_PRELUDE.format(expression))
    return load(path, "f")


def fit_one(name: str, formula: str, kind: str, folder: Path) -> bool:
    start = time.perf_counter()
    try:
        result = mathlib.fit(formula, name="f", output=folder / f"{name}_{kind}.py", **REQUESTS[kind])
    except mathlib.MathlibError as error:
        print(f"{name:12}{kind:10}FAILED: {error}", flush=True)
        return False
    best = next(each for each in result.variants if each.target != "hip")
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    figures = (
        f"{result.error:10.4g}{best.cost:8.1f}{best.typed_cost or math.nan:8.1f}{time.perf_counter() - start:9.1f}"
    )
    print(f"{name:12}{kind:10}{figures}{memory:6.2f}  {'float64' * best.uses_float64}", flush=True)
    return True


def time_all(formulas: dict[str, str], folder: Path) -> bool:
    cases, labels = [], []
    for name, formula in formulas.items():
        if (path := folder / f"{name}_fast.py").exists():
            peers = {"typed": as_typed(parse(formula).root)} | ({"hand": BY_HAND[name]} if name in BY_HAND else {})
            functions = {"fitted": load(path, "f")} | {kind: written(text, folder) for kind, text in peers.items()}
            cases += [(ComputeBound(formula), function) for function in functions.values()]
            labels += [(name, kind) for kind in functions]
    seconds = {label: timing.seconds for label, timing in zip(labels, time_each(cases), strict=True)}
    print(f"\n{setting()}: compute-bound, rtol=2**-9\n{'':12}{'speed-up over typed':>20}{'time over hand-made':>21}")
    gains, losses = [], []
    for name in dict.fromkeys(name for name, _ in labels):
        gains.append(seconds[name, "typed"] / seconds[name, "fitted"])
        losses += [seconds[name, "fitted"] / seconds[name, "hand"]] if name in BY_HAND else []
        print(f"{name:12}{gains[-1]:20.2f}" + (f"{losses[-1]:21.2f}" if name in BY_HAND else ""))
    verdicts = [
        ("geometric mean speed-up", geometric_mean(gains), "at least 2", geometric_mean(gains) >= 2),
        ("least speed-up", min(gains), "at least 1", min(gains) >= 1 - NOISE),
    ]
    if losses:
        verdicts.append(("greatest time over a hand-made form", max(losses), "at most 1.1", max(losses) <= 1.1))
    for what, value, goal, met in verdicts:
        print(f"{what}: {value:.2f} (target {goal}: {'met' if met else 'MISSED'})")
    return all(met for *_, met in verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formulas", nargs="*", metavar="FORMULA", help="your own, or names of the built-in ones")
    parser.add_argument("--kind", action="append", choices=REQUESTS, help="which fits to make (default: all)")
    parser.add_argument("--jobs", type=int, default=1, help="fits at a time")
    parser.add_argument("--folder", type=Path, help="keep the fitted files here")
    parser.add_argument("--only", choices=("fit", "time"), help="time uses the files in --folder")
    args = parser.parse_args()
    own = {each if each in FORMULAS else f"own_{k}": FORMULAS.get(each, each) for k, each in enumerate(args.formulas)}
    formulas, passed = own or FORMULAS, True
    with tempfile.TemporaryDirectory() as scratch:
        (folder := args.folder or Path(scratch)).mkdir(parents=True, exist_ok=True)
        if args.only != "time":
            print(f"{'':22}{'error':>10}{'cost':>8}{'typed':>8}{'seconds':>9}{'GiB':>6}", flush=True)
            fits = [
                (name, formula, kind, folder) for kind in args.kind or REQUESTS for name, formula in formulas.items()
            ]
            with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
                passed = all(list(pool.map(fit_one, *zip(*fits, strict=True))))
        if args.only != "fit" and "fast" in (args.kind or REQUESTS) and nvidia_gpu():
            passed &= time_all(formulas, folder)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
