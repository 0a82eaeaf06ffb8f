"""All that mathlib knows of CuTe DSL's private interfaces."""

from __future__ import annotations

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar, cast

from mathlib.core.errors import MissingModuleError, UnsupportedError, UsageError
from mathlib.ir.mlir import MlirTranslator, MlirValue

_NEEDED = "mathlib.cute needs CuTe DSL (nvidia-cutlass-dsl) 4.9 or later"
_CURE = 'In a checkout of mathlib, run: pip install ".[cute]"'

try:
    import cutlass
except ImportError as error:
    raise MissingModuleError(f"{_NEEDED} ({error}). {_CURE}") from error

VERSION = getattr(cutlass, "__version__", "an older one")
if not VERSION[0].isdigit() or [int(part) for part in VERSION.split(".")[:2]] < [4, 9]:
    raise MissingModuleError(f"{_NEEDED}, and this is {VERSION}. {_CURE}")

try:
    from cutlass import cute
    from cutlass._mlir import ir
    from cutlass._mlir.dialects import llvm, vector
    from cutlass.base_dsl.compiler import DumpDir
    from cutlass.cute.tensor import _infer_broadcast_shape as broadcast_shape
    from cutlass.cutlass_dsl import CuTeDSL, dsl_user_op
except ImportError as error:
    raise MissingModuleError(f"mathlib.cute cannot work with CuTe DSL {VERSION} ({error}). 4.9 works.") from error

__all__ = ["broadcast_shape", "cute", "cutlass", "dsl_user_op"]

Stub = TypeVar("Stub", bound=Callable[..., Any])


def device_function(stub: Stub) -> Stub:
    """Like CuTe's own operations, the function also takes `loc` and `ip`."""

    def placed(*args: Any, loc: Any = None, ip: Any = None, **keywords: Any) -> Any:
        with loc or contextlib.nullcontext(), ip or contextlib.nullcontext():
            return stub(*args, **keywords)

    return cast(Stub, dsl_user_op(functools.wraps(stub)(placed)))


def architecture() -> str:
    """The one being compiled for, as in "90a"."""
    return str(CuTeDSL._get_dsl().get_arch_enum().name).removeprefix("sm_")


def _enclosing_operations() -> Iterator[Any]:
    operation = ir.InsertionPoint.current.block.owner.operation if ir.Context.current else None
    while operation is not None:
        yield operation
        operation = operation.parent


def translator(name: str) -> MlirTranslator:
    """For a call of this function at the current place, which must be one where it can work."""
    enclosing = list(_enclosing_operations())
    module = next((each for each in enclosing if each.name == "gpu.module"), None)
    if module is None:
        raise UsageError(
            f"mathlib.cute.{name} runs only in a @cute.kernel, or in a function that one calls. "
            f"On the host, use mathlib.reference.{name}."
        )
    if any("cutlass.vectorize" in each.attributes for each in enclosing):
        raise UnsupportedError(
            f"mathlib.cute.{name} cannot be called in a loop with vectorize=True. The vectoriser rejects inline PTX, "
            "and its packed arithmetic may be fused, which would break the bounds. "
            "Remove vectorize=True, or call it on the whole TensorSSA outside the loop."
        )
    return MlirTranslator(ir, functools.partial(_call_libdevice, module))


def _call_libdevice(module: Any, symbol: str, result: Any, args: Sequence[MlirValue]) -> MlirValue:
    """Declared as CuTe's own math declares it, since a kernel may use both."""
    if symbol not in ir.SymbolTable(module):
        kind = ir.Type.parse(f"!llvm.func<{result} ({', '.join(str(arg.type) for arg in args)})>")
        with ir.InsertionPoint.at_block_begin(module.regions[0].blocks[0]):
            llvm.LLVMFuncOp(symbol, ir.TypeAttr.get(kind))
    return llvm.call(result, list(args), [], [], callee=symbol)


def as_scalar(value: Any) -> Any:
    """What `TensorSSA.reduce` and some of `cute.arch` give is a bare MLIR value."""
    is_bare = isinstance(value, ir.Value) and not isinstance(value.type, ir.VectorType)
    return cutlass.as_numeric(value) if is_bare else value


def elements(tensor: Any, translate: MlirTranslator, element_type: Any) -> list[MlirValue]:
    """Those of a `TensorSSA`, in its order, each as a value of the given type, which has the same bits."""
    count = tensor.type.shape[0]
    values = [vector.extract(tensor, [], [index]) for index in range(count)]
    return [as_bits_of(value, translate, element_type) for value in values]


def as_bits_of(value: MlirValue, translate: MlirTranslator, wanted: Any) -> MlirValue:
    """A float4 or float6 is widened to the byte that holds its code."""
    if value.type.width == wanted.width:
        return translate.bitcast(value, wanted)
    code = translate.bitcast(value, ir.IntegerType.get_signless(value.type.width))
    return translate.create("arith.extui", wanted, [code])


def tensor_of(values: Sequence[MlirValue], shape: Any, numeric: Any) -> Any:
    return cute.TensorSSA(
        vector.from_elements(ir.VectorType.get([len(values)], values[0].type), values), shape, numeric
    )


class CuteBinary(NamedTuple):
    cubin: bytes
    ptx: str
    kernel: str
    """Its name."""


def binary(launch: Any, args: Sequence[Any], arch: str) -> CuteBinary:
    """Of the one kernel that a `@cute.jit` function launches. This needs no GPU."""
    with tempfile.TemporaryDirectory() as folder:
        options = cute.GPUArch(f"sm_{arch}"), cute.KeepCUBIN, cute.KeepPTX, DumpDir(folder)
        compiled = cute.compile[options](launch, *args)
        (name,) = compiled.kernel_info
        return CuteBinary(compiled.__cubin__, compiled.__ptx__, name)
