"""Every conversion in every language on the GPU, and all 2^32 float32 inputs against an oracle of the test's own."""

from unittest import mock

import ml_dtypes
import numpy as np
import pytest
from codes import groups
from codes.groups import BLOCK, DECODINGS, GROUPS, assert_same, encodings, expected, inputs, magnitudes
from codes.thorough import by_default
from triton_kernels.kernels import define

from mathlib import include_dir
from mathlib.accuracy.candidates.apply_source import storage_type
from mathlib.catalog import Signature
from mathlib.core.codes import CODED, SCALED
from mathlib.core.formats import BF16, E2M1, E4M3, F32, INT8, U32, WHOLE
from mathlib.cuda import nvrtc
from mathlib.triton import launch
from mathlib.triton.internals import compile_binary

pytestmark = pytest.mark.gpu

# The values come from ml_dtypes, and a search finds x among them. The rows are in the order of `encodings`.
ORACLE = r"""
extern "C" __global__ void oracle(float* xs, unsigned* random, CODE* out, long long n, const double* table) {
  long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  double x = xs[i], size = fabs(x);
  bool negative = signbit(xs[i]);
  int below = 0;
  for (int step = 1 << (BITS - 1); step; step /= 2)
    if (below + step <= LAST && table[below + step] <= size) below += step;
  double fraction = (size - table[below]) / (table[below + 1] - table[below]);
  bool tie_goes_up = below % 2 || PRECISION == 1;
  bool away[5] = {fraction > 0.5 || (fraction == 0.5 && tie_goes_up), false, fraction > 0 && !negative,
                  fraction > 0 && negative, random[i] < fraction * 0x1p32};
  for (int mode = 0; mode < 5; mode++)
    for (int exact = 0; exact < 2; exact++) {
#ifdef LOWEST  // whole numbers: the table goes on beyond both limits
      double whole = copysign(table[below + away[mode]], x);
      out[(2 * mode + exact) * n + i] = isnan(x) ? 0 : int(fmin(fmax(whole, LOWEST), HIGHEST)) & ((1 << WIDTH) - 1);
#else
      int code = below + (away[mode] || isinf(x));
      if (code > LAST && !(exact && HAS_NAN)) code = LAST;
      if (!SIGN && (x < 0 || (x == 0 && exact))) code = NAN_CODE;
      if (negative && (code || NEGATIVE_ZERO)) code |= SIGN;
      out[(2 * mode + exact) * n + i] = unsigned(isnan(x) ? NAN_CODE : code) << PADDING;
#endif
    }
  if (HAS_SCALES) {
    int floor = size ? ilogb(size) - ilogb(table[LAST]) : -999, ceil = floor + (size > ldexp(table[LAST], floor));
    out[10 * n + i] = isfinite(x) ? min(max(floor + 127, 0), 254) : 255;
    out[11 * n + i] = isfinite(x) ? min(max(ceil + 127, 0), 254) : 255;
  }
}
"""


def loaded(binary, name):
    import cupy

    module = cupy.cuda.Module()
    module.load(binary)
    function = module.get_function(name)
    return lambda x, random, out, *more: function(
        (x.size // BLOCK,), (BLOCK,), (x, random, out, np.int64(x.size), *more)
    )


def in_cpp(group):
    options = [f"-I{include_dir()}", "--use_fast_math"]
    return loaded(nvrtc.build(groups.cpp_source([group]), launch.current_target().arch, options), "convert0")


def in_cpp_software(group):
    """sm_75 has none of the instructions, and the driver compiles its PTX for any later GPU."""
    return loaded(nvrtc.build(groups.cpp_source([group]), "75", [f"-I{include_dir()}"], "ptx"), "convert0")


def in_triton(group, note=""):
    kernel = define(groups.triton_source(group, note))["kernel"]
    aligned = [(position,) for position in range(4)]
    binary = compile_binary(kernel, groups.triton_types(group), {}, aligned, launch.current_target(), {"num_warps": 1})
    run = launch.Kernel(binary)
    return lambda x, random, out: run(x.size // BLOCK, x, random, out, np.int64(x.size))


def in_triton_software(group):
    with mock.patch("mathlib.dispatch.codes.converter_for", return_value=None):
        return in_triton(group, "in software")


def in_numba(group):
    from numba import cuda

    from mathlib.numba import launch

    results = tuple(each.result for each in group.conversions)
    run = launch.user(
        cuda.jit(device=True)(groups.numba_function(group)), Signature((group.source, U32), results), ftz=True
    )

    def into_rows(x, random, out):
        same = [result.bits == group.row.bits for result in results]
        rows = [row if fits else row.astype(each.numpy) for row, each, fits in zip(out, results, same, strict=True)]
        run([x, random], rows)
        for index in np.flatnonzero(np.logical_not(same)):
            out[index] = rows[index]

    return into_rows


LANGUAGES = [in_cpp, in_cpp_software, in_triton, in_triton_software, in_numba]


def oracle_source(fmt):
    facts = {
        "CODE": storage_type(fmt),
        "BITS": fmt.bits + 1,
        "LAST": magnitudes(fmt).size - 2,
        "PADDING": fmt.padding,
        "PRECISION": fmt.precision,
    }
    facts |= {"SIGN": fmt.sign_mask, "NAN_CODE": fmt.nan_bits, "HAS_NAN": int(fmt.has_nan)}
    facts |= {"NEGATIVE_ZERO": int(fmt.has_negative_zero), "HAS_SCALES": int(fmt in SCALED)}
    if fmt in WHOLE:
        limits = ml_dtypes.iinfo(fmt.numpy)
        facts |= {"LOWEST": float(limits.min), "HIGHEST": float(limits.max), "WIDTH": limits.bits}
    return "".join(f"#define {name} {value}\n" for name, value in facts.items()) + ORACLE


@pytest.mark.parametrize("fmt", by_default([E4M3, INT8], CODED))
def test_every_float32(fmt):
    import cupy

    group, table, count = encodings(fmt, F32), magnitudes(fmt), 1 << 26
    oracle = loaded(nvrtc.build(oracle_source(fmt), launch.current_target().arch), "oracle")
    kernels = {language.__name__: language(group) for language in LANGUAGES}
    differs = cupy.ElementwiseKernel("uint64 a, uint64 b", "raw int32 flag", "if (a != b) flag[0] = 1", "differs")

    table, x = cupy.asarray(table), cupy.arange(count, dtype=np.uint32)
    got, wanted = cupy.empty((2, len(group.conversions), count), group.row.numpy)
    wrong = cupy.zeros((len(kernels), (1 << 32) // count, 1), np.int32)
    for chunk in range(wrong.shape[1]):
        random = (x ^ (x >> 13)) * np.uint32(0x9E3779B1)
        oracle(x, random, wanted, table)
        for kernel, flags in zip(kernels.values(), wrong, strict=True):
            got.fill(0x55)
            kernel(x, random, got)
            differs(got.view(np.uint64), wanted.view(np.uint64), flags[chunk])
        x += np.uint32(count)
    starts = {
        name: [hex(k * count) for k in np.flatnonzero(row)] for name, row in zip(kernels, wrong.get(), strict=True)
    }
    assert starts == {name: [] for name in kernels}


NOT_FLOAT32 = [group for group in GROUPS if group.source != F32]


@pytest.mark.parametrize("group", by_default([DECODINGS, encodings(E2M1, BF16)], NOT_FLOAT32))
@pytest.mark.parametrize("language", LANGUAGES)
def test_other_types(language, group):
    """Every 16-bit input and code; for float64, every boundary and a sample."""
    import cupy

    x, random = inputs(group, extra=1 << 16)
    out = cupy.zeros((len(group.conversions), x.size), group.row.storage.numpy)
    language(group)(cupy.asarray(x.view(group.source.storage.numpy)), cupy.asarray(random), out)
    assert_same(group, x, out.get(), expected(group, x, random))
