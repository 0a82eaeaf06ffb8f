"""A prefixed name means what its library means. Each is checked against the library itself."""

import importlib
import itertools
import math
import types

import mpmath
import numpy as np
import pytest

from mathlib import reference
from mathlib.core.formats import F32
from mathlib.formula import parse
from mathlib.formula.definitions import ARITIES
from mathlib.formula.libraries import LIBRARIES

INF, NAN = math.inf, math.nan
NUMBERS = [0.0, 0.25, -0.5, 0.5, 1.0, -1.0, 1.5, -1.5, 2.0, 2.5, -2.5, -3.0, 25.0, INF, -INF, NAN]
FEWER = [0.0, 1.0, -1.0, 1.5, -2.5, 2.0, INF, -INF, NAN]
SEVERAL = {"clamp": 3, "clip": 3, "clamp_min": 2, "clamp_max": 2, "maximum": 2, "minimum": 2, "power": 2, "arctan2": 2}
KEYWORDS = {
    "math": ["log(x, 3)"],
    "mpmath": ["log(x, b=3)"],
    "numpy": ["clip(x, a_min=1, a_max=None)", "clip(x, max=1)"],
    "torch": ["clamp(x, min=1)", "clamp(x, max=1)", "clip(x, None, 2)", "logit(x, eps=0.375)"],
    "torch.special": ["logit(x, eps=0.375)"],
    "torch.nn.functional": [
        *("gelu(x, approximate='tanh')", "gelu(x, approximate='none')", "elu(x, alpha=2)", "leaky_relu(x, 0.25)"),
        *("softplus(x, beta=2)", "softplus(x, 2, threshold=1)", "leaky_relu(x, negative_slope=2)"),
    ],
    "jax.nn": ["gelu(x, approximate=False)", "elu(x, alpha=2)", "leaky_relu(x, negative_slope=2)"],
}


def calls(library):
    """Each call as text, with the inputs to try."""
    for name in LIBRARIES[library]:
        arity = SEVERAL.get(name) or ARITIES.get(name, 1)
        rows = list(itertools.product(*[{1: NUMBERS, 2: FEWER}.get(arity, [-1.0, 0.5, 2.0, INF, NAN])] * arity))
        if name in ("ldexp", "scalbn"):
            yield from ((f"{name}(x, {n})", [(x,) for x in NUMBERS]) for n in (-2, 3) if library != "torch")
        if name == "where":
            yield from ((f"where({test}, y, z)", rows) for test in ("x > 0", "x != y", "(x <= 0) | (y == 2)"))
        elif name in ("clamp", "clip") and library == "cupy":  # Its bounds must not be NaN.
            yield "clip(x, y, z)", [row for row in rows if not np.isnan(row[1:]).any()]
        elif name == "copysign":  # A formula does not know the sign of a NaN.
            yield "copysign(x, y)", [row for row in rows if not math.isnan(row[1])]
        elif name not in ("ldexp", "scalbn") or library == "torch":
            yield f"{name}({', '.join('xyzw'[:arity])})", rows[::7] if arity == 4 else rows
    yield from ((text, [(x,) for x in NUMBERS]) for text in KEYWORDS.get(library, ()))


def called(library, text, args):
    return eval(f"library.{text}", {"library": library, **dict(zip("xyzw", args, strict=False))})


def by_arrays(module, array):
    def run(text, rows):
        return called(module, text, map(array, np.transpose(rows).copy())).tolist()

    return run


def by_scalars(module):
    """A complex result is NaN to a formula. Where the library raises an error, it has no opinion."""

    def one(text, row):
        try:
            result = called(module, text, row)
        except (ValueError, ArithmeticError):
            return None
        return NAN if result.imag else float(result.real)

    return lambda text, rows: [
        None if module is mpmath and not np.isfinite(row).all() else one(text, row) for row in rows
    ]


def by_interpreter(text, rows, library):
    """Triton's own functions, over its interpreter's arithmetic."""
    import triton.language as tl
    from triton.runtime import interpreter

    def tensor(column):
        return tl.tensor(interpreter.TensorHandle(column, tl.float32), tl.block_type(tl.float32, [128]))

    function = getattr(library, text.partition("(")[0])
    if hasattr(function, "fn"):
        library = types.SimpleNamespace(**{function.fn.__name__: function.fn})
    columns = [tensor(np.resize(np.float32(column), 128)) for column in np.transpose(rows)]
    return called(library, text, columns).handle.data.tolist()


def assert_agrees(library, run, rtol=1e-12):
    wrong = []
    for text, rows in calls(library):
        formula = parse(f"{library}.{text}")
        with np.errstate(all="ignore"):
            results = run(text, rows)
        estimates, errors = formula.estimate(*np.transpose(rows))
        for row, wanted, estimate, error in zip(rows, results, estimates, errors, strict=False):
            if wanted is None or (wanted != wanted and np.isinf(row).any() and not np.isnan(row).any()):
                continue  # At an infinity, a formula takes the limit where a library may have computed inf * 0.
            for got in [float(formula.value(row)), *[estimate] * bool(error < INF)]:
                if got != pytest.approx(wanted, rel=rtol, abs=rtol / 100, nan_ok=True):
                    wrong.append(f"{text} at {row}: {got}, not {wanted}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("library", ["math", "mpmath"])
def test_scalar_libraries(library):
    assert_agrees(library, by_scalars(importlib.import_module(library)))


@pytest.mark.parametrize("library", ["numpy", "scipy.special"])
def test_numpy_and_scipy(library):
    assert_agrees(library, by_arrays(importlib.import_module(library), np.array))


@pytest.mark.parametrize("library", ["torch", "torch.special", "torch.nn.functional"])
def test_torch(library):
    assert_agrees(library, by_arrays(pytest.importorskip(library), pytest.importorskip("torch").tensor))


@pytest.mark.gpu
def test_cupy():
    cupy = pytest.importorskip("cupy")
    assert_agrees("cupy", by_arrays(cupy, cupy.array))


@pytest.mark.parametrize("library", ["jax.numpy", "jax.nn", "jax.scipy.special"])
def test_jax(library):
    assert_agrees(library, by_arrays(pytest.importorskip(library), np.float32), rtol=1e-4)


@pytest.mark.parametrize("library", ["triton.language", "triton.language.math"])
def test_triton(library):
    module, interpreter = pytest.importorskip(library), pytest.importorskip("triton.runtime.interpreter")
    kernel = types.SimpleNamespace(__globals__={"tl": importlib.import_module("triton.language")})
    patches = interpreter._patch_lang(kernel)
    try:
        assert_agrees(library, lambda text, rows: by_interpreter(text, rows, module), rtol=1e-6)
    finally:
        patches.restore()


def test_libdevice():
    """It runs only on a GPU, where the reports measure it against these references."""
    libdevice = pytest.importorskip("triton.language.extra.libdevice")
    assert all(hasattr(libdevice, name) for name in LIBRARIES["libdevice"])
    assert_agrees("libdevice", by_arrays(reference, np.float32), rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "x", "value"),
    [
        ("torch.round(x)", 2.5, 2),
        ("ml.round(x)", 2.5, 3),
        ("torch.remainder(x, 2)", 1.5, 1.5),
        ("math.remainder(x, 2)", 1.5, -0.5),
        ("np.mod(x, 2)", -0.5, 1.5),
        ("np.fmax(np.log(x), -100)", -1, -100),
        ("np.maximum(np.log(x), -100)", -1, NAN),
        ("np.where(np.log(x) > -100, np.log(x), -100)", -1, -100),
        ("tl.maximum(tl.sqrt(x), 0)", -1, 0),
        ("np.fmax(np.sin(x), -2)", INF, -2),
        ("F.softplus(x)", 21, 21),
    ],
)
def test_the_right_value(text, x, value):
    (estimate,), (error,) = parse(text).estimate([x])
    np.testing.assert_equal((parse(text).truth((x,), F32).rounded, estimate, error), (value, value, 0))
