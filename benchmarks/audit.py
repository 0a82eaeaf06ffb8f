"""Time `mathlib audit` and its fixes.

python benchmarks/audit.py reading   # ten times the source, over once; no GPU. Exits 1 above 10.
python benchmarks/audit.py fixes     # fixed kernels over faulty ones, streaming on an NVIDIA GPU. Exits 1 above 1.05.
"""

import runpy
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mathlib.core.formats import BF16, F32, Format

CUBIC = "tl.exp(1.5957691 * (x + 0.044715 * x * x * x))"
FAULTY = {
    "tanh": "(tl.exp(2 * x) - 1) / (tl.exp(2 * x) + 1)",
    "sigmoid": "tl.exp(x) / (1 + tl.exp(x))",
    "silu": "x * tl.exp(x) / (1 + tl.exp(x))",
    "softplus": "tl.log(1 + tl.exp(x))",
    "logsigmoid": "tl.log(tl.sigmoid(x))",
    "asinh": "tl.log(x + tl.sqrt(x * x + 1))",
    "gelu_tanh": f"x * {CUBIC} / (1 + {CUBIC})",
}
KERNEL = """
@triton.jit
def {name}(source, out):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    x = tl.load(source + i).to(tl.float32)
    tl.store(out + i, {body})
"""
ELEMENTS, SLOWEST_FIX = 1 << 26, 1.05


def source(suffix: str = "", scale: str = "") -> str:
    kernels = (KERNEL.format(name=name + suffix, body=scale + body) for name, body in FAULTY.items())
    return "import triton\nimport triton.language as tl\n" + "\n".join(kernels)


def audit(*args: object) -> int:
    return subprocess.run([sys.executable, "-m", "mathlib", "audit", *map(str, args)], capture_output=True).returncode


def reading(folder: Path) -> bool:
    """Each file has constants of its own, so that nothing is judged only once."""
    seconds = []
    for count in (2, 20):
        for k in range(count):
            (folder / f"kernels{k}.py").write_text(source(scale=f"{k + 2}.5 * "))
        start = time.perf_counter()
        assert audit(folder) == 1
        seconds.append(time.perf_counter() - start)
        print(f"{count * len(FAULTY):4} faulty kernels: {seconds[-1]:.1f} s")
    print(f"ten times the source takes {seconds[1] / seconds[0]:.1f} times as long")
    return seconds[1] <= 10 * seconds[0]


@dataclass(frozen=True)
class Streaming:
    name: str
    fmt: Format

    def launch(self, kernel):
        from timing import Launch

        return Launch(kernel, self.fmt, {}, ELEMENTS // 1024)

    def arrays(self) -> list:
        import cupy

        values = (2 * np.random.default_rng(0).standard_normal(1 << 16)).astype(self.fmt.numpy)
        x = cupy.tile(cupy.asarray(values.view(self.fmt.storage.numpy)), ELEMENTS >> 16)
        return [x, cupy.empty_like(x)]


def cases(folder: Path) -> list:
    (folder / "faulty.py").write_text(source())
    (folder / "fixed.py").write_text(source("_fixed"))
    assert audit(folder / "fixed.py", "--fix") == 0
    kernels = runpy.run_path(str(folder / "faulty.py")) | runpy.run_path(str(folder / "fixed.py"))
    return [
        (Streaming(name, fmt), kernels[name + suffix])
        for name in FAULTY
        for fmt in (F32, BF16)
        for suffix in ("", "_fixed")
    ]


def fixes(folder: Path) -> bool:
    from timing import setting, time_each

    timed = cases(folder)
    timings = time_each(timed)
    ratios = [fixed.seconds / faulty.seconds for faulty, fixed in zip(timings[::2], timings[1::2], strict=True)]
    print(f"{setting()}\n{'':22}{'faulty, us':>11}{'fixed / faulty':>16}")
    for (workload, _), faulty, ratio in zip(timed[::2], timings[::2], ratios, strict=True):
        print(f"{workload.name:12}{workload.fmt.name:10}{faulty.seconds * 1e6:11.0f}{ratio:16.2f}")
    return max(ratios) <= SLOWEST_FIX


if __name__ == "__main__":
    if sys.argv[1:] not in (["reading"], ["fixes"]):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not {"reading": reading, "fixes": fixes}[sys.argv[1]](Path(temporary)))
