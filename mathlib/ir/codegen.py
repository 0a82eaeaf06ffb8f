"""Compile portable LLVM assembly for this processor or for an NVIDIA GPU."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from llvmlite import binding as llvm

from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.files import cached

_PTX_ARCHITECTURES = (50, 60, 70, 75, 80, 90)
"""The driver compiles PTX for any later GPU, so LLVM need not know the newest."""

_library_numbers = itertools.count()


@dataclass(frozen=True)
class Processor:
    triple: str
    name: str
    features: str = ""

    def machine(self, speed: int) -> llvm.TargetMachine:
        _initialise()
        target = llvm.Target.from_triple(self.triple)
        return target.create_target_machine(self.name, self.features, opt=speed, reloc="pic", codemodel="small")


@cache
def _initialise() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()


@cache
def host() -> Processor:
    features = llvm.get_host_cpu_features().flatten()
    return Processor(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def nvidia(sm: str) -> Processor:
    digits = str(sm).removeprefix("sm_").rstrip("af")
    usable = [each for each in _PTX_ARCHITECTURES if digits.isdigit() and each <= int(digits)]
    if not usable:
        raise UsageError(
            f"cannot compile for NVIDIA architecture {sm!r}: give a compute capability from 50, such as 90."
        )
    return Processor("nvptx64-nvidia-cuda", f"sm_{usable[-1]}")


@contextmanager
def parsed(text: str) -> Iterator[llvm.ModuleRef]:
    """A verified module. LLVM's later stages abort the process on one that is not."""
    with llvm.create_context() as context:
        try:
            module = llvm.parse_assembly(text, context)
        except RuntimeError as error:
            raise _rejected(error) from error
        with module:
            try:
                module.verify()
            except RuntimeError as error:
                raise _rejected(error) from error
            yield module


def _rejected(error: RuntimeError) -> UnsupportedError:
    return UnsupportedError(f"LLVM rejects the translated code: {' '.join(str(error).split())[:300]}")


def _optimise(module: llvm.ModuleRef, machine: llvm.TargetMachine, speed: int) -> None:
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    if speed:
        tuning = llvm.create_pipeline_tuning_options(speed_level=speed)
        tuning.loop_unrolling = tuning.loop_interleaving = False
        builder = llvm.create_pass_builder(machine, tuning)
        builder.getModulePassManager().run(module, builder)


def _compile(text: str, processor: Processor, speed: int, emit: Callable[[Any, Any], bytes]) -> bytes:
    def build() -> bytes:
        machine = processor.machine(speed)
        with parsed(text) as module:
            _optimise(module, machine, speed)
            return emit(machine, module)

    return cached(f"{processor} {llvm.llvm_version_info} O{speed}\n{text}", build) if speed else build()


def live_functions(text: str) -> set[str]:
    """The functions that are still called once constants are folded."""
    with parsed(text) as module:
        _optimise(module, host().machine(1), 1)
        return {function.name for function in module.functions}


def assembly(text: str, processor: Processor) -> bytes:
    return _compile(text, processor, 2, lambda machine, module: machine.emit_assembly(module).encode())


@cache
def _jit() -> Any:
    _initialise()
    # The default linker maps code and constants apart, and aborts the process if they land over 2 GiB from each other.
    return llvm.create_lljit_compiler(use_jit_link=True)


class NativeFunction:
    """`void name(...)` compiled for this processor. Every parameter is a pointer or a 64-bit integer."""

    def __init__(self, text: str, name: str, *, optimised: bool) -> None:
        code = _compile(text, host(), 2 if optimised else 0, lambda machine, module: machine.emit_object(module))
        # Without FMA or SSE4.1 instructions, LLVM calls the C library for those exactly specified operations.
        library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process().export_symbol(name)
        self._code = library.link(_jit(), f"library{next(_library_numbers)}")
        self._address = self._code[name]

    def __call__(self, *args: int) -> None:
        ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(args))(self._address)(*args)
