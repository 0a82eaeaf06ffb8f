"""The audit uses what the code shows, and follows it through switches, helpers, packages and languages."""

import tracemalloc
from pathlib import Path

import pytest
from audit.planting import HEAD, TANH, audited, kernel, written

import mathlib

SOFTPLUS = "tl.log(1 + tl.exp(x))"
HELPER = f"\n@triton.jit\ndef softplus(x):\n    return {SOFTPLUS}\n"
PARAMETERS = "limit, FLAG: tl.constexpr"


@pytest.mark.parametrize(
    "body",
    [
        f"y = tl.where(x > 20, x, {SOFTPLUS})",
        f"s = {SOFTPLUS} * w\ny = tl.where((x < 20) & (w > 0), s, w)",
        f"s = {SOFTPLUS} * w\ny = tl.where(x > THRESHOLD, w, s)",
        f"y = tl.where(x > limit, x, {SOFTPLUS})",
        f"x = tl.minimum(x, limit)\ny = {SOFTPLUS}",
        f"x = tl.where(x > limit, limit, x)\ny = {SOFTPLUS}",
        f"x = tl.clamp(x * w, -20, 20)\ny = {TANH}",
        f"x = -tl.abs(x) * tl.exp(w)\ny = {TANH}",
        f"x = tl.minimum(x, w) - tl.maximum(x, w)\ny = {SOFTPLUS}",
        f"x = (x - tl.max(x, 0)[None]) * limit\ny = {SOFTPLUS}",
        f"x = x * limit - tl.maximum(w, tl.max(x, 0)) * limit\ny = {SOFTPLUS}",
        f"lse = w\nx = x - lse\ny = {SOFTPLUS}",
        f"y = tl.minimum({SOFTPLUS}, w)",
        f"if tl.sum(x) > 0:\n    y = x\nunused = {TANH}\ny = w",
        f"x = limit\ny = {TANH} * w",
        f"y = {TANH}  # mathlib: ignore",
        f"# mathlib: range x -inf:0\ny = {TANH}",
        f"x = x + w  # Mathlib: range x -5 : 2**3\ny = {TANH}",
        "y = w * 0.5 * x * (1 + libdevice.tanh(0.79788456 * (x + 0.044715 * x * x * x)))",
        "y = w * x / (1 + tl.exp(-x))",
        "y = -tl.exp(w) * libdevice.log1p(tl.exp(-tl.abs(x)))",
        "y = tl.sin(0.1 * x) + tl.sqrt(1 - 0.01 * x * x)",
        "k = (x * 1.442695 + 12582912.0) - 12582912.0\ny = tl.exp2(k) * tl.exp(x - k * 0.693147)",
        "y = tl.exp2(tl.floor(tl.log2(tl.abs(x))))",
        "y = (1 - tl.cos(x)) / (x * x + 1e-30)\nfor _ in range(3):\n    y = y * w",
        "y = x / w * w",
        "y = tl.where(x < w, libdevice.log1p(-tl.exp(x - w)), 0)",
        f"log_probs = ws\nx = tl.load(log_probs + 1)\ny = {SOFTPLUS}",
        "s = x\nfor i in range(limit):\n    e = tl.exp2(-tl.abs(w))\n    s += e\ny = e * tl.where(s > 0, 1 / s, 0)",
    ],
)
def test_no_false_alarm(tmp_path, body):
    result = audited(tmp_path, kernel(body, PARAMETERS, "THRESHOLD: tl.constexpr = 4 * 5.0"))
    assert (result.errors, result.skipped, result.functions) == ((), (), 1)


@pytest.mark.parametrize(
    ("body", "witness"),
    [
        (f"y = tl.where(x > 100, x, {SOFTPLUS})", 88.8),
        (f"y = tl.where(w > 0, {SOFTPLUS}, 0)", 88.8),
        (f"x = x[:, None] - x[None, :]\ny = {SOFTPLUS}", 88.8),
        (f"x = x / limit\ny = limit * ({TANH})", 44.4),
        (f"if FLAG == 1:\n    y = x\nelif FLAG == 2:\n    y = {TANH}\nelse:\n    y = w", 44.4),
        ("if not FLAG:\n    s = x * x + 1\nelse:\n    s = tl.sigmoid(x)\ny = tl.log(s)", -88.8),
        (f"y = w\nfor i in range(limit):\n    y += {SOFTPLUS}", 88.8),
        (f"y = {TANH}\n# mathlib: range x -inf:0\ny = y * w", 44.4),
        ("x = x.to(tl.float64)\ny = tl.log(1 + tl.exp(x))", 710),
        ("x = x.to(tl.float16)\ny = tl.sqrt(x * x + 1)", 256),
        ("y = tl.log(x) / (x - 1)", 1),
        ("y = tl.exp(x) / (tl.exp(x) + limit)", 88.8),
    ],
)
def test_no_missed_fault(tmp_path, body, witness):
    (found,) = audited(tmp_path, kernel(body, PARAMETERS)).errors
    assert found.inputs[0] == pytest.approx(witness)


def test_a_fault_that_needs_a_parameter_is_a_note(tmp_path):
    (note,) = audited(tmp_path, kernel(f"x = tl.minimum(x, limit)\ny = {SOFTPLUS}", "limit")).findings
    assert (note.level, note.kind) == ("note", "infinity") and "parameter" in note.message


def package(folder, **bodies):
    files = {"p/__init__.py": "", "p/util/__init__.py": "from .maths import *", "p/util/maths.py": HEAD + HELPER}
    imports = "from p.util import softplus as sp\nfrom . import util\nfrom .util import maths"
    return (
        written(folder, files | {f"p/{name}.py": kernel(body, before=imports) for name, body in bodies.items()}) / "p"
    )


def test_a_helper_is_judged_at_its_calls(tmp_path):
    assert len(mathlib.audit(package(tmp_path)).errors) == 1
    folder = package(tmp_path, a="y = tl.where(x <= 20, sp(x), x)", b="y = util.softplus(-tl.abs(x))")
    assert mathlib.audit(folder).errors == mathlib.audit(folder / "util/maths.py").errors == ()


def test_a_cause_is_reported_once_with_its_uses(tmp_path):
    folder = package(tmp_path, a="y = x * libdevice.tanh(x) * sp(2 * x)", b="y = w * maths.softplus(x)")
    for target in (folder, folder / "util/maths.py"):
        (found,) = mathlib.audit(target).errors
        assert (Path(found.path).name, found.line, found.replacement) == ("maths.py", 7, "ml.softplus(x)")
        assert found.inputs == pytest.approx((88.8,))
        assert [Path(use.path).name for use in found.uses] == ["a.py", "b.py"]


def test_only_named_files_get_findings_and_edits(tmp_path):
    (found,) = mathlib.audit(package(tmp_path, b="y = sp(x)") / "b.py").errors
    assert {Path(each.path).name for each in (found, *found.edits)} == {"b.py"}


def test_a_fix_in_a_helper_holds_for_every_argument(tmp_path):
    helper = "@triton.jit\ndef softplus(x, beta=1.0):\n    return tl.log(1 + tl.exp(beta * x)) / beta"
    (found,) = audited(tmp_path, kernel("y = softplus(x, beta=2.0)", before=helper)).errors
    assert found.replacement == "ml.softplus(beta * x)"


def test_math_is_followed_into_a_helper_that_has_none_of_its_own(tmp_path):
    store = "\n@triton.jit\ndef put(ys, f: tl.constexpr, x):\n    tl.store(ys, f(x))"
    (found,) = audited(tmp_path, kernel("put(ys, softplus, x)\ny = w", before=HELPER + store)).errors
    assert found.replacement == "ml.softplus(x)" and found.uses
    assert audited(tmp_path, kernel("put(ys, softplus, -tl.abs(x))\ny = w", before=HELPER + store)).errors == ()


def test_a_helper_that_no_path_reaches_is_not_judged(tmp_path):
    choice = "\n@triton.jit\ndef act(x, SOFT: tl.constexpr):\n    return softplus(x) if SOFT else tl.exp(x)"
    assert audited(tmp_path, kernel("y = act(x, False)", before=HELPER + choice)).errors == ()
    assert len(audited(tmp_path, kernel("y = act(x, True)", before=HELPER + choice)).errors) == 1


@pytest.mark.parametrize(
    ("value", "cure"),
    [("tl.log(libdevice.tgamma(v))", "lgamma"), ("tl.exp(-tl.abs(v)) * libdevice.cyl_bessel_i0(v)", "i0e")],
)
def test_special_functions_are_named_with_the_codes_own_variable(tmp_path, value, cure):
    (found,) = audited(tmp_path, kernel(f"v = tl.load(xs + 2).to(tl.float32)\ny = {value}")).errors
    assert (found.replacement, found.variables) == (f"ml.{cure}(v)", ("v",))


def test_names_rebound_by_the_environment(tmp_path):
    before = "import os\nif os.environ.get('FAST'):\n    exp = libdevice.fast_expf\nelse:\n    exp = tl.exp"
    (found,) = audited(tmp_path, kernel("y = exp(x) / (1 + exp(x))", before=before)).errors
    assert found.replacement == "ml.sigmoid(x)"


LANGUAGES = {
    "gluon": """
        from triton.experimental import gluon
        from triton.experimental.gluon import language as gl
        @gluon.jit
        def f(p):
            gl.store(p, gl.log(1 + gl.exp(gl.load(p))))""",
    "numba": """
        import math
        from numba import cuda
        @cuda.jit(device=True)
        def guarded(x):
            if x > 20:
                return x
            return math.log(1 + math.exp(x))
        @cuda.jit
        def f(xs, ys):
            i = cuda.grid(1)
            if i < xs.size:
                ys[i] = guarded(xs[i]) * math.log(1.0 + math.exp(xs[i]))""",
    "helion": """
        import helion, torch
        import helion.language as hl
        @helion.kernel(static_shapes=True)
        def f(x):
            out = torch.empty_like(x)
            for tile in hl.tile(x.size()):
                out[tile] = torch.log(1 + x[tile].float().exp())
            return out""",
    "cute": """
        import cutlass.cute as cute
        class Op:
            def act(self, v):
                return cute.math.log(1.0 + cute.math.exp(v, fastmath=True))
            @cute.kernel
            def f(self, a: cute.Tensor):
                a.store(self.act(a.load()))""",
    "tilelang": """
        import tilelang.language as T
        def make(n):
            one = 1.0
            @T.prim_func
            def f(A: T.Tensor((n,), "float32")):
                with T.Kernel(1) as b:
                    e = T.alloc_fragment((n,), "float32")
                    for i in T.Parallel(n):
                        e[i] = T.exp(T.Cast("float32", A[i]))
                    for i in T.Parallel(n):
                        e[i] = T.log(one + e[i])
                    T.copy(e, A)
            return f""",
    "warp": """
        import warp as wp
        from warp import func as device
        @device
        def f(x: float):
            return wp.log(1.0 + wp.exp(wp.max(x, -5.0)))""",
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language(tmp_path, language):
    (found,) = audited(tmp_path, LANGUAGES[language]).errors
    assert found.inputs == pytest.approx((88.8,)) and "softplus(" in found.advice
    assert found.replacement == {"numba": "1.0 * ml.softplus(xs[i])", "cute": "ml.softplus(v)"}.get(language)


def test_what_is_skipped_is_said(tmp_path):
    deep = "y = tl.exp(x)\n" + "y = y + w * limit\n" * 70
    nested = "".join(f"@triton.jit\ndef f{k + 1}(x):\n    return {'+'.join([f'f{k}(x[0])'] * 5)}\n" for k in range(3))
    files = {
        "asm.py": kernel("y = tl.inline_asm_elementwise('', '=r,r', [x], tl.float32, True, 1)"),
        "comment.py": kernel("y = tl.exp(x)  # mathlib: range x 5"),
        "deep.py": kernel(deep, "limit"),
        "long.py": kernel("y = f3(x)\n" * 150, before="@triton.jit\ndef f0(x):\n    return tl.exp(x)\n" + nested),
    }
    reasons = {Path(each.path).name: each.reason for each in mathlib.audit(written(tmp_path, files)).skipped}
    wanted = {
        "asm.py": "inline assembly",
        "comment.py": "no effect",
        "deep.py": "60 operations deep",
        "long.py": "50,000",
    }
    assert {name: words for name, words in wanted.items() if words in reasons[name]} == wanted


def test_our_examples_have_no_errors():
    result = mathlib.audit(Path(__file__).parents[2] / "examples")
    assert result.errors == () and result.functions >= 5


def test_a_buffer_that_a_loop_adds_to_is_not_its_last_term(tmp_path):
    source = """
        import tilelang.language as T
        @T.prim_func
        def f(x, total, out):
            for k in T.serial(8):
                for i in T.Parallel(4):
                    total[i] = total[i] + T.exp(x[k, i])
            for k in T.serial(8):
                for i in T.Parallel(4):
                    out[k, i] = x[k, i] - T.log(total[i])"""
    assert audited(tmp_path, source).errors == ()


def test_memory_grows_no_faster_than_the_number_of_variables(tmp_path):
    def bytes_a_variable(count):
        unrolled = "".join(f"v{k} = w + {k}\nif w > {k}:\n    v{k} = w\n" for k in range(count))
        tracemalloc.start()
        try:
            assert len(audited(tmp_path, kernel(f"{unrolled}y = {SOFTPLUS}")).errors) == 1
            return tracemalloc.get_traced_memory()[1] / count
        finally:
            tracemalloc.stop()

    bytes_a_variable(1)  # Loads the audit.
    assert bytes_a_variable(1000) < 1.25 * bytes_a_variable(100)  # Lists and dicts grow in steps.


@pytest.mark.parametrize(
    ("body", "errors"),
    [
        (f"if w > 0:\n    x = -tl.abs(x)\n    y = w\nelse:\n    y = {SOFTPLUS}", 1),
        (f"x = -tl.abs(x)\nif w > 0:\n    x = w\n    return\ny = {SOFTPLUS}", 0),
        (f"if w > 0:\n    x = -tl.abs(x)\nelse:\n    return\ny = {SOFTPLUS}", 0),
        (f"if w > 0:\n    if w > 1:\n        x = -tl.abs(x)\nelse:\n    x = -tl.abs(x)\ny = {SOFTPLUS}", 1),
    ],
)
def test_what_one_side_of_a_test_assigns_stays_on_that_side(tmp_path, body, errors):
    assert len(audited(tmp_path, kernel(body)).errors) == errors


CUTE = "import cutlass\nimport cutlass.cute as cute\n"


@pytest.mark.parametrize(
    ("test", "errors"),
    [
        ("x > 20", 0),
        ("cutlass.not_(x <= 20)", 0),
        ("cutlass.or_(x > 20, x < -30)", 0),
        ("cutlass.and_(x > 20, x < 30)", 1),
    ],
)
def test_cutes_select_is_a_guard(tmp_path, test, errors):
    source = f"@cute.jit\ndef f(x):\n    return cutlass.select_({test}, x, cute.math.log1p(cute.math.exp(x)))\n"
    assert len(audited(tmp_path, CUTE + source).errors) == errors


@pytest.mark.parametrize(("argument", "errors"), [("bound", 0), ("xs[0]", 1)])
def test_a_launchers_scalar_argument_is_a_parameter(tmp_path, argument, errors):
    source = f"""
@cute.kernel
def kernel(xs, ys, bound):
    ys[0] = cute.math.log1p(cute.math.exp({argument}))

@cute.jit
def launch(xs, ys, bound):
    kernel(xs, ys, bound).launch(grid=(1, 1, 1), block=(1, 1, 1))
"""
    assert len(audited(tmp_path, CUTE + source).errors) == errors
