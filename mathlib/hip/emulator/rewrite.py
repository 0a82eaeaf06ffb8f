"""Rewrite one function of AMDGPU LLVM assembly so that any processor computes what an AMD GPU would.

The input is as LLVM prints it, one instruction a line. What IEEE 754 or two's complement fixes is kept, without the
flags that would let an optimiser change it. Everything else becomes a call to a model, or is refused.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import BF16, BOOL, F16, F32, F64, DType, integer
from mathlib.hip.emulator.models import AmdOperation, model

_FLOATS: dict[str, DType] = {"half": F16, "bfloat": BF16, "float": F32, "double": F64}
_SUFFIXES = {"float": "f32", "double": "f64"}
_KEPT_OPCODES = frozenset(
    "add sub mul and or xor shl lshr ashr icmp trunc zext sext bitcast select phi freeze br switch ret unreachable "  # noqa: SIM905
    "alloca load store getelementptr extractvalue insertvalue extractelement insertelement shufflevector".split()
)
_INTEGER_INTRINSICS = re.compile(
    r"abs|bitreverse|bswap|ctlz|cttz|ctpop|fsh[lr]|[su](min|max|cmp|(add|sub)\.sat|(add|sub|mul)\.with\.overflow)"
)
_IEEE_INSTRUCTIONS = re.compile(r"fadd|fsub|fmul|fdiv|fneg|fcmp\.\w+|fpext|fptrunc|[su]itofp")
_IEEE_INTRINSICS = frozenset(("fma", "sqrt", "floor", "ceil", "trunc", "rint", "fabs", "copysign", "is.fpclass"))
_SAME_AS = {
    "nearbyint": "rint",
    "roundeven": "rint",
    "minimumnum": "minnum",
    "maximumnum": "maxnum",
    "amdgcn.ldexp": "ldexp",
}

_TYPE = r"(?:<\d+ x \w+>|\{[^}]*\}|\w+)"
_FLAG = r"\b(?:fast|afn|arcp|contract|reassoc|nnan|ninf|nsz)\b"
_NOISE = re.compile(
    r"\s*;.*|,? ![\w.]+ !\d+| #\d+|,? addrspace\(\d+\)| (?:range|nofpclass|captures|dereferenceable)\([^)]*\)"
    r"| initializes\(\(.*?\)\)|(?<= )(?:tail|nsw|nuw|nusw|exact|disjoint|nneg|samesign|noundef|nonnull|inreg|fastcc) "
    rf"| {_FLAG}"
)
_HEADER = re.compile(rf"define .*?(?P<result>{_TYPE}|%[\w.]+|\[[^\]]*\]) (?P<rest>@[\w.$]+\(.*\))[^()]*\{{")
_STATEMENT = re.compile(r"\s+(?:(?P<target>%[\w.$-]+) = )?(?P<opcode>[a-z]+) ?(?P<rest>.*)")
_INTRINSIC = re.compile(
    rf"(?P<result>{_TYPE}) @llvm\.(?P<name>[\w.]+?)(?:\.(?:v\d+)?(?:bf16|[fip]\d+))*\((?P<args>.*)\)"
)
_EMPTY_ASSEMBLY = re.compile(r'\w+ asm "", "=v,0"\((.*)\)')
_OPERAND = re.compile(rf"({_TYPE}) (splat \([^)]*\)|<[^>]*>|[^,]+)")
_ONE = re.compile(r"(?:splat \(\w+ )?(?:-?1\.000000e\+00|0xH[3B]C00)\)?")


@dataclass(frozen=True)
class _Step:
    name: str
    result: str
    operands: tuple[tuple[str, str], ...]
    """The type and the value of each."""
    flags: frozenset[str] = frozenset()
    allowed_ulp: float = 0.0

    @property
    def element(self) -> str:
        return _element(self.operands[0][0])


def _element(llvm_type: str) -> str:
    return llvm_type.strip("<>").rpartition(" ")[2]


def _fields(llvm_type: str) -> list[str]:
    return llvm_type.strip("{ }").split(", ")


def _dtype(llvm_type: str) -> DType:
    name = _element(llvm_type)
    return _FLOATS.get(name) or (BOOL if name == "i1" else integer(int(name[1:]), signed=True))


def plain(line: str) -> str:
    """A line without its metadata, attributes, flags and address spaces."""
    return _NOISE.sub("", line)


def with_integer_halves(text: str) -> str:
    text = re.sub(r"\b0x[HR]([0-9A-F]{4})\b", lambda constant: str(int(constant[1], 16)), text)
    return re.sub(r"(?<![%@.\w])(?:half|bfloat)\b(?!:)", "i16", text)


def rewrite(definition: str, allowed_ulps: Mapping[str, float], ftz: bool) -> tuple[str, tuple[AmdOperation, ...]]:
    """The portable function, and the operations whose models it calls. `allowed_ulps` resolves !fpmath."""
    header, *body = definition.splitlines()
    parts = _HEADER.fullmatch(plain(header))
    if parts is None:
        raise UnsupportedError(f"the emulator cannot read `{header}`")
    rewriter = _Rewriter(parts["rest"][1:].partition("(")[0], allowed_ulps, ftz)
    rewriter.lines.append(f"define internal {parts['result']} {parts['rest']} alwaysinline {{")
    for line in body:
        rewriter.take(line)
    return with_integer_halves("\n".join(rewriter.lines)), tuple(rewriter.operations)


class _Rewriter:
    def __init__(self, function: str, allowed_ulps: Mapping[str, float], ftz: bool) -> None:
        self.lines: list[str] = []
        self.operations: dict[AmdOperation, None] = {}
        self._function, self._allowed_ulps, self._ftz = function, allowed_ulps, ftz
        self._temporaries = (f"%model.{number}" for number in itertools.count())
        self._contractible_roots: dict[str, _Step] = {}
        self._products_in_block: dict[str, _Step] = {}

    def _refusal(self, what: str) -> UnsupportedError:
        return UnsupportedError(
            f"{self._function} uses {what}, for which the emulator has no model. "
            "Set MATHLIB_OCML to another ocml.bc, such as the one in Triton's wheel, or run on an AMD GPU."
        )

    def take(self, original: str) -> None:
        line = re.sub(r"@__ocml_fmuladd_(?=f\d+\()", "@llvm.fmuladd.", plain(original))  # as inlining would
        statement = _STATEMENT.fullmatch(line)
        if statement is None or re.match(r"\s+i\d+ ", line):  # a label, a brace or a case of a switch
            self._products_in_block.clear()
            self.lines.append(line)
            return
        target, opcode, rest = statement.groups()
        if opcode == "call" and (barrier := _EMPTY_ASSEMBLY.fullmatch(rest)):
            self.lines.append(f"  {target} = freeze {barrier[1]}")
        elif opcode in _KEPT_OPCODES or (opcode == "call" and re.match(r"[^@\"]*@(?!llvm\.)", rest)):
            self.lines.append(line)
        elif opcode == "addrspacecast":
            self.lines.append(f"  {target} = bitcast {rest}")
        elif step := self._parse(opcode, rest, line):
            fpmath = re.search(r"!fpmath (!\d+)", original)
            allowed_ulp = self._allowed_ulps[fpmath[1]] if fpmath else 0.0
            self._lower(target, replace(step, flags=frozenset(re.findall(_FLAG, original)), allowed_ulp=allowed_ulp))

    def _parse(self, opcode: str, rest: str, line: str) -> _Step | None:
        """The step on this line that may need a model, or None once any other line is dealt with."""
        if opcode == "call":
            return self._parse_intrinsic(rest, line)
        if opcode in ("fpext", "fptrunc", "fptosi", "fptoui", "sitofp", "uitofp"):
            operand, _, result = rest.rpartition(" to ")
            return _Step(opcode, result, tuple(_OPERAND.findall(operand)))
        if opcode == "fcmp":
            predicate, _, rest = rest.partition(" ")
            opcode += f".{predicate}"
        elif opcode not in ("fadd", "fsub", "fmul", "fdiv", "fneg", "sdiv", "udiv", "srem", "urem"):
            raise self._refusal(f"the instruction {opcode}")
        first = next(_OPERAND.finditer(rest))
        second = rest[first.end() + 2 :]
        result = first[1].replace(_element(first[1]), "i1") if opcode.startswith("fcmp") else first[1]
        return _Step(opcode, result, tuple((first[1], value) for value in (first[2], second) if value))

    def _parse_intrinsic(self, rest: str, line: str) -> _Step | None:
        call = _INTRINSIC.fullmatch(rest)
        if call is None:
            raise self._refusal(f"`{line.strip()}`")
        name = call["name"]
        operands = tuple(_OPERAND.findall(call["args"]))
        if _INTEGER_INTRINSICS.fullmatch(name):
            self.lines.append(line.replace("i1 true)", "i1 false)"))  # no poison for 0 or the least integer
        elif name not in ("lifetime.start", "lifetime.end", "assume"):
            if not any(_element(kind) in _FLOATS for kind in (call["result"], *(kind for kind, _ in operands))):
                raise self._refusal(f"llvm.{name}")
            return _Step(_SAME_AS.get(name, name), call["result"], operands)
        return None

    def _lower(self, target: str, step: _Step) -> None:
        """Choose among the back end's sequences, as it does from the flags and !fpmath."""
        name, loose = step.name, bool(step.flags & {"afn", "fast"})
        if name == "fmuladd":
            self._multiply_add(target, step)
            return
        if name in ("fmul", "fma") and step.element == "float":
            self._products_in_block[target] = step
        elif name == "fptrunc" and _element(step.result) == "half":
            if product := self._products_in_block.get(step.operands[0][1]):
                name, step = f"{product.name}.mix", replace(step, operands=product.operands)
        elif name in ("exp", "log", "log10") and loose:
            name += ".afn"
        elif name == "sqrt":
            if step.flags & {"contract", "fast"}:
                self._contractible_roots[target] = step
            if step.element == "half" or (step.element == "float" and loose):
                name = "amdgcn.sqrt"
            elif step.element == "float" and step.allowed_ulp >= 1:
                name = "sqrt.scaled"
        elif name == "fdiv":
            self._divide(target, step, loose)
            return
        self._emit(target, replace(step, name=name))

    def _multiply_add(self, target: str, step: _Step) -> None:
        """An FMA, unless both factors are constants. LLVM rounds that product, though ocml means it to refine pi/2."""
        *factors, addend = step.operands
        if any(value.startswith("%") for _, value in factors):
            self._lower(target, replace(step, name="fma"))
            return
        product = next(self._temporaries)
        self._emit(product, _Step("fmul", step.result, tuple(factors)))
        self._emit(target, _Step("fadd", step.result, ((step.result, product), addend)))

    def _divide(self, target: str, step: _Step, loose: bool) -> None:
        dividend, divisor = step.operands
        is_reciprocal, half = _ONE.fullmatch(dividend[1]), step.element == "half"
        if loose and step.element == "double":
            raise self._refusal("approximate float64 division")
        scaled = step.element == "float" and step.allowed_ulp >= 1 and not loose
        if not (loose or ((half or scaled) and (is_reciprocal or "arcp" in step.flags))):
            self._emit(target, replace(step, name="fdiv.scaled" if scaled else "fdiv"))
            return
        root = self._contractible_roots.get(divisor[1])
        if root and is_reciprocal and step.flags & {"contract", "fast"} and (not scaled or root.allowed_ulp >= 1):
            inverse = _Step("rsq.scaled" if scaled else "amdgcn.rsq", step.result, root.operands)
        else:
            inverse = _Step("rcp.scaled" if scaled else "amdgcn.rcp", step.result, (divisor,))
        factor = next(self._temporaries)
        self._emit(factor, inverse)
        self._emit(target, _Step("fmul", step.result, (dividend, (step.result, factor))))

    def _emit(self, target: str, step: _Step) -> None:
        elements = {_element(kind) for kind, _ in step.operands} | {_element(step.result)}
        portable = not elements & ({"half", "bfloat", "float"} if self._ftz else {"half", "bfloat"})
        if portable and _IEEE_INSTRUCTIONS.fullmatch(step.name):
            values = ", ".join(value for _, value in step.operands)
            cast = f" to {step.result}" if re.match(r"fp|.itofp", step.name) else ""
            self.lines.append(f"  {target} = {step.name.replace('.', ' ')} {step.operands[0][0]} {values}{cast}")
        elif "<" in step.result:
            self._emit_lanes(target, step)
        elif portable and step.name in _IEEE_INTRINSICS:
            self._call(target, step, f"llvm.{step.name}.{_SUFFIXES[step.element]}")
        else:
            self._call(target, step, self._model(step).symbol)

    def _model(self, step: _Step) -> AmdOperation:
        kinds = [kind for kind, _ in step.operands], _fields(step.result)
        if all(re.fullmatch(r"i\d+|half|bfloat|float|double", kind) for side in kinds for kind in side):
            operation = AmdOperation(step.name, *(tuple(map(_dtype, side)) for side in kinds))
            if model(operation, 0, self._ftz):
                self.operations[operation] = None
                return operation
        raise self._refusal(f"llvm.{step.name} on {step.operands[0][0]}")

    def _call(self, target: str, step: _Step, symbol: str) -> None:
        self.lines.append(f"  {target} = call {step.result} @{symbol}({', '.join(map(' '.join, step.operands))})")

    def _emit_lanes(self, target: str, step: _Step) -> None:
        """One scalar step for each lane. The result is a vector or, as with frexp, a record of vectors."""
        scalar = re.sub(r"<\d+ x (\w+)>", r"\1", step.result)
        values = [next(self._temporaries) for _ in range(int(step.result.strip("{ <").split()[0]))]
        for lane, value in enumerate(values):
            self._emit(value, _Step(step.name, scalar, tuple(self._lane(each, lane) for each in step.operands)))
        if step.result.startswith("<"):
            whole = self._vector(step.result, values)
        else:
            whole = "poison"
            for field, kind in enumerate(_fields(step.result)):
                vector = self._vector(kind, [self._value(f"extractvalue {scalar} {each}, {field}") for each in values])
                whole = self._value(f"insertvalue {step.result} {whole}, {kind} {vector}, {field}")
        self.lines.append(f"  {target} = freeze {step.result} {whole}")

    def _value(self, instruction: str) -> str:
        name = next(self._temporaries)
        self.lines.append(f"  {name} = {instruction}")
        return name

    def _vector(self, kind: str, values: Sequence[str]) -> str:
        vector = "poison"
        for lane, value in enumerate(values):
            vector = self._value(f"insertelement {kind} {vector}, {_element(kind)} {value}, i32 {lane}")
        return vector

    def _lane(self, operand: Sequence[str], lane: int) -> tuple[str, str]:
        kind, value = operand
        if not kind.startswith("<"):
            return kind, value
        return _element(kind), self._value(f"extractelement {kind} {value}, i32 {lane}")
