"""Time whole gates on the GPU, once compiled: every bfloat16 pair of a SwiGLU, and every float32 against formulas.

The peer is the plain torch loop over the same pairs, which settles no tie and has no exact reference.
Run it twice: the first run compiles the kernels, and the second finds them in the cache.
"""

import time

import torch
import torch.nn.functional as F

import mathlib

FORMULAS = {
    "x*tanh(log1p(exp(x)))": F.mish,
    "0.5*x*(1+erf(x/sqrt(2)))": F.gelu,
    "x/(1+exp(-x))": F.silu,
    "0.5*x*(1+tanh(sqrt(2/pi)*(x+0.044715*x**3)))": lambda x: F.gelu(x, approximate="tanh"),
    "log(1+exp(x))": F.softplus,
    "(exp(x)-1)/x": lambda x: torch.expm1(x) / x,
    "x-tanh(x)": F.tanhshrink,
    "sin(0.1*x)": lambda x: torch.sin(0.1 * x),
}


def swiglu(x, y):
    return F.silu(x) * y


def timed(label, run):
    started = time.perf_counter()
    result = run()
    print(f"{label:62} {time.perf_counter() - started:5.2f} s  {result}", flush=True)


def gate(function, against, **options):
    m = mathlib.measure(function, against=against, via="torch", max_ulp=1, **options)
    verdict = "fails" if m.fails_gate else "passes" if m.passes_gate else "undecided"
    return f"{verdict}: {m.inputs} inputs, {m.unsettled} unsettled, {m.max_ulp:.4g} ULP"


def plain_loop():
    values = torch.arange(-(2**15), 2**15, device="cuda").to(torch.int16).view(torch.bfloat16)
    worst = torch.zeros((), device="cuda", dtype=torch.float64)
    for rows in values.split(512):
        x, y = (side.contiguous() for side in torch.broadcast_tensors(rows[:, None], values))
        exact = swiglu(x.double(), y.double())
        ulp = torch.ldexp(torch.ones_like(exact), exact.frexp().exponent.clamp(min=-125) - 8)
        worst = worst.maximum(((swiglu(x, y).double() - exact).abs() / ulp).nan_to_num(0, 0).max())
    return f"{worst.item():.4g} ULP"


def main():
    print(torch.cuda.get_device_name())
    gate(F.silu, "silu", dtype="bfloat16")  # Loads the libraries.
    timed("SwiGLU against a formula", lambda: gate(swiglu, "x/(1+exp(-x))*y", dtype="bfloat16"))
    timed("SwiGLU against an array reference", lambda: gate(swiglu, mathlib.array_reference(swiglu), dtype="bfloat16"))
    timed("SwiGLU in a plain torch loop", plain_loop)
    for formula, function in FORMULAS.items():
        timed(f"float32 against {formula}", lambda: gate(function, formula, atol=1e-6))  # noqa: B023


if __name__ == "__main__":
    main()
