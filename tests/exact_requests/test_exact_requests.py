"""With or without a request, every exact function gives the reference's bits in a kernel that flushes subnormals."""

import numpy as np
import pytest
from codes.thorough import by_default
from cpp_header import sources
from overloads import cases
from triton_kernels import kernels

from mathlib import include_dir
from mathlib.catalog import FAMILIES, FUNCTIONS
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import BF16, F16, F32, F64, I32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.cuda import nvrtc
from mathlib.dispatch import bind, select
from mathlib.dispatch.replay import replay
from mathlib.hip.emulator import Emulation
from mathlib.ir import trace

EXACT = {name: functions for name, functions in FAMILIES.items() if all(each.exact for each in functions)}
each_family = pytest.mark.parametrize("family", EXACT)
some_families = pytest.mark.parametrize("family", by_default(["parts", "rounding"], EXACT))


def calls(family):
    return [sources.Call(function, signature) for function in EXACT[family] for signature in function.signatures]


def problems(batch, backend, inputs, outputs):
    judged = zip(batch, inputs, outputs, strict=True)
    return [
        line for call, *arrays in judged for line in cases.problems(call.function, call.signature, backend, *arrays)
    ]


def inputs_of(batch, count):
    return [cases.inputs(call.function, call.signature, count) for call in batch]


def test_the_families_hold_every_exact_function():
    assert sum(map(len, EXACT.values())) == sum(function.exact for function in FUNCTIONS.values())


@each_family
def test_on_emulated_gfx942(family):
    """The overloads that pass through float32, several to a program."""
    through_float32 = [
        call for call in calls(family) if {F16, BF16, F32} & {call.signature.dtype, *call.signature.results}
    ]
    for batch in kernels.in_batches(through_float32, 16):
        programs = [bind(c.function.name, c.signature.args, "hip").program for c in batch]

        def together(ops, *args, programs=programs):
            rest = iter(args)
            return [result for each in programs for result in replay(ops, each, *(next(rest) for _ in each.params))]

        run = Emulation(trace(together, [dtype for call in batch for dtype in call.signature.args]), ftz=True).on_host()
        inputs = inputs_of(batch, 4000)
        results = iter(run(*(array for args in inputs for array in args)))
        found = problems(batch, "hip", inputs, [[next(results) for _ in call.signature.results] for call in batch])
        assert not found, "\n".join(found)


def test_a_request_selects_the_plain_call():
    for target in (Target("cuda", "90"), Target("hip", "gfx942")):
        assert select("fmod", (F32, F32), target, 0.5).program == bind("fmod", (F32, F32), target.backend).program


@pytest.mark.parametrize(
    ("name", "arg_types", "request_", "is_met"),
    [
        ("nextafter", (F32, F32), "max_ulp=0", True),
        ("popc", (I32,), "rtol=1e-3,portable=True", True),
        ("frexp", (BF16,), "atol=1e-3", True),
        ("add_ru", (F32, F32), "max_ulp=0.5", True),
        ("add_rn", (F32, F32), "rtol=2**-24", True),
        ("add_ru", (F32, F32), "rtol=2**-24", False),
        ("fma", (F64, F64, F64), "max_ulp=0.4", False),
        ("ldexp", (F16, I32), "atol=1e-3", False),
    ],
)
def test_a_function_that_rounds_refuses_more_than_correct_rounding(name, arg_types, request_, is_met):
    """Python and the header agree."""
    request = Request.parse(request_)
    signature = next(each for each in FUNCTIONS[name].signatures if each.args == arg_types)
    call = sources.Call(FUNCTIONS[name], signature, request)
    source = f"#define MATHLIB_ONLY\n#define MATHLIB_USE_{name}\n{sources.kernels([call])}"
    if is_met:
        assert select(name, arg_types, Target("cuda", "90"), request).signature == signature
        assert sources.ptx(source)
        return
    with pytest.raises(UnsupportedError, match=r"best bound on offer is `max_ulp=0\.5`"):
        select(name, arg_types, Target("cuda", "90"), request)
    with pytest.raises(UsageError, match=r"best bound on offer is max_ulp = 0\.5"):
        sources.ptx(source)


@pytest.mark.gpu
@some_families
def test_in_cpp_on_the_gpu(family):
    import cupy

    batch, module = calls(family), cupy.cuda.Module()
    options = [f"-I{include_dir()}", "--use_fast_math"]
    source = sources.kernels(batch).replace("threadIdx.x", "blockIdx.x")
    module.load(nvrtc.build(source, cupy.cuda.Device().compute_capability, options))
    inputs, outputs = inputs_of(batch, 8192), []
    for k, (call, arrays) in enumerate(zip(batch, inputs, strict=True)):
        words = cupy.asarray(sources.pack(arrays))
        results = cupy.zeros_like(words)
        module.get_function(f"call{k}")((len(words),), (1,), (words, results))
        outputs.append(sources.unpack(results.get(), call.signature.results))
    found = problems(batch, "cuda", inputs, outputs)
    assert not found, "\n".join(found)


@pytest.mark.gpu
@some_families
def test_in_triton_on_the_gpu(family, monkeypatch):
    # Batch turns the flush option off. Turning another one off instead leaves Triton's default, which flushes.
    monkeypatch.setitem(kernels.launch.FLUSH_OPTION, "cuda", "debug")
    for batch in kernels.in_batches(calls(family), 40):
        kernel = kernels.Batch([kernels.call_of(call.function, call.signature) for call in batch])
        inputs = inputs_of(batch, 8192)
        outputs = [
            [array.view(dtype.numpy) for array, dtype in zip(arrays, call.signature.results, strict=True)]
            for arrays, call in zip(kernel.on_gpu(inputs), batch, strict=True)
        ]
        found = problems(batch, "cuda", inputs, outputs)
        assert not found, "\n".join(found)


@pytest.mark.gpu
@some_families
def test_in_numba_on_the_gpu(family):
    import cupy
    from numba import cuda
    from numba_kernels.batches import batches, combined

    from mathlib.numba import launch

    for batch in batches(calls(family)):
        function, signature = combined(batch)
        inputs = inputs_of(batch, 8192)
        raw = [cupy.asarray(array.view(f"uint{8 * array.itemsize}")) for args in inputs for array in args]
        stored = [cupy.zeros(8192, dtype.storage.numpy) for dtype in signature.results]
        launch.user(cuda.jit(device=True)(function), signature, ftz=True)(raw, stored)
        results = (
            np.asarray(each.get()).view(dtype.numpy) for each, dtype in zip(stored, signature.results, strict=True)
        )
        found = problems(batch, "cuda", inputs, [[next(results) for _ in call.signature.results] for call in batch])
        assert not found, "\n".join(found)
