"""Every overload compiles for both back ends, and those that Triton has compile to what Triton's do."""

import ast
import inspect
import re
import struct

import pytest
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.language.extra.hip import libdevice as hip_libdevice
from triton_kernels.kernels import OVERLOADS, Batch, call_of

import mathlib.triton as ml
from mathlib.catalog import FUNCTIONS
from mathlib.dispatch import bind
from mathlib.triton.dtypes import from_triton


def overloads_of(module):
    """(name, argument types) for each entry in the tables of one of Triton's libdevice modules."""
    return {
        (node.name, tuple(from_triton(tl.dtype(name)) for name in re.findall(r"'(\w+)'", ast.unparse(key))))
        for node in ast.parse(inspect.getsource(module)).body
        if isinstance(node, ast.FunctionDef)
        for table in ast.walk(node)
        if isinstance(table, ast.Dict)
        for key in table.keys
    }


def dealt(overloads, hands=24):
    """Spread neighbours over kernels: compile time grows faster than size, and the large functions stand together."""
    return [overloads[first::hands] for first in range(hands)]


TRITONS = overloads_of(cuda_libdevice)
NATIVE = {each for each in TRITONS if bind(*each, "cuda").kind == "native"}
SHARED = dealt([each for each in OVERLOADS if (each[0].name, each[1].args) in NATIVE])
ADDED = dealt([each for each in OVERLOADS if (each[0].name, each[1].args) not in NATIVE])


def undefined_symbols(elf):
    """From the symbol tables of a 64-bit ELF file, which both a cubin and an AMD code object are."""
    (start,), (size, count) = struct.unpack_from("<Q", elf, 0x28), struct.unpack_from("<HH", elf, 0x3A)
    sections = [struct.unpack_from("<IIQQQQI", elf, start + index * size) for index in range(count)]
    tables = [(offset, length, sections[names][4]) for _, kind, _, _, offset, length, names in sections if kind == 2]
    assert tables
    undefined = {
        elf[names + name : elf.index(b"\0", names + name)].decode()
        for offset, length, names in tables
        for name, _, _, section, _, _ in struct.iter_unpack("<IBBHQQ", elf[offset : offset + length])
        if name and section == 0
    }
    return {name for name in undefined if not name.startswith(".nv.")}  # NVIDIA's loader supplies those


def instructions(ptx):
    lines = (line.partition("//")[0].strip() for line in ptx.partition(".section")[0].splitlines())
    return [line for line in lines if line and not line.startswith((".loc", ".file", "$L__tmp"))]


def test_every_name_and_overload_of_the_installed_triton_is_offered():
    names = {name for name, member in vars(libdevice).items() if inspect.isfunction(member)}
    ours = {(function.name, signature.args) for function, signature in OVERLOADS}
    assert len(names) >= 198 and len(TRITONS) >= 313
    assert names <= set(ml.__all__)
    assert TRITONS | overloads_of(hip_libdevice) <= ours


def test_only_what_libdevice_gets_wrong_in_kind_is_not_native():
    replaced = {(name, args) for name, args in TRITONS - NATIVE if name not in ("pow", "jn", "yn", "fast_tanhf")}
    assert all(FUNCTIONS[name].exact and ("float32" in str(args) or "2float" in name) for name, args in replaced)


def test_every_function_has_its_parameter_names_and_a_docstring():
    assert set(ml.__all__) == {*FUNCTIONS, "encode", "decode", "block_scale"}
    for name, function in FUNCTIONS.items():
        stub = getattr(ml, name)
        signature = inspect.signature(stub)
        assert tuple(signature.parameters)[: len(function.params)] == function.params
        assert "tensor" in signature.return_annotation
        assert (stub.__name__, stub.__doc__.splitlines()[0]) == (name, function.doc)


def linked(overloads, backend, module="ml"):
    """A kernel that calls each overload, checked to have Triton's result types and no undefined symbol."""
    kernel = Batch([call_of(*overload, module) for overload in overloads]).compiled(backend)
    assert undefined_symbols(kernel.kernel) == set()
    assert not re.search(r"^declare .*@__(nv|ocml)_", kernel.asm["llir"], re.MULTILINE)
    return kernel


@pytest.mark.parametrize("overloads", SHARED + ADDED)
@pytest.mark.slow
def test_overloads_link_for_hip(overloads):
    assert linked(overloads, "hip").metadata.target.arch == "gfx942"


@pytest.mark.parametrize("overloads", ADDED)
def test_overloads_of_our_own_link_for_cuda(overloads):
    assert linked(overloads, "cuda").metadata.target.arch == 90


@pytest.mark.parametrize("overloads", SHARED)
def test_overloads_that_triton_has_link_for_cuda_and_give_its_ptx(overloads):
    ours, theirs = (instructions(linked(overloads, "cuda", module).asm["ptx"]) for module in ("ml", "libdevice"))
    assert len(ours) > 3 * len(overloads)
    assert ours == theirs
