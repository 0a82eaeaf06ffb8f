"""What `reference.<name>` accepts, returns and refuses."""

import inspect
import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mpmath
import numpy as np
import pytest
from overloads.cases import inputs
from reference.comparison import assert_same

from mathlib import reference
from mathlib.catalog import FUNCTIONS, STANDARD
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.floats import round_to, steps_between, to_float64
from mathlib.core.formats import BF16, F16, F32, FORMATS, Format
from mathlib.reference.families import ENTRIES
from mathlib.reference.host import implementation
from mathlib.reference.truth import truth


def test_every_function_has_a_reference_with_its_parameters_and_documentation():
    assert sorted(FUNCTIONS) == sorted(ENTRIES) == sorted({*dir(reference)} - {"encode", "decode", "block_scale"})
    for name, function in FUNCTIONS.items():
        call = getattr(reference, name)
        assert tuple(inspect.signature(call).parameters) == function.params
        assert call.__doc__.startswith(function.doc)
        assert pickle.loads(pickle.dumps(call)) is call


def test_every_overload_keeps_its_types_and_its_arguments_and_never_warns():
    for name, function in FUNCTIONS.items():
        for signature in function.signatures:
            for count in (0, 16):
                arrays = [array[:count] for array in inputs(function, signature, 16)]
                for array in arrays:
                    array.flags.writeable = False
                with warnings.catch_warnings(action="error"), np.errstate(all="raise"):
                    results = getattr(reference, name)(*arrays)
                for result, dtype in zip(results if function.outputs else (results,), signature.results, strict=True):
                    assert (result.dtype, result.shape) == (dtype.numpy, (count,)), f"{name}{signature}"
                    assert not any(np.shares_memory(result, array) for array in arrays)


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_arguments_broadcast(fmt):
    x, y = round_to([[1], [2], [3]], fmt), round_to([0, 1, 2, 3], fmt)
    assert to_float64(reference.pow(x, y)).tolist() == [[1, 1, 1, 1], [1, 2, 4, 8], [1, 3, 9, 27]]
    assert [part.shape for part in reference.remquo(x, y)] == [(3, 4), (3, 4)]
    assert reference.pow(x, y[:0]).shape == (3, 0)


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_a_scalar_or_a_0d_array_gives_a_scalar(fmt):
    for x in (round_to(9, fmt), fmt.numpy.type(9)):
        result = reference.sqrt(x)
        assert (type(result), float(result)) == (fmt.numpy.type, 3)


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
@pytest.mark.parametrize("name", ["erf", "fabs", "signbit"])
def test_layout_does_not_matter(name, fmt):
    call, x = getattr(reference, name), round_to(np.linspace(-3, 3, 24).reshape(4, 6), fmt)
    wanted = call(x)
    for view in (np.transpose, np.asfortranarray, lambda a: a[::-1, 1::2], lambda a: a[1, ::-1], lambda a: a[:, 0]):
        assert np.array_equal(call(view(x)), view(wanted))
    if fmt != BF16:  # ml_dtypes has no byte order
        assert np.array_equal(call(x.astype(x.dtype.newbyteorder())), wanted)


def test_byte_swapped_integers():
    assert reference.clz(np.array([1, 256], np.dtype(np.int32).newbyteorder())).tolist() == [31, 23]


def test_an_array_longer_than_one_chunk():
    roots = np.arange(100_003, dtype=np.float32) % 4093
    assert np.array_equal(reference.sqrt(roots * roots), roots)


def of(dtype, value=2):
    return np.array([value], dtype)


@pytest.mark.parametrize(
    ("name", "args", "dtype", "wanted"),
    [
        ("sqrt", (4.0,), "float64", 2),
        ("sqrt", (4,), "float64", 2),
        ("sqrt", ([4.0],), "float64", 2),
        ("sqrt", (of("int8", 4),), "float64", 2),
        ("exp2", (of("bool", True),), "float64", 2),
        ("atan", (10**400,), "float64", np.pi / 2),
        ("pow", (of("float16"), 3.0), "float16", 8),
        ("pow", (2, of(BF16.numpy)), "bfloat16", 4),
        ("pow", (of("float32"), of("float64")), "float64", 4),
        ("pow", (of("float16"), of(BF16.numpy)), "float32", 4),
        ("pow", (of("float32"), of("int64")), "float32", 4),
        ("pow", (of("float16", -1), 2049), "float16", -1),
        ("pow", (of("float32", 0.5), of("int64", 2**40)), "float32", 0),
        ("sqrt", (np.uint64(2**64 - 1),), "float64", 2**32),
        ("add_rn", (of("float64", 0), 0.1), "float64", 0.1),
        ("add_rn", (of("float32", 0), of("int64", 2**60 + 2**36 + 1)), "float32", 2**60 + 2**37),
        ("ldexp", (of("float32"), [3]), "float32", 16),
        ("jn", (0, of("float16", 0)), "float16", 1),
        ("fast_expf", (0.0,), "float32", 1),
        ("abs", (-3,), "int32", 3),
        ("abs", (of("int64", -3),), "int64", 3),
        ("clz", (of("uint8", 1),), "int32", 31),
        ("clz", (2**40,), "int32", 23),
        ("uint_as_float", (0x3F800000,), "float32", 1),
    ],
)
def test_mixed_types(name, args, dtype, wanted):
    result = getattr(reference, name)(*args)
    assert (result.dtype.name, result.item()) == (dtype, wanted)


def test_arguments_by_name():
    assert reference.atan2(x=-1.0, y=0.0) == np.pi


@pytest.mark.parametrize(
    ("name", "args", "error", "message"),
    [
        ("exp", (1j,), UnsupportedError, r"exp does not take complex128 values\. Convert .* \(float32\)"),
        ("exp", ("1.0",), UnsupportedError, "does not take str"),
        ("exp", (None,), UnsupportedError, "does not take object"),
        ("exp", (np.ones(1, "timedelta64[s]"),), UnsupportedError, "does not take timedelta64"),
        ("fast_expf", (np.ones(1),), UnsupportedError, r"does not take \(float64\)"),
        ("popc", (1.0,), UnsupportedError, r"does not take \(float\)"),
        ("jn", (0.5, 1.0), UnsupportedError, r"\(int32, float64\)"),
        ("jn", (2**31, 1.0), UsageError, "takes n as int32, from -2147483648 to 2147483647"),
        ("pow", (np.ones(2), np.ones(3)), UsageError, r"cannot broadcast shapes \(2,\) and \(3,\)"),
        ("pow", (1.0,), TypeError, r"reference\.pow\(x, y\): missing"),
        ("erfinf", (), AttributeError, "erfinv"),
    ],
)
def test_bad_calls(name, args, error, message):
    with pytest.raises(error, match=message):
        getattr(reference, name)(*args)


def float64_results(x):
    return np.array([getattr(reference, function.name)(x) for function in STANDARD])


def test_mpmaths_global_precision_is_neither_read_nor_changed():
    x = np.array([0.3, 1.7, 40.1])
    wanted = float64_results(x)
    with mpmath.workprec(5):
        got = float64_results(x)
        assert mpmath.mp.prec == 5
    assert np.array_equal(got, wanted, equal_nan=True)


def test_threads_do_not_disturb_each_other():
    """Exact values show a change of precision in mid-call, which rounded results would hide."""
    calls = [("y0", each, (1 + k / 4,)) for k in range(100) for each in FUNCTIONS["y0"].signatures]
    wanted = [truth(*call) for call in calls]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            got = list(pool.map(lambda call: truth(*call), calls))
    finally:
        sys.setswitchinterval(interval)
    assert got == wanted


def test_the_same_bits_without_gmpy2():
    x = np.array([-1e300, -20.5, -0.7, 5e-324, 1e-20, 0.3, 1.7, 26.5, 700.1])
    script = f"""
import sys
sys.modules["gmpy2"] = None
import mpmath
from mathlib import catalog, reference
assert mpmath.libmp.BACKEND == "python"
for function in catalog.STANDARD:
    sys.stdout.buffer.write(getattr(reference, function.name)({x.tolist()}).tobytes())
"""
    root = Path(reference.__file__).parents[2]
    output = subprocess.check_output([sys.executable, "-c", script], cwd=root)
    assert_same(np.frombuffer(output), float64_results(x).ravel(), [np.tile(x, len(STANDARD))])


@pytest.mark.parametrize("name", [name for name, entry in ENTRIES.items() if entry.host])
def test_the_cpu_target_calls_the_same_function(name):
    function = FUNCTIONS[name]
    for signature in function.signatures:
        start = 1.25 if name == "acosh" else 0.375
        arrays = [
            round_to([start + position / 4], dtype) if isinstance(dtype, Format) else of(dtype.numpy)
            for position, dtype in enumerate(signature.args)
        ]
        results = implementation(name, signature).call(*arrays), getattr(reference, name)(*arrays)
        pairs = zip(*results, strict=True) if function.outputs else [results]
        for (got, wanted), dtype in zip(pairs, signature.results, strict=True):
            assert got.dtype == wanted.dtype
            assert steps_between(got, wanted, dtype) <= 16, signature


def test_the_cpu_target_says_how_it_computes():
    def describe(name, fmt):
        found = implementation(name, next(each for each in FUNCTIONS[name].signatures if each.dtype == fmt))
        return found and (found.kind, found.description)

    assert describe("exp", F32) == ("native", "numpy.exp")
    assert describe("rsqrt", F32) == ("composed", "1 / numpy.sqrt(x)")
    assert describe("erf", F16)[0] == "promoted"
    assert describe("fast_expf", F32) is None
