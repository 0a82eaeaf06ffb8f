"""Time accuracy requests in real kernels, on an NVIDIA GPU: `python benchmarks/real_kernels.py`.

Each request is set against the fastest plain code that meets it, with the same kernel and inputs and Triton's default
options. Exits 1 if a request is more than 3% slower, if a soft cap gains less than 1.8x, or if the outputs disagree.
"""

import sys
from typing import Any, NamedTuple

import triton
import triton.language as tl
from kernels import Attention, Glu, Matmul, Rotary
from timing import setting, time_each
from triton.language.extra.cuda import libdevice

import mathlib.triton as ml

SLOWEST, SOFT_CAP_GAIN, DISAGREEMENT = 1.03, 1.8, 2**-7
BF16_IS_ENOUGH = tl.constexpr(2**-9)


@triton.jit
def tl_exp(x):
    return tl.exp(x)


@triton.jit
def exp_rtol(x):
    return ml.exp(x, rtol=BF16_IS_ENOUGH)


@triton.jit
def exp_rtol_range(x):
    return ml.exp(x, rtol=BF16_IS_ENOUGH, range=(None, 0))


@triton.jit
def exp_4096_ulp(x):
    return ml.exp(x, max_ulp=4096)


@triton.jit
def libdevice_exp(x):
    return libdevice.exp(x)


@triton.jit
def exp_tight_rtol(x):
    return ml.exp(x, rtol=2**-21, range=(None, 0))


@triton.jit
def tl_exp2(x):
    return tl.exp2(x)


@triton.jit
def exp2_rtol_range(x):
    return ml.exp2(x, rtol=BF16_IS_ENOUGH, range=(None, 0))


@triton.jit
def libdevice_tanh(x):
    return libdevice.tanh(x)


@triton.jit
def inline_ptx_tanh(x):
    return tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=f,f", [x], tl.float32, True, 1)


@triton.jit
def tanh_rtol(x):
    return ml.tanh(x, rtol=BF16_IS_ENOUGH)


@triton.jit
def tanh_4096_ulp(x):
    return ml.tanh(x, max_ulp=4096)


@triton.jit
def tanh_tight_rtol(x):
    return ml.tanh(x, rtol=2**-21)


@triton.jit
def tl_silu(x):
    return x / (1 + tl.exp(-x))


@triton.jit
def silu_rtol(x):
    return ml.fdiv(x, 1 + ml.exp(-x, rtol=BF16_IS_ENOUGH), rtol=BF16_IS_ENOUGH)


@triton.jit
def silu_rtol_range(x):
    return ml.fdiv(x, 1 + ml.exp(-x, rtol=BF16_IS_ENOUGH), rtol=BF16_IS_ENOUGH, range=(None, (1, None)))


@triton.jit
def div_rn_silu(x):
    """`/` can fall on the wrong side of overflow, which `rtol` allows and `max_ulp` does not."""
    return tl.div_rn(x, 1 + tl.exp(-x))


@triton.jit
def silu_4096_ulp(x):
    return ml.fdiv(x, 1 + ml.exp(-x, max_ulp=4096), max_ulp=4096)


@triton.jit
def libdevice_gelu(x):
    return x * ml.normcdf(x)


@triton.jit
def gelu_rtol(x):
    return x * ml.normcdf(x, rtol=BF16_IS_ENOUGH)


@triton.jit
def gelu_4096_ulp(x):
    return x * ml.normcdf(x, max_ulp=4096)


@triton.jit
def tl_erf_gelu(x):
    return 0.5 * x * (1 + tl.erf(x * 0.7071067811865476))


@triton.jit
def erf_gelu_rtol(x):
    return 0.5 * x * (1 + ml.erf(x * 0.7071067811865476, rtol=2**-12))


@triton.jit
def tl_sin_cos(x):
    return tl.sin(x), tl.cos(x)


@triton.jit
def sin_cos_rtol(x):
    return ml.sin(x, rtol=BF16_IS_ENOUGH), ml.cos(x, rtol=BF16_IS_ENOUGH)


@triton.jit
def sin_cos_atol_range(x):
    return ml.sin(x, atol=2**-10, range=(0, 8192)), ml.cos(x, atol=2**-10, range=(0, 8192))


class Contest(NamedTuple):
    title: str
    workload: Any
    plain: tuple[Any, ...]
    """Each meets every request below. The first is what people usually write."""
    requests: tuple[Any, ...]


SOFT_CAP = Contest(
    "attention, soft cap", Attention("soft cap"), (libdevice_tanh, inline_ptx_tanh), (tanh_rtol, tanh_4096_ulp)
)
CONTESTS = [
    Contest("attention, exp", Attention("exp"), (tl_exp, libdevice_exp), (exp_rtol, exp_rtol_range, exp_4096_ulp)),
    Contest("attention, exp", Attention("exp"), (libdevice_exp,), (exp_tight_rtol,)),
    Contest("attention, exp2", Attention("exp2"), (tl_exp2,), (exp2_rtol_range,)),
    SOFT_CAP,
    Contest("attention, soft cap", Attention("soft cap"), (libdevice_tanh,), (tanh_tight_rtol,)),
    # libdevice's tanh gets on better with a narrower tile.
    Contest("the same, 128 x 32 tile", Attention("soft cap", columns=32), (libdevice_tanh,), (tanh_rtol,)),
    Contest("matmul, tanh", Matmul(), (libdevice_tanh, inline_ptx_tanh), (tanh_rtol,)),
    Contest("matmul, SiLU", Matmul(), (tl_silu,), (silu_rtol, silu_rtol_range)),
    Contest("matmul, SiLU", Matmul(), (div_rn_silu,), (silu_4096_ulp,)),
    Contest("matmul, GELU by normcdf", Matmul(), (libdevice_gelu,), (gelu_rtol, gelu_4096_ulp)),
    Contest("matmul, GELU by erf", Matmul(), (tl_erf_gelu,), (erf_gelu_rtol,)),
    Contest("SwiGLU", Glu(), (tl_silu,), (silu_rtol, silu_rtol_range)),
    Contest("SwiGLU", Glu(), (div_rn_silu,), (silu_4096_ulp,)),
    Contest("GeGLU by normcdf", Glu(), (libdevice_gelu,), (gelu_rtol, gelu_4096_ulp)),
    Contest("rotary, 1 head", Rotary(heads=1), (tl_sin_cos,), (sin_cos_rtol, sin_cos_atol_range)),
    Contest("rotary, 8 heads", Rotary(heads=8), (tl_sin_cos,), (sin_cos_rtol, sin_cos_atol_range)),
]


def main() -> int:
    print(f"{setting()}. Times are in microseconds.\n")
    print(f"{'kernel':25}{'request':20}  time  {'usual code':16}  time   gain  {'fastest plain':16}  gain")
    missed = []
    for contest in CONTESTS:
        functions = (*contest.plain, *contest.requests)
        timings = time_each([(contest.workload, function) for function in functions])
        times = {function.__name__: each.seconds * 1e6 for function, each in zip(functions, timings, strict=True)}
        usual, fastest = contest.plain[0].__name__, min((each.__name__ for each in contest.plain), key=times.get)
        if not all(each.difference < DISAGREEMENT for each in timings):
            missed.append(f"{contest.title}: the outputs disagree")
        for name in (each.__name__ for each in contest.requests):
            gain, least = times[usual] / times[name], times[fastest] / times[name]
            row = f"{contest.title:25}{name:20}{times[name]:6.0f}  {usual:16}{times[usual]:6.0f}{gain:7.2f}"
            print(f"{row}  {fastest:16}{least:6.2f}", flush=True)
            if least < 1 / SLOWEST or (contest is SOFT_CAP and gain < SOFT_CAP_GAIN):
                missed.append(f"{contest.title}: {name}")
    print("\n" + ("\n".join(f"MISSED: {each}" for each in missed) or "Every target is met."))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
