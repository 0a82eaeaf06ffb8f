"""Time accuracy requests in real kernels, on an NVIDIA GPU: `python benchmarks/real_kernels.py [WORD...]`.

Each request is set against the fastest plain code that meets it, with the same kernel and inputs and Triton's default
options. Exits 1 if a request is more than 3% slower, if `softcap` gains less than 1.8x, if an epilogue with `stored_as`
takes over 1.1x the bare matmul, or if the outputs disagree. Words pick kernels by title, as in `softcap`.
"""

import math
import sys
from typing import Any, NamedTuple

import triton
import triton.language as tl
from kernels import Attention, Glu, Matmul, Rotary
from timing import setting, time_each
from triton.language.extra.cuda import libdevice

import mathlib.triton as ml

SLOWEST, DISAGREEMENT = 1.03, 2**-7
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


@triton.jit
def libdevice_cap(dots, scale: tl.constexpr):
    return libdevice.tanh(dots * (scale / 50)), 50.0


@triton.jit
def inline_ptx_cap(dots, scale: tl.constexpr):
    return inline_ptx_tanh(dots * (scale / 50)), 50.0


@triton.jit
def softcap_atol(dots, scale: tl.constexpr):
    return ml.softcap(dots * scale, 50.0, atol=2**-9), 1.0


@triton.jit
def softcap_unscaled(dots, scale: tl.constexpr):
    """The same bound on the score, with one product fewer."""
    return ml.softcap(dots, 50.0 / scale, atol=2**-9 / scale), scale


@triton.jit
def bare(x):
    return x


@triton.jit
def usual_gelu_tanh(x):
    return 0.5 * x * (1 + libdevice.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))


@triton.jit
def gelu_stored(x):
    return ml.gelu(x, stored_as=tl.bfloat16)


@triton.jit
def gelu_tanh_stored(x):
    return ml.gelu_tanh(x, stored_as=tl.bfloat16)


@triton.jit
def silu_stored(x):
    return ml.silu(x, stored_as=tl.bfloat16)


class Contest(NamedTuple):
    title: str
    workload: Any
    plain: tuple[Any, ...]
    """Each meets every request below. The first is what people usually write."""
    requests: tuple[Any, ...]
    least_gain: float = 0.0
    """Over the usual code."""
    floor: Any = None
    """Code that shows how quick the kernel could be. It need not meet the requests."""
    most_over_floor: float = math.inf


_CAPS = (libdevice_cap,), (softcap_atol, softcap_unscaled)
CONTESTS = [
    Contest("attention, softcap", Attention("score"), *_CAPS, least_gain=1.8, floor=inline_ptx_cap),
    Contest("softcap, 128 x 32 tile", Attention("score", columns=32), *_CAPS, floor=inline_ptx_cap),
    *(
        Contest("matmul, stored_as", Matmul(), (usual,), (ours,), floor=bare, most_over_floor=1.1)
        for usual, ours in ((tl_erf_gelu, gelu_stored), (usual_gelu_tanh, gelu_tanh_stored), (tl_silu, silu_stored))
    ),
    Contest("attention, exp", Attention("exp"), (tl_exp, libdevice_exp), (exp_rtol, exp_rtol_range, exp_4096_ulp)),
    Contest("attention, exp", Attention("exp"), (libdevice_exp,), (exp_tight_rtol,)),
    Contest("attention, exp2", Attention("exp2"), (tl_exp2,), (exp2_rtol_range,)),
    Contest("attention, tanh", Attention("soft cap"), (libdevice_tanh, inline_ptx_tanh), (tanh_rtol, tanh_4096_ulp)),
    Contest("attention, tanh", Attention("soft cap"), (libdevice_tanh,), (tanh_tight_rtol,)),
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


def main(words: list[str]) -> int:
    contests = [each for each in CONTESTS if not words or any(word.lower() in each.title.lower() for word in words)]
    if not contests:
        sys.exit(f"no kernel has such a title. There are: {'; '.join(dict.fromkeys(each.title for each in CONTESTS))}.")
    print(f"{setting()}. Times are in microseconds.\n")
    print(f"{'kernel':25}{'request':20}  time  {'usual code':16}  time   gain  {'fastest plain':16}  gain")
    missed = []
    for contest in contests:
        compared = (*contest.plain, *contest.requests)
        functions = (*compared, contest.floor) if contest.floor else compared
        timings = time_each([(contest.workload, function) for function in functions])
        times = {function.__name__: each.seconds * 1e6 for function, each in zip(functions, timings, strict=True)}
        usual, fastest = contest.plain[0].__name__, min((each.__name__ for each in contest.plain), key=times.get)
        if not all(each.difference < DISAGREEMENT for each in timings[: len(compared)]):
            missed.append(f"{contest.title}: the outputs disagree")
        for name in (each.__name__ for each in contest.requests):
            gain, least = times[usual] / times[name], times[fastest] / times[name]
            over = times[name] / times[contest.floor.__name__] if contest.floor else 0.0
            row = f"{contest.title:25}{name:20}{times[name]:6.0f}  {usual:16}{times[usual]:6.0f}{gain:7.2f}"
            beside = f"  {over:.3f} times {contest.floor.__name__}" if contest.floor else ""
            print(f"{row}  {fastest:16}{least:6.2f}{beside}", flush=True)
            if least < 1 / SLOWEST or gain < contest.least_gain or over > contest.most_over_floor:
                missed.append(f"{contest.title}: {name}")
    print("\n" + ("\n".join(f"MISSED: {each}" for each in missed) or "Every target is met."))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
