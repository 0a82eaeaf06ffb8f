"""All that mathlib knows of numba-cuda-mlir's lowering interfaces."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numba_cuda_mlir

from mathlib.core.errors import MissingModuleError
from mathlib.ir.mlir import MlirTranslator, MlirValue
from mathlib.language.calls import target_for
from mathlib.numba.frontend import Frontend, Meaning
from mathlib.numba.lowering import substitute_for

_VERSION = numba_cuda_mlir.__version__
if [int(part) for part in _VERSION.split(".")[:2]] < [0, 6]:
    raise MissingModuleError(f"mathlib.numba needs numba-cuda-mlir 0.6 or later, and this is {_VERSION}.")

try:
    from numba_cuda_mlir import cuda, extending, models  # noqa: F401  (`cuda` must load before the others)
    from numba_cuda_mlir._mlir import ir
    from numba_cuda_mlir._mlir.dialects import func
    from numba_cuda_mlir.descriptor import mlir_target
    from numba_cuda_mlir.lowering_utilities import get_or_insert_function
except ImportError as error:
    raise MissingModuleError(
        f"mathlib.numba cannot work with numba-cuda-mlir {_VERSION} ({error}). 0.6 works."
    ) from error

_FRONTEND = Frontend(
    "numba_cuda_mlir.numba_cuda",
    extending.typing_registry,
    lambda kind: extending.register_model(kind)(models.OpaqueModel),
    pointer_outputs=False,
)

_SAME_NAME = (
    "acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf exp exp2 expm1 floor fma log log10 log1p"
)
_OPERATIONS = {name: f"math.{name}" for name in f"{_SAME_NAME} log2 rsqrt sin sinh sqrt tan tanh".split()}
_OPERATIONS |= {"fabs": "math.absf", "pow": "math.powf", "powi": "math.fpowi", "rint": "math.roundeven"}
_OPERATIONS |= {"fmax": "arith.maxnumf", "fmin": "arith.minnumf"}
_AS_OPERATIONS = {f"__nv_{name}{suffix}": op for name, op in _OPERATIONS.items() for suffix in ("", "f")}
_AS_OPERATIONS["__nv_abs"] = "math.absi"
"""The operations that the compiler turns into calls of these symbols."""
_AS_TESTS = {f"__nv_{name}{suffix}": f"math.{name}" for name in ("isnan", "isinf") for suffix in "fd"}
_AS_TESTS |= dict.fromkeys(("__nv_finitef", "__nv_isfinited"), "math.isfinite")


def register(stub: Callable[..., Any], meaning: Meaning) -> None:
    def lower(builder: Any, target: Any, args: Sequence[Any], kws: Sequence[tuple[str, Any]]) -> None:
        passed = _FRONTEND.folded(stub, args, dict(kws))
        types = [
            each if isinstance(each, _FRONTEND.types.Type) else builder.get_numba_type(each.name) for each in passed
        ]
        call, arch = _FRONTEND.typed(stub, meaning, types), _architecture(builder.targetoptions)
        with _FRONTEND.typing_errors():
            program = call.program(arch, target_for(arch))
        translator = MlirTranslator(ir, partial(_call_libdevice, builder), substitute_for(arch))
        operands = [
            builder.mlir_convert(builder.load_var(passed[position]), translator.type_of(var.dtype))
            for position, var in zip(call.operands, program.params, strict=True)
        ]
        results = translator.emit(program, operands)
        builder.store_var(target, results[0] if len(results) == 1 else tuple(results))

    _FRONTEND.declare(stub, meaning, check=lambda _: None)  # The architecture is known only to the lowering.
    extending.lower_builtin(stub, _FRONTEND.types.VarArg(_FRONTEND.types.Any))(lower)
    if mlir_target._typingctx_initialized:  # It reads the registries once, for its first kernel.
        mlir_target.refresh_registries()


def _architecture(options: dict[str, Any]) -> str:
    """A device function is compiled once, and then copied into kernels for any target."""
    arch = options["chip"].removeprefix("sm_")
    return arch.rstrip("af") if options.get("device") else arch


def _call_libdevice(builder: Any, symbol: str, result: Any, args: Sequence[MlirValue]) -> MlirValue:
    """A symbol may be declared in only one way, so this goes the way that Numba's `math` does."""
    if symbol in _AS_OPERATIONS and symbol not in ir.SymbolTable(builder.mlir_gpu_module.operation):
        return ir.Operation.create(_AS_OPERATIONS[symbol], [result], list(args)).result
    if symbol in _AS_TESTS and symbol not in ir.SymbolTable(builder.mlir_gpu_module.operation):
        holds = ir.Operation.create(_AS_TESTS[symbol], [ir.IntegerType.get_signless(1)], list(args)).result
        return ir.Operation.create("arith.extui", [result], [holds]).result
    get_or_insert_function(symbol, ir.FunctionType.get([arg.type for arg in args], [result]), builder.mlir_gpu_module)
    return func.call([result], symbol, list(args))
