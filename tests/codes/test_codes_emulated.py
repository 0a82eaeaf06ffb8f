"""The recipes on emulated AMD GPUs: all 16-bit inputs, and every rounding boundary of float32 and float64."""

import numpy as np
import pytest
from codes.groups import DECODINGS, GROUPS, Group, assert_same, encodings, expected, inputs, is_stochastic

from mathlib.core.codes import ROUNDINGS, Decoding, Encoding
from mathlib.core.formats import BF16, E4M3, E5M2, F32, IEEE, U32, UNSIGNED_ZERO, Format
from mathlib.dispatch.codes import select
from mathlib.hip.emulator import Emulation
from mathlib.ir import trace


def emulated(group, x, random, arch="gfx942", ftz=False):
    """All of the group's programs as one, since each compilation has a cost of its own."""

    def inlined(ops, program, *args):
        values = dict(zip(program.params, args, strict=False))
        for step in program.operations:
            results = ops.emit(step.op, [values[v] for v in step.operands], [step.results[0].dtype], step.detail)
            values[step.results[0]] = results[0]
        return values[program.results[0]].bits.to(group.row.storage)

    programs = [select(c, (group.source, *[U32] * is_stochastic(c)), "hip", arch) for c in group.conversions]
    whole = trace(lambda ops, *args: [inlined(ops, each, *args) for each in programs], (group.source, U32))
    return Emulation(whole, arch=arch, ftz=ftz).on_host()(x, random)


def check(group, **options):
    x, random = inputs(group)
    assert_same(group, x, emulated(group, x, random, **options), expected(group, x, random))


@pytest.mark.parametrize("group", GROUPS, ids=str)
def test_gfx942(group):
    """Flushing can only do harm, so it is on wherever a float32 subnormal can arise."""
    check(group, ftz=group.source in (F32, BF16) or group == DECODINGS)


@pytest.mark.parametrize("group", [encodings(E4M3, F32), encodings(E5M2, F32), DECODINGS], ids=str)
def test_gfx950(group):
    check(group, arch="gfx950")


@pytest.mark.parametrize(
    "fmt", [Format("float8_e3m4", 8, 5, 3, IEEE), Format("float8_e4m3b11fnuz", 8, 4, 11, UNSIGNED_ZERO)], ids=str
)
def test_a_new_format_is_one_row(fmt):
    group = Group("", tuple(Encoding(fmt, mode, False) for mode in ROUNDINGS), F32, fmt.storage)
    check(group)
    check(Group("", (Decoding(fmt),), DECODINGS.source, F32))
    x, random = inputs(group)
    x[np.isnan(x)] = 0
    np.testing.assert_array_equal(emulated(group, x, random)[0], x.astype(fmt.numpy).view(np.uint8))
