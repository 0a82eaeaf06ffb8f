"""Kernels written from text, and three ways to use them: compile, interpret, and launch on the GPU."""

import hashlib
import linecache
import textwrap

import numpy as np
import triton
from overloads.thinning import is_compiled
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental.gluon._runtime import GluonASTSource
from triton.runtime.interpreter import InterpretedFunction

from mathlib.catalog import FUNCTIONS
from mathlib.core.formats import parse_dtype
from mathlib.triton import launch
from mathlib.triton.dtypes import to_triton
from mathlib.triton.internals import compile_binary

TARGETS = {"cuda": GPUTarget("cuda", 90, 32), "hip": GPUTarget("hip", "gfx942", 64)}
OVERLOADS = [
    (function, signature)
    for function in FUNCTIONS.values()
    for signature in function.signatures
    if is_compiled(function, signature)
]
IMPORTS = """\
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.language.extra import libdevice
import mathlib.triton as ml
"""


def define(source):
    """The globals of a module with this text. Triton reads a kernel's source back through linecache."""
    source = IMPORTS + textwrap.dedent(source)
    path = f"<kernel-{hashlib.sha256(source.encode()).hexdigest()[:12]}>"
    linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
    namespace = {"__name__": "kernel_under_test"}
    exec(compile(source, path, "exec"), namespace)
    return namespace


def tl_name(dtype):
    return "tl.int1" if dtype.name == "bool" else f"tl.{dtype.name}"


def compiled(kernel, backend, types=None, constants=None, **options):
    """By default every parameter points to float32."""
    types = dict.fromkeys(kernel.arg_names, "*fp32") | (types or {}) | dict.fromkeys(constants or {}, "constexpr")
    source = (GluonASTSource if kernel.is_gluon() else ASTSource)(kernel, types, constants)
    return triton.compile(source, target=TARGETS[backend], options={"enable_fp_fusion": True} | options)


def root_cause(error):
    return root_cause(error.__cause__) if error.__cause__ else error


class HostTensor:
    """As much of a torch tensor as the interpreter uses, over a NumPy array."""

    def __init__(self, array):
        self.array = array
        self.dtype = to_triton(parse_dtype(array.dtype))

    def data_ptr(self):
        return self.array.ctypes.data

    def _itself(self, *args, **keywords):
        return self

    untyped_storage = cpu = new_empty = set_ = copy_ = storage_offset = size = stride = _itself


def interpret(kernel, *args, grid=(1,), **keywords):
    args = [HostTensor(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    InterpretedFunction(kernel.fn)[grid](*args, **keywords)


class Batch:
    """One kernel that makes many calls. Every argument and result has its own row in one buffer of 8-byte cells.

    A call is (expression, argument types, result types), and the expression names its arguments a, b, c and d.
    The kernel does not compile unless each result has the type given.
    """

    def __init__(self, calls, block=32):
        self.block = block
        self.rows = []
        lines = [
            "@triton.jit",
            "def kernel(data, width):",
            f"    i = tl.program_id(0) * {block} + tl.arange(0, {block})",
        ]
        for expression, arg_types, result_types in calls:
            lines += [
                f"    {name} = tl.load({self._row(dtype)})" for name, dtype in zip("abcd", arg_types, strict=False)
            ]
            lines += [f"    {', '.join('rs'[: len(result_types)])} = {expression}"]
            for name, dtype in zip("rs", result_types, strict=False):
                lines += [f"    tl.static_assert({name}.dtype == {tl_name(dtype)}, {expression!r})"]
                lines += [f"    tl.store({self._row(dtype)}, {name})"]
        self.calls = calls
        self.kernel = define("\n".join(lines))["kernel"]

    def _row(self, dtype):
        self.rows.append(dtype)
        return f"(data + {len(self.rows) - 1} * width).to(tl.pointer_type({tl_name(dtype)})) + i"

    def compiled(self, backend, **options):
        return compiled(self.kernel, backend, {"data": "*u64", "width": "i32"}, num_warps=1, **options)

    def in_interpreter(self, inputs):
        return self._run(inputs, lambda data, width: interpret(self.kernel, data, width, grid=(width // self.block,)))

    def on_gpu(self, inputs):
        """With subnormals kept."""
        import cupy

        target = launch.current_target()
        options = {"num_warps": 1, "enable_fp_fusion": True, launch.FLUSH_OPTION[target.backend]: False}
        kernel = launch.Kernel(compile_binary(self.kernel, {"data": "*u64", "width": "i32"}, {}, [], target, options))

        def run(data, width):
            on_device = cupy.asarray(data)
            kernel(width // self.block, on_device, np.int32(width))
            on_device.get(out=data)

        return self._run(inputs, run)

    def _run(self, inputs, run):
        """Each call's tuple of results, from each call's tuple of arguments."""
        width = triton.cdiv(max(len(args[0]) for args in inputs), self.block) * self.block
        data = np.zeros((len(self.rows), width), np.uint64)
        rows = (row.view(dtype.numpy) for row, dtype in zip(data, self.rows, strict=True))
        outputs = []
        for (_, _, result_types), args in zip(self.calls, inputs, strict=True):
            for arg in args:
                next(rows)[: len(arg)] = arg
            outputs.append(tuple(next(rows)[: len(args[0])] for _ in result_types))
        run(data, width)
        return outputs


def call_of(function, signature, module="ml"):
    """The call of one overload, with the result types that Triton's libdevice has for it."""
    signed = [parse_dtype(dtype.name.removeprefix("u")) for dtype in signature.results]
    from_float = signature.args[0].name.startswith(("float", "bfloat"))
    expression = f"{module}.{function.name}({', '.join('abcd'[: len(signature.args)])})"
    return expression, signature.args, tuple(signed) if from_float else signature.results


def in_batches(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def batch_id(overloads):
    return f"{overloads[0][0].name}..{overloads[-1][0].name}"
