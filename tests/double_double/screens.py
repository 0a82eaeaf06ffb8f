"""Build the double-double references, run them, and hold them to the truth."""

import ctypes
import functools
import math
import re
import subprocess
from dataclasses import dataclass

import mpmath
import numpy as np

from mathlib import catalog
from mathlib.accuracy.oracles import double_double
from mathlib.catalog import Signature
from mathlib.core.floats import c_hex
from mathlib.core.formats import F64
from mathlib.reference.truth import truth

ESTIMATE = "struct Estimate { double hi, lo; int scale; double error; };\n"
RECORD = np.dtype([("hi", "f8"), ("lo", "f8"), ("scale", "i4"), ("error", "f8")], align=True)
SATURATED = 1400
FAR = 1200  # Beyond this exponent, the truth and the estimate may each be a stand-in.
LOOP = """extern "C" void NAME(const double* x, Estimate* out, long long count) {
  for (long long k = 0; k < count; ++k) out[k] = CALL;
}"""
KERNEL = """extern "C" __global__ void NAME(const double* x, Estimate* out, long long count) {
  long long k = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (k < count) out[k] = CALL;
}"""

mp = mpmath.MPContext()
mp.prec = 400


@dataclass(frozen=True)
class Case:
    name: str
    signature: Signature
    output: int

    def __str__(self):
        return f"{self.name}-{'-'.join(map(str, self.signature.args))}-{self.output}"

    @property
    def source(self):
        return double_double.source(self.name, self.signature, self.output)

    def truth(self, row):
        args = tuple(x if dtype == F64 else int(x) for x, dtype in zip(row, self.signature.args, strict=True))
        return truth(self.name, self.signature, args, self.output)


OVERLOADS = [
    Case(function.name, signature, output)
    for function in catalog.FUNCTIONS.values()
    if not function.exact or function.name in ("fmod", "remainder", "remquo")
    for signature in function.signatures
    for output, result in enumerate(signature.results)
    if result == F64
]
CASES = [case for case in OVERLOADS if case.source]


def _program(cases, entry):
    """The cases with each header once, and for each the function `entry`, in which NAME and CALL are replaced."""
    headers, entries = {}, []
    for index, case in enumerate(cases):
        headers |= dict.fromkeys(
            re.findall(r"namespace double_double {.*?}  // namespace double_double", case.source, re.DOTALL)
        )
        screen = case.source.splitlines()[-1]
        call = f"screen{index}(x + {len(case.signature.args)} * k, nullptr)"
        entries += [
            screen.replace("screen", f"screen{index}"),
            entry.replace("NAME", f"run{index}").replace("CALL", call),
        ]
    return "\n".join([ESTIMATE, *headers, *entries])


def kernels(cases):
    return _program(cases, KERNEL)


def host_library(cases, folder, compiler):
    """Compile the cases into one library, and return run(case, rows) -> records."""
    source, binary = folder / "screens.cpp", folder / "screens.so"
    source.write_text(_program(cases, LOOP))
    subprocess.run([*compiler, "-std=c++17", "-D__device__=", "-shared", "-fPIC", source, "-o", binary], check=True)
    library = ctypes.CDLL(str(binary))

    def run(case, rows):
        rows, records = np.ascontiguousarray(rows, np.float64), np.zeros(len(rows), RECORD)
        library[f"run{cases.index(case)}"](rows.ctypes, records.ctypes, ctypes.c_longlong(len(rows)))
        return records

    return run


def fault(record, rounded, value, max_ulp=0.001):
    """What is wrong with one estimate, or None. `value` must be good to 100 bits."""
    hi, lo, scale, error = record
    if not math.isfinite(hi) or hi == 0:
        right = c_hex(hi) == c_hex(rounded) and not value and error == 0
        return None if right else "wrong special value"
    if math.isnan(rounded) or math.copysign(1, hi) != math.copysign(1, rounded):
        return "wrong special value"
    if abs(hi) < F64.min_normal or not abs(lo) <= math.ulp(hi) / 2:
        return "not normalized"
    got = mp.ldexp(mp.mpf(hi) + lo, scale)
    beyond = not value or abs(mp.mag(value)) > FAR
    if beyond or (abs(hi), abs(scale)) == (1, SATURATED):
        right = beyond and abs(rounded) == (math.inf if abs(got) > 1 else 0) and abs(mp.mag(got)) >= FAR
        return None if right else "wrongly out of range"
    value, bound = mp.mpf(value), mp.ldexp(error, scale)
    if not abs(got - value) <= bound + mp.ldexp(abs(value), -100):
        return f"off by {mp.nstr(abs(got / value - 1), 3)} but claims {error / abs(hi):.3g}"
    if bound > mp.ldexp(max_ulp, mp.frexp(value)[1] - F64.precision):
        return f"claims only {error / abs(hi):.3g}"
    return None


@functools.cache
def _truth(case, row_bytes):
    return case.truth(np.frombuffer(row_bytes).tolist())


def faults(case, rows, records, max_ulp=0.001):
    """One line for each wrong estimate."""
    lines = []
    for row, record in zip(rows, records.tolist(), strict=True):
        expected = _truth(case, row.tobytes())
        if problem := fault(record, *expected, max_ulp):
            lines.append(f"{case.name}({', '.join(map(c_hex, row))}): {problem}: {record}, not {expected.rounded}")
    return lines
