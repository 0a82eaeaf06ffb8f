"""Replays a program over spans, once as it runs with flush-to-zero and once without."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import partial

from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import BF16, BOOL, F32, Format, Integer
from mathlib.dispatch.simplify import simplified
from mathlib.ir import Block, Operation, Ops, Program, Value, Var, trace
from mathlib.ir.hardware import Hardware, Instruction
from mathlib.ir.ops import as_tuple
from mathlib.proof.enclosure import spans
from mathlib.proof.enclosure.models import EXTREMES, flushed_span, possible_results
from mathlib.proof.enclosure.spans import Span

_FLUSHING = frozenset({"add", "sub", "mul", "div", "fma", "lt", "le", "eq", "ne", "convert"})
"""Flush-to-zero applies to the float32 operands and results of these, but not to conversions of bfloat16."""
_PIECES_LOG2 = 4
_MOST_SPLIT = 2


def enclosure(program: Program, hardware: Hardware, tight: bool = False) -> Program:
    """A program for the least and the greatest result that is possible, with flush-to-zero or without.

    Where nothing can be said it gives -inf and inf, which no bound admits. Spans forget that two uses of one value
    move together, which would make a Newton step look harmful. With `tight`, the first two approximate results that
    reach some operation by two paths are therefore tried one value at a time, at several times the cost.
    """

    def ends(ops: Ops, *args: Value) -> list[Value]:
        return _ends(program, hardware, [Span.point(each) for each in args], tight)

    return simplified(trace(ends, [var.dtype for var in program.params]))


def enclosure_between(program: Program, hardware: Hardware) -> Program:
    """Like `enclosure`, for a whole interval of the one argument, which it takes as two ends."""

    def ends(ops: Ops, low: Value, high: Value) -> list[Value]:
        return _ends(program, hardware, [Span(low, high, ops.const(0, BOOL))], tight=False)

    return simplified(trace(ends, [var.dtype for var in program.params] * 2))


def is_determined(program: Program, hardware: Hardware) -> bool:
    """Whether only flushing can change the program's result."""
    return not _uncertain(program, hardware, takes_span=False).intersection(program.results)


def _ends(program: Program, hardware: Hardware, args: Sequence[Span], tight: bool) -> list[Value]:
    ops, uncertain = args[0].low.ops, _uncertain(program, hardware, args[0].low is not args[0].high)
    runs = [_Replay(ops, program, hardware, uncertain, flush, tight).over(args) for flush in _flush_modes(program)]
    whole = spans.hull([value for run in runs for value in run.ends]).unless(*(run.unknown for run in runs))
    return [ops.select(whole.unknown, -math.inf, whole.low), ops.select(whole.unknown, math.inf, whole.high)]


def _flush_modes(program: Program) -> list[frozenset[str]]:
    """The operations that flush. Compilers differ on abs and neg, which shows only if no other flushes after them."""
    signs = {each.results[0] for each in program.walk() if each.op in ("abs", "neg") and each.results[0].dtype == F32}
    unflushed = {var for each in program.walk() if each.op not in _FLUSHING for var in each.operands}
    unflushed.update(program.results, *(block.results for each in program.walk() for block in each.blocks))
    return [frozenset(), _FLUSHING, *[_FLUSHING | {"abs", "neg"}] * bool(signs & unflushed)]


def _instruction(operation: Operation, hardware: Hardware) -> Instruction | None:
    spelling = str(operation.detail).split()[0] if operation.op in ("ptx", "extern") else None
    return next((each for each in hardware.instructions.values() if each.spelling == spelling), None)


def _uncertain(program: Program, hardware: Hardware, takes_span: bool) -> set[Var]:
    """The variables that may have several values: all that an approximation, or an argument that is a span, reaches."""
    constants = (each for each in program.walk() if each.op == "const")
    nonzero = {each.results[0] for each in constants if int(each.detail or 0) & F32.infinity_bits}
    found = set(program.params if takes_span else ())
    for operation in program.walk():
        if instruction := _instruction(operation, hardware):
            # Of two zeros, a minimum or a maximum may give either.
            may_tie = instruction.computes in EXTREMES and not nonzero.intersection(operation.operands)
            found.update(operation.results if instruction.errors or may_tie else ())
    for _ in range(1 + sum(len(each.results) for each in program.walk() if each.blocks)):  # enough to go round loops
        for operation in program.walk():
            if not operation.blocks:
                if found.intersection(operation.operands):
                    found.update(operation.results)
                continue
            first, second = operation.blocks
            is_loop = operation.op == "while"
            condition = first.results[0] if is_loop else operation.operands[0]
            sources = zip(operation.operands if is_loop else first.results, second.results, strict=True)
            for position, pair in enumerate(sources):
                if found.intersection((condition, *pair)):
                    found.add(operation.results[position])
                    found.update(block.params[position] for block in operation.blocks if is_loop)
    return found


def _forks(program: Program, source: Var) -> bool:
    """Whether two operands of some operation both depend on `source`."""
    reached = {source}
    for operation in program.walk():
        count = sum(var in reached for var in operation.operands)
        if count > 1 and operation.op != "select":
            return True
        reached.update(operation.results if count else ())
    return False


class _Replay:
    def __init__(
        self, ops: Ops, program: Program, hardware: Hardware, uncertain: set[Var], flush: frozenset[str], tight: bool
    ) -> None:
        self._ops, self._program, self._hardware = ops, program, hardware
        self._uncertain, self._flush = uncertain, flush
        self._spans: dict[Var, Span] = {}
        self._already_flushed: set[Var] = set()
        approximate = (op for op in program.operations if (known := _instruction(op, hardware)) and known.errors)
        self._split = [op for op in approximate if tight and _forks(program, op.results[0])][:_MOST_SPLIT]

    def over(self, args: Sequence[Span]) -> Span:
        (result,) = self._block(self._program, args)
        return result

    def _block(self, block: Block, args: Iterable[Span] = ()) -> list[Span]:
        self._spans.update(zip(block.params, args, strict=True))
        for position, operation in enumerate(block.operations):
            operands = [self._spans[var] for var in operation.operands]
            control = {"if": self._if, "while": self._while}.get(operation.op)
            results = control(operation, operands) if control else [self._operation(operation, operands)]
            if operation in self._split:
                rest = Block(operation.results, block.operations[position + 1 :], block.results)
                return [self._piece_by_piece(rest, results[0])]
            self._spans.update(zip(operation.results, results, strict=True))
        return [self._spans[var] for var in block.results]

    def _piece_by_piece(self, rest: Block, whole: Span) -> Span:
        """The hull of what the rest of the program gives for each sixteenth of a span."""
        ops, first, last = self._ops, spans.rank(whole.low), spans.rank(whole.high)
        width = (last - first) >> _PIECES_LOG2

        def piece(start: Value) -> tuple[Value, Span]:
            stop = ops.select(last - start < width, last, start + width)
            low, high = (spans.from_rank(number, F32) for number in (start, stop))
            return stop, self._block(rest, [Span(low, high, whole.unknown)])[0]

        def widen(done: Value, low: Value, high: Value, unknown: Value) -> tuple[Value, ...]:
            stop, found = piece(done + 1)
            joined = spans.hull([low, high, *found.ends]).unless(unknown, found.unknown)
            return stop, joined.low, joined.high, joined.unknown

        done, so_far = piece(first)
        _, *joined = ops.loop(lambda done, *_: done < last, widen, done, so_far.low, so_far.high, so_far.unknown)
        return Span(*joined)

    def _operation(self, operation: Operation, operands: list[Span]) -> Span:
        dtypes = {var.dtype for var in (*operation.operands, *operation.results)}
        flushes = operation.op in self._flush and BF16 not in dtypes
        if flushes:
            operands = [
                flushed_span(span) if var.dtype == F32 and var not in self._already_flushed else span
                for var, span in zip(operation.operands, operands, strict=True)
            ]
            self._already_flushed.update(operation.results)
        if operation.op == "select" and operation.results[0] in self._uncertain:
            return spans.selected(*operands)
        result = self._possible(operation, operands).unless(*(each.unknown for each in operands))
        return flushed_span(result) if flushes and result.low.dtype == F32 else result

    def _possible(self, operation: Operation, operands: list[Span]) -> Span:
        op, dtype = operation.op, operation.results[0].dtype

        def apply(*values: Value) -> tuple[Value, ...]:
            return self._ops.emit(op, values, [dtype], operation.detail)

        if instruction := _instruction(operation, self._hardware):
            result = possible_results(instruction, operands)
            return result if operation.results[0] in self._uncertain else Span.point(result.low)
        if op in ("ptx", "extern") or (op == "div" and dtype == F32):
            raise UnsupportedError(f"no documented error is known for {operation.detail or 'float32 division'}")
        if operation.results[0] not in self._uncertain:
            return Span.point(*apply(*(each.low for each in operands)))
        source = operands[0].low.dtype
        if op in ("lt", "le", "eq", "ne") and source != BOOL:
            return spans.compared(op, *operands)
        if op in ("and", "or", "xor"):
            return spans.bitwise(op, *operands)
        if op == "abs":
            return spans.absolute(*operands)
        if op == "bitcast":
            return spans.reinterpreted(operands[0], dtype)
        if op == "convert" and isinstance(dtype, Integer) and isinstance(source, Format):
            fits = (operands[0].low > dtype.min - 1.0) & (operands[0].high < dtype.max + 1.0)
            return spans.at_corners(lambda x: apply(self._ops.select(fits, x, 0.0)), operands).unless(~fits)
        if isinstance(source, Format) or isinstance(dtype, Format) or source == BOOL:
            result = spans.at_corners(apply, operands)
            return result.unless(spans.changes_sign(operands[1])) if op == "div" else result
        return (
            spans.integer_converted(operands[0], dtype) if op == "convert" else spans.integer_arithmetic(op, *operands)
        )

    def _flat(self, variables: Sequence[Var], given: Sequence[Span]) -> list[Value]:
        """Spans as the values that a branch or a loop can carry."""
        return [
            value
            for var, span in zip(variables, given, strict=True)
            for value in ((span.low, span.high, span.unknown) if var in self._uncertain else (span.low,))
        ]

    def _unflat(self, variables: Sequence[Var], values: Iterable[Value]) -> list[Span]:
        rest = iter(values)
        return [
            Span(next(rest), next(rest), next(rest)) if var in self._uncertain else Span.point(next(rest))
            for var in variables
        ]

    def _if(self, operation: Operation, operands: list[Span]) -> list[Span]:
        if operation.operands[0] in self._uncertain:
            return list(map(partial(spans.selected, operands[0]), *map(self._block, operation.blocks)))

        def side(block: Block) -> list[Value]:
            return self._flat(operation.results, self._block(block))

        results = self._ops.branch(operands[0].low, *(partial(side, block) for block in operation.blocks))
        return self._unflat(operation.results, as_tuple(results))

    def _while(self, operation: Operation, operands: list[Span]) -> list[Span]:
        """It goes round while it surely must. If it then may go round again, its results are unknown."""
        (test, advance), state = operation.blocks, operation.results

        def must_go_on(*values: Value) -> Value:
            (condition,) = self._block(test, self._unflat(state, values))
            return condition.low & ~condition.unknown

        def next_state(*values: Value) -> list[Value]:
            return self._flat(state, self._block(advance, self._unflat(state, values)))

        last = self._unflat(state, self._ops.loop(must_go_on, next_state, *self._flat(state, operands)))
        if test.results[0] not in self._uncertain:
            return last
        (condition,) = self._block(test, last)
        return [span.unless(condition.high, condition.unknown) for span in last]
