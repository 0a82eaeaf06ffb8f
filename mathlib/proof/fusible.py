"""Shows that a compiler's fusion option cannot change what a program computes."""

import struct

from mathlib.core.formats import F16, F32, F64
from mathlib.ir import Operation, Program, Var


def fusible_sums(program: Program) -> list[Operation]:
    """The sums that a product may reach, which a compiler may then turn into an fma.

    An argument counts as a product, since it may be the caller's. An fma with a factor of 1 counts as a sum, since
    compilers rewrite it so.
    """
    products: set[Var] = set(program.params)
    units: set[Var] = set()
    sums = []
    for operation in program.walk():
        op, result, operands = operation.op, operation.results[0], operation.operands
        if result.dtype not in (F32, F64):
            continue
        passes_on = op in ("neg", "select") or (op == "convert" and operands[0].dtype == F16)
        if op == "const" and _is_unit(operation):
            units.add(result)
        elif op == "mul" or (passes_on and products.intersection(operands)):
            products.add(result)
        elif (op in ("add", "sub") or (op == "fma" and units.intersection(operands[:2]))) and products & set(operands):
            sums.append(operation)
    return sums


def _is_unit(constant: Operation) -> bool:
    size = constant.results[0].dtype.bits // 8
    (value,) = struct.unpack("<f" if size == 4 else "<d", int(constant.detail or 0).to_bytes(size, "little"))
    return bool(abs(value) == 1)
