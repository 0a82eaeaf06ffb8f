"""Run a program for NVIDIA on the host, with ocml standing in for libdevice and for each exact PTX instruction."""

from mathlib.catalog import FUNCTIONS
from mathlib.core.formats import F32
from mathlib.cuda.naming import symbol
from mathlib.cuda.unflushed import HARMED_BY_FLUSHING, OPCODES
from mathlib.dispatch.binding import resolver_for
from mathlib.dispatch.replay import replay
from mathlib.hip.emulator import Emulation
from mathlib.ir import Ops, Program
from mathlib.ir.ops import as_tuple

MEANINGS = {
    **{symbol(function, each): name for name, function in FUNCTIONS.items() for each in function.signatures},
    **{opcode: name for name, opcode in OPCODES.items()},
    "rsqrt.approx.f32": "rsqrt_rn",
}


def flushed(x):
    return x.ops.select(abs(x) < F32.min_normal, (x.bits & F32.sign_mask).bitcast(F32), x) if x.dtype == F32 else x


class StandIn(Ops):
    """libdevice flushes, and the approximate reciprocal is `steps` off."""

    def __init__(self, steps):
        super().__init__(resolver_for("hip", pointer_outputs=True))
        self.steps = steps

    def emit(self, op, operands, result_types, detail=None, blocks=()):
        name = str(detail).split()[0]
        if name == "rcp.approx.ftz.f32":
            inverse = self.call("rcp_rn", flushed(*operands))
            is_ordinary = (abs(inverse) > 0.0) & (abs(inverse) < F32.max)
            return (flushed(self.select(is_ordinary, (inverse.bits + self.steps).bitcast(F32), inverse)),)
        if op != "ptx" and not name.startswith("__nv_"):
            return super().emit(op, operands, result_types, detail, blocks)
        args = map(flushed, operands) if name in HARMED_BY_FLUSHING else operands
        results = as_tuple(self.call(MEANINGS[name], *args))
        return tuple(value.to(dtype) for value, dtype in zip(results, result_types, strict=True))


def on_host(program, steps=0):
    ops = StandIn(steps)
    block = ops.block(lambda *args: replay(ops, program, *args), [var.dtype for var in program.params])
    return Emulation(Program(block.params, block.operations, block.results)).on_host()
