"""Triton's private API: builtins, the IR builder, the interpreter's tensors and compiled binaries."""

from __future__ import annotations

import functools
import importlib
import inspect
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar, cast

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import JITCallable

from mathlib.core.formats import BF16, BOOL, F16, F32, DType, Format, Integer
from mathlib.core.targets import Target
from mathlib.triton.dtypes import to_triton
from mathlib.triton.fingerprint import fingerprint

if TYPE_CHECKING:
    from mathlib.core.floats import Array
    from mathlib.ir import Operation

Semantic: TypeAlias = Any
"""What Triton and Gluon hand to a builtin as `_semantic`. The interpreter hands nothing."""
Handle: TypeAlias = Any
"""A value in Triton's IR. It does not know whether an integer is signed."""
Region: TypeAlias = Callable[..., Sequence[Handle]]
Stub = TypeVar("Stub", bound=Callable[..., Any])


class _Dependency(JITCallable):
    """Stands in a kernel's cache key for a name in this installation of mathlib.

    The name tells apart kernels that have one text and close over different functions. Triton asks such an object
    only for `used_global_vals` and `cache_key`.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self.used_global_vals: dict[Any, Any] = {}

    @property
    def cache_key(self) -> str:
        return f"{self._name}@{fingerprint()}"


def top_level_alias() -> str:
    """A name of the module `triton_mathlib` that changes with the installation.

    torch.compile rebuilds a kernel in a new file. It restores a global only if its `__module__` starts with "triton",
    by writing `from {__module__} import {__name__} as ...`, and it keys its own cache on that text.
    """
    return f"triton_mathlib.build_{fingerprint()}"


class DeviceFunction:
    """A Triton builtin that, unlike Triton's own, takes part in the cache key of the kernels that name it."""

    __name__: str
    __triton_builtin__ = True

    def __init__(self, stub: Callable[..., Any]) -> None:
        functools.update_wrapper(self, stub)
        self._stub = stub
        self.__annotations__ = stub.__annotations__
        self.__triton_aggregate__ = True  # Triton hashes the hash_attrs of an aggregate
        self.hash_attrs = (_Dependency(f"mathlib.triton.{self.__name__}"),)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if any(name.startswith("arg") for name in keywords):  # libdevice calls its parameters arg0, arg1...
            ours = {f"arg{index}": name for index, name in enumerate(inspect.signature(self._stub).parameters)}
            keywords = {ours.get(name, name): value for name, value in keywords.items()}
        return self._stub(*args, **keywords)

    def __getattribute__(self, name: str) -> Any:
        return top_level_alias() if name == "__module__" else super().__getattribute__(name)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (importlib.import_module("mathlib.triton"), self.__name__)

    def __repr__(self) -> str:
        """Triton's cache knows a function inside a constexpr by this text."""
        return self.hash_attrs[0].cache_key


class Package(ModuleType):
    """The type of `mathlib.triton`. Triton's cache key skips a plain module, and torch.compile cannot restore one."""

    hash_attrs = (_Dependency("mathlib.triton"),)

    def __getattribute__(self, name: str) -> Any:
        if name == "__module__":
            # Our __name__ has a dot, so end torch's `from` statement early and leave `import mathlib.triton as ...`.
            return f"{top_level_alias()} import __all__ as _mathlib_names;"
        return name == "__triton_aggregate__" or super().__getattribute__(name)

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)


def device_function(stub: Stub) -> Stub:
    """Make `stub` callable in kernels. Editors still see the stub."""
    return cast(Stub, DeviceFunction(stub))


def builtin(function: Stub) -> Stub:
    """Have Triton call `function` while it compiles, with `_semantic`, rather than compile it."""
    function.__triton_builtin__ = True  # type: ignore[attr-defined]
    return function


def compile_options(semantic: Semantic) -> Any:
    """The options of the kernel being compiled, with `backend_name` and `arch`. (`tl.target_info` asks the driver.)"""
    return semantic.builder.options


def is_interpreter(semantic: Semantic) -> bool:
    return semantic is None or compile_options(semantic).backend_name == "interpreter"


def types_in_scope(generator: Any) -> set[tl.dtype]:
    """The element types of the tensors and pointers that the calling `@triton.jit` function has names for."""
    if generator is not None:
        values = generator.lscope.values()
    else:  # the interpreter runs that function as Python
        frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
        values = next(each for each in frames if each.f_globals.get("__package__") != __package__).f_locals.values()
    dtypes = [value.dtype for value in values if isinstance(value, tl.tensor)]
    return {dtype.element_ty.scalar if dtype.is_ptr() else dtype for dtype in dtypes}


def interpreter_array(tensor: tl.tensor, dtype: DType) -> Array:
    """The elements of a tensor in the interpreter, which keeps bfloat16 as its bits and a scalar as one element."""
    data = tensor.handle.data
    return cast("Array", data.view(dtype.numpy) if data.itemsize == dtype.numpy.itemsize else data.astype(dtype.numpy))


def interpreter_tensor(array: Array, dtype: DType, shape: Sequence[int]) -> tl.tensor:
    from triton.runtime.interpreter import TensorHandle

    element = to_triton(dtype)
    data = array.reshape(shape or (1,)).view(dtype.storage.numpy if element.is_bf16() else dtype.numpy)
    return tl.tensor(TensorHandle(data, element), tl.block_type(element, list(shape)) if shape else element)


class Binary(NamedTuple):
    """A compiled kernel, and what it takes to launch it."""

    code: bytes
    entry: str
    threads: int
    shared_bytes: int
    assembly: str


HIDDEN_POINTERS = 2
"""Triton appends pointers to scratch memory to a kernel's parameters. Elementwise kernels do not use them."""


def compile_binary(
    kernel: triton.JITFunction,
    types: dict[str, Any],
    constants: dict[str, Any],
    aligned: Sequence[tuple[int, ...]],
    target: Target,
    options: dict[str, Any],
) -> Binary:
    """Compile with no driver and no torch. `aligned` holds the paths of the parameters that are multiples of 16."""
    assert target.arch is not None
    if target.backend == "cuda":
        gpu, code, assembly = GPUTarget("cuda", int(target.arch), 32), "cubin", "ptx"
    else:
        gpu, code, assembly = GPUTarget("hip", target.arch, 64 if target.arch[3] == "9" else 32), "hsaco", "amdgcn"
    attributes = {path: [["tt.divisibility", 16]] for path in aligned}
    source = ASTSource(kernel, types | dict.fromkeys(constants, "constexpr"), constants, attributes)
    compiled = triton.compile(source, target=gpu, options=options)
    about = compiled.metadata
    return Binary(compiled.asm[code], about.name, about.num_warps * gpu.warp_size, about.shared, compiled.asm[assembly])


_FLOAT_OPS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "fma": "fma", "abs": "fabs"}
_FLOAT_OPS |= {"lt": "fcmpOLT", "le": "fcmpOLE", "eq": "fcmpOEQ", "ne": "fcmpUNE"}
_INTEGER_OPS = {name: name for name in ("add", "sub", "mul", "and", "or", "xor", "shl")}
_INTEGER_OPS |= {"eq": "icmpEQ", "ne": "icmpNE"}
_SIGNED_OPS = _INTEGER_OPS | {"quotient": "sdiv", "shr": "ashr", "lt": "icmpSLT", "le": "icmpSLE"}
_UNSIGNED_OPS = _INTEGER_OPS | {"quotient": "udiv", "shr": "lshr", "lt": "icmpULT", "le": "icmpULE"}


class TritonBuilder:
    """Emits operations on values that all have the shape, and in Gluon the layout, of the type `like`.

    It goes below Triton's operators, which would promote types, check for overflow and, in 3.6, lose a zero's sign.
    """

    def __init__(self, semantic: Semantic, like: tl.dtype = tl.int32) -> None:
        self._semantic = semantic
        self._ir = semantic.builder
        self._like = like

    @property
    def is_scalar(self) -> bool:
        return not self._like.is_block()

    def tensor(self, value: Handle, dtype: DType) -> tl.tensor:
        return tl.tensor(value, self._like.with_element_ty(to_triton(dtype)))

    def _type(self, dtype: DType) -> Any:
        return self._like.with_element_ty(to_triton(dtype)).to_ir(self._ir)

    def constant(self, bits: int, dtype: DType) -> Handle:
        value = self._ir.get_int1(bool(bits)) if dtype == BOOL else getattr(self._ir, f"get_uint{dtype.bits}")(bits)
        if isinstance(dtype, Format):
            value = self._ir.create_bitcast(value, to_triton(dtype).to_ir(self._ir))
        return value if self.is_scalar else self._ir.create_splat(self._type(dtype), value)

    def operation(self, operation: Operation, operands: Sequence[Handle], ieee_division: bool) -> Handle:
        """Any that has no blocks."""
        (dtype,), sources = (var.dtype for var in operation.results), [var.dtype for var in operation.operands]
        match operation.op, operation.detail:
            case "const", int(bits):
                return self.constant(bits, dtype)
            case "extern", str(symbol):
                return self._extern(symbol, operands, dtype)
            case "ptx", str(statement):
                return self._assembly(statement, "=" + ",".join(operation.registers), operands, dtype)
            case "select", _:
                return self.select(*operands)
            case "bitcast", _:
                return self._bitcast(operands[0], sources[0], dtype)
            case "convert", _:
                return self.convert(operands[0], sources[0], dtype)
            case "div", _ if ieee_division and dtype == F32:
                return self._ir.create_precise_divf(*operands)
        return self._arithmetic(operation.op, operands, sources[0])

    def _arithmetic(self, op: str, operands: Sequence[Handle], dtype: DType) -> Handle:
        """An operation of `mathlib.ir.program` whose operands all have type `dtype`."""
        if isinstance(dtype, Integer):
            return getattr(self._ir, f"create_{(_SIGNED_OPS if dtype.signed else _UNSIGNED_OPS)[op]}")(*operands)
        if op == "neg":  # 3.6 has no negation, but LLVM reads -0 - x as one
            return self._ir.create_fsub(self.constant(1 << (dtype.bits - 1), dtype), *operands)
        return getattr(self._ir, f"create_{_FLOAT_OPS[op]}")(*operands)

    def select(self, condition: Handle, if_true: Handle, if_false: Handle) -> Handle:
        return self._ir.create_select(condition, if_true, if_false)

    def _bitcast(self, value: Handle, source: DType, dtype: DType) -> Handle:
        if isinstance(source, Integer) and isinstance(dtype, Integer):
            return value
        bits = self._ir.create_bitcast(value, self._type(dtype))
        # Else a test of the bits may become a float comparison, which takes a subnormal for zero.
        return self._hidden(bits, dtype) if source in (F32, BF16) and self._flushes_on_amd else bits

    def convert(self, value: Handle, source: DType, dtype: DType) -> Handle:
        if (source, dtype) == (F32, F16) and self._is_amd:
            # Else a product and this conversion become v_fma_mixlo_f16, which skips the product's own rounding.
            value = self._hidden(value, source)
        return self._semantic.cast(self.tensor(value, source), to_triton(dtype)).handle

    @property
    def _is_amd(self) -> bool:
        return bool(compile_options(self._semantic).backend_name == "hip")

    @property
    def _flushes_on_amd(self) -> bool:
        """Triton 3.9 tells the back end so, but LLVM's optimiser goes on believing that subnormals are kept."""
        return self._is_amd and compile_options(self._semantic).allow_flush_denorm

    def _hidden(self, value: Handle, dtype: DType) -> Handle:
        """The value, by way of empty AMD assembly, so that the compiler cannot tell where it came from."""
        return self._assembly("", "=v,0", [value], dtype)

    def _extern(self, symbol: str, operands: Sequence[Handle], dtype: DType) -> Handle:
        if symbol == "llvm.canonicalize.f32" and self._flushes_on_amd:  # which the optimiser would drop
            zero, least_normal = self.constant(0, F32), self.constant(1 << 23, F32)
            is_tiny = self._arithmetic("lt", (self._arithmetic("abs", operands, F32), least_normal), F32)
            return self.select(is_tiny, self._arithmetic("mul", (operands[0], zero), F32), operands[0])
        return self._ir.create_extern_elementwise("", "", symbol, list(operands), self._type(dtype), True)

    def _assembly(self, statement: str, constraints: str, operands: Sequence[Handle], dtype: DType) -> Handle:
        is_pure, pack = True, 1
        call = self._ir.create_inline_asm(statement, constraints, list(operands), [self._type(dtype)], is_pure, pack)
        return call.get_result(0)

    @contextmanager
    def _inside(self, block: Any) -> Iterator[None]:
        point, location = self._ir.get_insertion_point(), self._ir.get_loc()
        self._ir.set_insertion_point_to_start(block)
        self._ir.set_loc(location)
        yield
        self._ir.restore_insertion_point(point)
        self._ir.set_loc(location)

    def branch(self, condition: Handle, then: Region, otherwise: Region, dtypes: Sequence[DType]) -> list[Handle]:
        """For scalars only."""
        op = self._ir.create_if_op([self._type(dtype) for dtype in dtypes], condition, True)
        for block, side in ((op.get_then_block(), then), (op.get_else_block(), otherwise)):
            with self._inside(block):
                self._ir.create_yield_op(list(side()))
        return [op.get_result(index) for index in range(len(dtypes))]

    def loop(self, state: Sequence[Handle], test: Region, step: Region) -> list[Handle]:
        """For scalars only."""
        types, indices = [value.get_type() for value in state], range(len(state))
        op = self._ir.create_while_op(types, list(state))
        point = self._ir.get_insertion_point()
        before, after = (self._ir.create_block_with_parent(part, types) for part in (op.get_before(), op.get_after()))
        self._ir.restore_insertion_point(point)
        with self._inside(before):
            current = [before.arg(index) for index in indices]
            self._ir.create_condition_op(*test(*current), current)
        with self._inside(after):
            self._ir.create_yield_op(list(step(*(after.arg(index) for index in indices))))
        return [op.get_result(index) for index in indices]

    @property
    def group_size(self) -> int:
        """How many elements `for_each_element` may take at a time: a number that surely divides each thread's share.

        Warp specialization may halve that share, and in Gluon a partition may have any number of warps.
        """
        return min(max(self.elements_per_thread // 2, 1), 4)

    @property
    def elements_per_thread(self) -> int:
        """Of the call's tile on CUDA. 1 elsewhere, and for a scalar."""
        options = compile_options(self._semantic)
        if options.backend_name != "cuda" or type(self._like) is not tl.block_type:
            return 1
        return int(self._like.numel) // (options.num_warps * options.warp_size * options.num_ctas)

    def for_each_element(
        self, body: Region, operands: Sequence[Handle], sources: Sequence[DType], dtypes: Sequence[DType], size: int = 1
    ) -> list[Handle]:
        """Apply `body(builder, *scalars)` to each element, which may then take its own path through the code.

        With a `size`, it takes that many elements of each operand and gives as many of each result.
        """
        scalar, sources = TritonBuilder(self._semantic), [source for source in sources for _ in range(size)]
        block = self._ir.new_block()
        for source in sources:
            block.add_argument_at(scalar._type(source), self._ir.get_loc())
        with self._inside(block):
            self._ir.create_map_elementwise_ret(list(body(scalar, *map(block.arg, range(len(sources))))))
        op = self._ir.create_map_elementwise(list(operands), [self._type(dtype) for dtype in dtypes], size)
        op.get_region(0).push_back(block)
        return [op.get_result(index) for index in range(len(dtypes))]
