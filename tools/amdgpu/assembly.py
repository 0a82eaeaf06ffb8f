"""Step through the gfx942 assembly of a `Batch`.

Unlike LLVM IR, the assembly shows what the back end did: which products it fused into sums, and which
instructions flush subnormals if the kernel's header says so. Approximate instructions are the emulator's models.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from mathlib.core.floats import Array
from mathlib.core.formats import BOOL, F16, F32, U32, U64, DType, Integer
from tools.amdgpu.arithmetic import MULTIPLY_ADD_64, Semantics, dtype_of, flushing, semantics
from tools.amdgpu.registers import Registers, words_of

_DATA_BYTES = {"quad": 8, "long": 4, "short": 2, "byte": 1}
_ACCESS_TYPES = {"ubyte": "u1", "sbyte": "i1", "byte": "u1", "ushort": "u2", "sshort": "i2", "short": "u2"}
_DENORMAL_FIELD = "hwreg(HW_REG_MODE, 4, 2)"
"""The two bits for float32 subnormals. Compilers set both, to keep them, or neither."""
_FLOAT64_TO_NEAREST = "hwreg(HW_REG_MODE, 2, 2), 0"
_KERNEL_ARGUMENT_WORDS = 8
_MODIFIER = re.compile(r" (\w+):(\[[^\]]*\]|\S+)")


@dataclass(frozen=True)
class _Instruction:
    opcode: str
    operands: tuple[str, ...]
    modifiers: dict[str, str]

    def flag(self, modifier: str, position: int, default: bool = False) -> bool:
        return self.modifiers[modifier][1 + 2 * position] == "1" if modifier in self.modifiers else default

    def selection(self, position: int) -> str:
        return self.modifiers.get(f"src{position}_sel", "WORD_1" if self.flag("op_sel", position) else "DWORD")


@cache
def _parse(line: str) -> _Instruction:
    opcode, _, rest = line.partition(" ")
    rest = rest.replace(" clamp", " clamp:1")
    operands = tuple(_MODIFIER.sub("", rest).split(", "))
    return _Instruction(re.sub(r"_(e32|e64|sdwa)$", "", opcode), operands, dict(_MODIFIER.findall(rest)))


def _clamped(value: Array, dtype: DType) -> Array:
    if isinstance(dtype, Integer):
        return np.clip(value, dtype.min, dtype.max)
    return np.where(value > 0, np.minimum(value, 1), 0).astype(value.dtype)


class Kernel:
    """Call it with a matrix that has a lane's record in each row."""

    def __init__(self, assembly: str) -> None:
        code, _, rest = assembly.partition(".amdhsa_kernel")
        self.flushes = re.findall(r"amdhsa_float_denorm_mode_32 (\d)", rest)[0] == "0"
        self.data = bytearray()
        addresses = {}
        for name, body in re.findall(r"^(__ocmltbl\w+):\n(.*?)\.size", rest, re.M | re.S):
            addresses[name] = len(self.data)
            for kind, number in re.findall(r"\.(\w+)\s+(\w+)", body):
                self.data += (
                    int(number, 0).to_bytes(_DATA_BYTES[kind], "little") if kind != "zero" else bytes(int(number))
                )
        # s_getpc gives 0 here, so an address relative to the instruction after it is absolute.
        code = re.sub(
            r"(\w+)@rel32@lo([+-]\d+)?", lambda found: str(addresses[found[1]] + int(found[2] or 0) - 4), code
        )
        self.labels: dict[str, int] = {}
        self.instructions: list[_Instruction] = []
        for line in re.sub(r"\w+@rel32@hi\S*", "0", code).splitlines():
            if label := re.match(r"(\.LBB\w+):", line):
                self.labels[label[1]] = len(self.instructions)
            elif re.match(r"\t[a-z]", line):
                self.instructions.append(_parse(" ".join(line.partition(";")[0].split())))

    def __call__(self, records: Array) -> None:
        with np.errstate(all="ignore"):
            _Wavefront(self, records).run()


class _Wavefront:
    """Each lane is lane 0 of its own launch, whose first argument points to its record."""

    def __init__(self, kernel: Kernel, records: Array) -> None:
        self._kernel, self._records = kernel, records
        lanes = np.arange(len(records), dtype=np.uint64)
        arguments = np.zeros((len(records), _KERNEL_ARGUMENT_WORDS), np.uint64)
        self._first_record = len(kernel.data) + arguments.nbytes
        arguments[:, 0] = self._first_record + lanes * records[0].nbytes
        self._memory = np.frombuffer(kernel.data + arguments.tobytes() + records.tobytes(), np.uint8)
        self._registers = Registers(len(records))
        self._registers.write("s[0:1]", len(kernel.data) + lanes * arguments[0].nbytes, U64)
        self._spills: dict[tuple[str, str], Array] = {}
        self._scc = False
        self._flushes = kernel.flushes

    def run(self) -> None:
        position = 0
        while (step := self._kernel.instructions[position]).opcode != "s_endpgm":
            position += 1
            if step.opcode.startswith(("s_branch", "s_cbranch")):
                position = self._kernel.labels[step.operands[0]] if self._is_taken(step.opcode) else position
            elif step.opcode.startswith(("global_", "s_load")):
                self._access(step)
            elif step.opcode.startswith("s_"):
                self._scalar(step.opcode[2:], step.operands)
            else:
                self._vector(step.opcode[2:], step)
        self._records[:] = self._memory[self._first_record :].view(np.uint64).reshape(self._records.shape)

    def _is_taken(self, opcode: str) -> bool:
        condition = opcode.rpartition("_")[2]
        if condition in ("branch", "scc0", "scc1"):
            return condition == "branch" or self._scc == (condition == "scc1")
        register = condition.removesuffix("z").removesuffix("n")
        return bool(self._registers.read_mask(register).any()) == condition.endswith("nz")

    def _access(self, step: _Instruction) -> None:
        registers, (unit, direction, size) = self._registers, step.opcode.split("_", 2)
        data, address, base = step.operands if direction == "load" else (step.operands[k] for k in (1, 0, 2))
        places = registers.read(address, U64 if len(words_of(address)) == 2 else U32).astype(np.uint64)
        places += int(step.modifiers.get("offset", 0)) % 2**64
        if base != "off":
            places += registers.read(base, U64)
        kind = np.dtype(_ACCESS_TYPES.get(size.removesuffix("_d16_hi"), "u4"))
        lanes = registers.active | (unit == "s")
        for position, word in enumerate(words_of(data)):
            index = np.where(lanes, places + 4 * position, 0)[:, None] + np.arange(kind.itemsize, dtype=np.uint64)
            if direction == "load":
                registers.write_word(word, self._memory[index].view(kind)[:, 0].astype(np.uint32))
            else:
                value = registers.read(word, U32, "WORD_1" if size.endswith("_hi") else "DWORD").astype(kind)
                self._memory[index[lanes]] = value[lanes, None].view(np.uint8)

    def _scalar(self, name: str, operands: Sequence[str]) -> None:
        registers, (target, *sources) = self._registers, operands
        if name in ("nop", "waitcnt") or ", ".join(operands) == _FLOAT64_TO_NEAREST:
            return
        if name == "setreg_imm32_b32" and ", ".join(operands[:-1]) == _DENORMAL_FIELD:
            self._flushes = operands[-1] == "0"
        elif name == "getpc_b64":
            registers.write(target, registers.read("0", U64), U64)
        elif name in ("add_u32", "addc_u32"):
            total = sum(registers.read(each, U32).astype(np.uint64) for each in sources) + (
                name == "addc_u32" and self._scc
            )
            registers.write(target, np.asarray(total), U32)
            self._scc = bool(np.any(total >> 32))
        elif name.startswith("cselect"):
            dtype = dtype_of(name[-3:])
            registers.write(target, registers.read(sources[not self._scc], dtype), dtype)
        elif "_saveexec" in name:
            before = registers.read("exec", U64)
            self._scalar(name.replace("_saveexec", ""), ("exec", sources[0], "exec"))
            registers.write(target, before, U64)
        else:
            meaning = semantics(name.replace("cmpk", "cmp"))
            given = operands if meaning.result == BOOL else sources
            result = meaning.compute(*map(registers.read, given, meaning.sources))
            if meaning.result != BOOL:
                registers.write(target, result, meaning.result)
            if not name.startswith(("mov", "brev", "mul")):
                self._scc = bool(result.any())

    def _semantics(self, name: str) -> Semantics:
        return flushing(semantics(name)) if self._flushes and not name.startswith("cmp_class") else semantics(name)

    def _vector(self, name: str, step: _Instruction) -> None:
        registers, (target, *sources) = self._registers, step.operands
        if name == "writelane_b32":
            self._spills[target, sources[1]] = registers.read(sources[0], U32)
        elif name == "readlane_b32":
            registers.write(target, self._spills[sources[0], sources[1]], U32)
        elif name == "cndmask_b32":
            if_false, if_true = (
                registers.read(sources[k], U32 if "sext" in sources[k] else F32, step.selection(k)).view(np.uint32)
                for k in (0, 1)
            )
            self._write(step, np.where(registers.read_mask(sources[2]), if_true, if_false), U32)
        elif name.endswith("_co_u32"):
            self._with_carry(name, step)
        elif name in MULTIPLY_ADD_64:
            narrow, total = MULTIPLY_ADD_64[name]
            x, y, z = map(registers.read, sources[1:], (narrow, narrow, total))
            registers.write(target, x.astype(total.numpy) * y + z, total)
        elif name.startswith("fma_mix"):
            self._mixed(name, step)
        elif name.startswith("pk_"):
            self._packed(name.removeprefix("pk_"), step)
        elif not name.startswith("div_scale"):
            meaning = self._semantics(re.sub(r"fma(c|ak|mk)", "fma", name))
            sources += [target] * name.startswith("fmac")
            args = [
                registers.read(each, dtype, step.selection(k))
                for k, (each, dtype) in enumerate(zip(sources, meaning.sources, strict=True))
            ]
            if "clamp" in step.modifiers and isinstance(meaning.result, Integer):
                args = [arg.astype(np.int64) for arg in args]
            self._write(step, meaning.compute(*args), meaning.result)

    def _write(self, step: _Instruction, value: Array, dtype: DType) -> None:
        registers, target = self._registers, step.operands[0]
        if step.modifiers.keys() & {"mul", "div"}:
            raise NotImplementedError(f"no semantics for the modifiers of {step}")
        if "clamp" in step.modifiers:
            value = _clamped(value, dtype)
        if dtype == BOOL:
            registers.write_mask(target, value & registers.active)
        elif step.modifiers.get("dst_sel", "DWORD") != "DWORD":
            preserve = step.modifiers["dst_unused"] == "UNUSED_PRESERVE"
            registers.write_part(target, value, dtype, step.modifiers["dst_sel"], preserve=preserve)
        else:
            registers.write(target, value, dtype)

    def _with_carry(self, name: str, step: _Instruction) -> None:
        registers, (_, carry_out, *sources) = self._registers, step.operands
        x, y = (registers.read(sources[k], U32, step.selection(k)).astype(np.int64) for k in (0, 1))
        carry = registers.read_mask(sources[2]) if sources[2:] else 0
        total = x + y + carry if name.startswith("add") else (y - x if "rev" in name else x - y) - carry
        self._write(step, total, U32)
        registers.write_mask(carry_out, (total >> 32 != 0) & registers.active)

    def _mixed(self, name: str, step: _Instruction) -> None:
        """An FMA whose operands and result are each float32 or float16."""
        registers, (target, *sources) = self._registers, step.operands
        args = [
            registers.read(each, F16 if step.flag("op_sel_hi", k) else F32, step.selection(k)).astype(np.float32)
            for k, each in enumerate(sources)
        ]
        result = self._semantics("fma_f32" if name.endswith("f32") else "fma_mix_f16").compute(*args)
        if "clamp" in step.modifiers:
            result = _clamped(result, F32)
        if name.endswith("f32"):
            registers.write(target, result, F32)
        else:
            registers.write_part(target, result, F16, f"WORD_{int('hi' in name)}", preserve=True)

    def _packed(self, name: str, step: _Instruction) -> None:
        """Two operations: on the halves of a register, or on a pair of registers."""
        registers, (target, *sources) = self._registers, step.operands
        dtype = dtype_of(name[-3:])

        def half(k: int, upper: bool, negated: bool) -> Array:
            words = words_of(sources[k])
            if dtype.bits == 16:
                value = registers.read(sources[k], dtype, f"WORD_{int(upper)}")
            else:  # LLVM counts on a constant standing for both halves
                value = registers.read(words[upper] if words else sources[k], dtype)
            return -value if negated else value

        if name == "mov_b32":
            results = [half(k, step.flag("op_sel", k), False) for k in (0, 1)]
        else:
            results = [
                self._semantics(name).compute(
                    *(half(k, step.flag(select, k, upper), step.flag(negate, k)) for k in range(len(sources)))
                )
                for upper, select, negate in ((False, "op_sel", "neg_lo"), (True, "op_sel_hi", "neg_hi"))
            ]
        for position, result in enumerate(results):
            if dtype.bits == 16:
                registers.write_part(target, result, dtype, f"WORD_{position}", preserve=True)
            else:
                registers.write(words_of(target)[position], result, dtype)
