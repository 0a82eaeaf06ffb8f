"""One Triton kernel that makes many calls, compiled for gfx942.

Each lane has a record of 8-byte cells, which holds the arguments and then the results of each call in turn.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import mathlib.triton
from mathlib.catalog import Signature
from mathlib.core.floats import Array
from mathlib.core.formats import DType
from mathlib.ir import Program
from mathlib.triton import internals
from mathlib.triton.dtypes import to_triton
from mathlib.triton.fingerprint import fingerprint
from mathlib.triton.translate import translate

WAVEFRONT = 64
Arrays = Sequence[Sequence[Array]]
"""For each call, an array for each of its arguments or results."""


@dataclass(frozen=True)
class Call:
    label: str
    """Stands for `function` in Triton's cache key."""
    function: Callable[..., Any]
    """A Triton builtin."""
    signature: Signature

    @classmethod
    def of(cls, name: str, signature: Signature) -> Call:
        """The call as a user writes it."""
        return cls(name, getattr(mathlib.triton, name), signature)

    @classmethod
    def running(cls, program: Program) -> Call:
        """A program as it stands, with no guard against fusion."""
        args, results = (tuple(var.dtype for var in side) for side in (program.params, program.results))

        def emit(*tensors: tl.tensor, _semantic: internals.Semantic) -> list[tl.tensor]:
            return translate(program, tensors, _semantic)

        return cls(program.digest, emit, Signature(args, results))


@dataclass(frozen=True, repr=False)
class Batch:
    calls: tuple[Call, ...]

    def __repr__(self) -> str:
        """What Triton's cache knows of this batch."""
        return "; ".join((fingerprint(), *(f"{call.label}{call.signature}" for call in self.calls)))

    @property
    def cells(self) -> list[DType]:
        return [dtype for call in self.calls for dtype in (*call.signature.args, *call.signature.results)]

    def compile(self, **options: Any) -> dict[str, str]:
        """Triton's output at each stage; "llir" and "amdgcn" are the last two in text."""
        source = ASTSource(_kernel, {"records": "*u64", "batch": "constexpr"}, {"batch": self})
        target = GPUTarget("hip", "gfx942", WAVEFRONT)
        return triton.compile(source, target=target, options={"num_warps": 1, **options}).asm

    def run(self, execute: Callable[[Array], None], inputs: Arrays) -> Arrays:
        """`execute` runs the kernel on a matrix with a record in each row. The inputs have one length."""
        records = np.zeros((len(inputs[0][0]), len(self.cells)), np.uint64)
        columns = (records.view(dtype.numpy)[:, k * 8 // dtype.numpy.itemsize] for k, dtype in enumerate(self.cells))
        outputs = []
        for call, args in zip(self.calls, inputs, strict=True):
            for arg in args:
                next(columns)[:] = arg
            outputs.append([next(columns) for _ in call.signature.results])
        execute(records)
        return [[column.copy() for column in results] for results in outputs]


@internals.builtin
def _make_calls(record: tl.tensor, batch: tl.constexpr, _semantic: internals.Semantic = None) -> None:
    positions = itertools.count()

    def next_cell(dtype: DType) -> tl.tensor:
        cell = _semantic.add(record, _semantic.to_tensor(next(positions)), False)
        return _semantic.cast(cell, tl.pointer_type(to_triton(dtype)))

    for call in batch.value.calls:
        args = [tl.load(next_cell(dtype), _semantic=_semantic) for dtype in call.signature.args]
        returned = call.function(*args, _semantic=_semantic)
        results = returned if isinstance(returned, tuple | list) else (returned,)
        for dtype, result in zip(call.signature.results, results, strict=True):
            tl.store(next_cell(dtype), result, _semantic=_semantic)


@triton.JITFunction
def _kernel(records, batch: tl.constexpr):  # type: ignore[no-untyped-def]
    # 64-bit offsets keep Triton from using buffer instructions.
    _make_calls(records + tl.arange(0, 64).to(tl.int64) * (1 << 32), batch)
