"""Each planted fault is found, its witness fails in Triton's interpreter, and the fix removes it."""

import json
import math
import os
import runpy
import subprocess
import sys

import pytest
from audit.planting import TANH, kernel, written

import mathlib
from mathlib.auditing.fixing import apply, patches_for

GELU = """
z = 0.7979 * (x + 0.044715 * x * x * x)
t = tl.exp(-2.0 * z)
y = 0.5 * x * (1 + (1 - t) / (1 + t))
"""
FAULTS = {
    # name: the body, the kind, the witness, and the replacement
    "tanh": (f"y = {TANH}", "nan", (44.4,), "ml.tanh(x)"),
    "cap": ("e = tl.exp(2 * (x / CAP))\ny = CAP * (e - 1) / (e + 1)", "infinity", (2130,), "CAP * ml.tanh(x / CAP)"),
    "logsigmoid": ("y = tl.log(tl.sigmoid(x))", "infinity", (-88.8,), "ml.logsigmoid(x)"),
    "softplus": ("y = tl.log(1 + tl.exp(x))", "infinity", (88.8,), "ml.softplus(x)"),
    "asinh": ("y = tl.log(x + tl.sqrt(x * x + 1))", "infinity", (-4100,), "ml.asinh(x)"),
    "gelu": (GELU, "nan", (-10.1,), "ml.gelu_tanh(x, rtol=2**-18)"),
    "silu": ("e = tl.exp2(x * 1.4427)\ny = x * e / (1 + e)", "infinity", (84.3,), "ml.silu(x, rtol=2**-18)"),
    "entropy": ("y = -x * tl.log(x)", "nan", (0,), "-ml.xlogy(x, x, rtol=2**-18)"),
    "part": ("y = tl.sin(x) + tl.log(1 + tl.exp(-x))", "infinity", (-88.8,), "ml.softplus(-x)"),
    "augmented": ("y = tl.exp(x)\ny /= 1 + y", "nan", (88.8,), "ml.sigmoid(x)"),
    "operand": ("y = w / (tl.log(1 + tl.exp(x)) / 2)", "infinity", (88.8,), "0.5 * ml.softplus(x)"),
    "gated": ("e = tl.exp(2 * x)\ny = w * (e - 1) / (e + 1)", "nan", None, "w * ml.tanh(x)"),
    "softmax": ("y = tl.exp(x) / (tl.exp(x) + tl.exp(w))", "nan", (88.8, 1), "ml.sigmoid(x - w)"),
    "log_ndtr": ("y = tl.log(0.5 + 0.5 * tl.erf(0.7071 * x))", "infinity", None, "ml.log_ndtr(x)"),
    "logaddexp": ("y = tl.log(tl.exp(x) + tl.exp(w))", "infinity", (88.8, 1), "ml.logaddexp(x, w)"),
    "cancelling": ("y = tl.where(x == 0, 0.5, (1 - tl.cos(x)) / (x * x))", "inaccurate", None, None),
}
RUN = """
import importlib, json, sys, torch
results = {}
for name, inputs in json.loads(sys.argv[1]).items():
    x, w = (torch.full((2,), float(each)) for each in [*inputs, 1][:2])
    importlib.import_module(name).kernel[(1,)](x, w, y := torch.zeros(2))
    results[name] = y[0].item()
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    constant = "CAP = tl.constexpr(50.0)"
    sources = {f"{name}.py": kernel(body, before=constant) for name, (body, *_) in FAULTS.items()}
    folder = written(tmp_path_factory.mktemp("faults"), sources)
    return folder, {os.path.basename(each.path)[:-3]: each for each in mathlib.audit(folder).errors}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_found(planted, name):
    _, kind, witness, replacement = FAULTS[name]
    found = planted[1][name]
    assert (found.kind, found.replacement) == (kind, replacement)
    assert witness is None or found.inputs == pytest.approx(witness)
    assert replacement or "mathlib fit 'where(x == 0, 0.5, (1 - cos(x)) / (x*x))' --max-ulp 4 --atol" in found.advice


def test_each_witness_fails_in_the_interpreter_until_it_is_fixed(planted, tmp_path):
    pytest.importorskip("triton"), pytest.importorskip("torch")
    folder, found = planted
    fixed = written(tmp_path, {f"fixed_{path.name}": path.read_bytes() for path in folder.glob("*.py")})
    apply(patches_for(mathlib.audit(fixed).errors))
    assert [os.path.basename(each.path) for each in mathlib.audit(fixed).errors] == ["fixed_cancelling.py"]
    inputs = {prefix + name: each.inputs for name, each in found.items() for prefix in ("", "fixed_")}
    environment = os.environ | {
        "TRITON_INTERPRET": "1",
        "PYTHONPATH": os.pathsep.join([str(folder), str(fixed), *sys.path]),
    }
    command = [sys.executable, "-W", "ignore", "-c", RUN, json.dumps(inputs)]
    results = json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)
    for name, each in found.items():
        got, expected = (1 / value if name == "operand" else value for value in (each.got, each.expected))
        assert results[name] == pytest.approx(got, nan_ok=True), name
        assert results[name] != pytest.approx(expected, rel=2**-8, abs=1e-5), name
        assert not each.replacement or results[f"fixed_{name}"] == pytest.approx(expected, rel=1e-4, abs=1e-30), name


def test_a_fixed_kernel_compiles_and_keeps_its_type(tmp_path):
    triton = pytest.importorskip("triton")
    from triton.backends.compiler import GPUTarget

    helper = "@triton.jit\ndef exp(x):\n    return tl.exp(x.to(tl.float32))"
    body = "y = (exp(x) - exp(-x)) / (exp(x) + exp(-x))\ntl.static_assert(y.dtype == tl.float32)"
    (found,) = mathlib.audit(written(tmp_path, {"k.py": kernel(body, before=helper)})).errors
    assert found.replacement == "ml.tanh(x.to(tl.float32))"
    apply(patches_for([found]))
    function = runpy.run_path(str(tmp_path / "k.py"))["kernel"]
    source = triton.compiler.ASTSource(function, dict.fromkeys(["xs", "ws", "ys"], "*fp16"))
    assert "st.global" in triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["ptx"]


@pytest.mark.parametrize(
    ("body", "kind", "witness", "replacement"),
    [
        ("y = (tl.exp(x) + tl.exp(-x)) / 2", "infinity", (88.8,), "ml.cosh(x)"),
        ("y = tl.sqrt(x * x + w * w)", "infinity", (1.85e19, 1), "ml.hypot(x, w)"),
        ("y = tl.exp(x) - 1", "lost-tail", (1.27e-5,), "ml.expm1(x)"),
        (
            "x = tl.where(w > 0, x, -float('inf'))\ny = x * tl.sigmoid(x)",
            "masked",
            (-math.inf,),
            "ml.silu(x, rtol=2**-18)",
        ),
        ("y = 1 / tl.sqrt(x + w)", "slow", (), "ml.rsqrt(x + w)"),
    ],
)
def test_notes(tmp_path, body, kind, witness, replacement):
    (note,) = mathlib.audit(written(tmp_path, {"k.py": kernel(body)})).findings
    assert (note.level, note.kind, note.replacement) == ("note", kind, replacement)
    assert note.inputs == pytest.approx(witness)


@pytest.mark.parametrize(
    "body",
    [
        "y = tl.log(1.001 + tl.exp(x))",
        "y = tl.log(1 + tl.exp(x)) + tl.where(tl.abs(x - 7) < 0.01, 1, 0)",
    ],
)
def test_a_look_alike_is_not_named(tmp_path, body):
    (found,) = mathlib.audit(written(tmp_path, {"k.py": kernel(body, "FLAG: tl.constexpr")})).errors
    assert not found.advice.startswith("This is")


def test_a_soft_cap_with_a_run_time_cap(tmp_path):
    body = "z = x / cap\np, q = tl.exp(z), tl.exp(-z)\ny = cap * (p - q) / (p + q)"
    (found,) = mathlib.audit(written(tmp_path, {"k.py": kernel(body, "cap")})).errors
    assert found.replacement == "cap * ml.tanh(z)"


@pytest.mark.parametrize(
    ("body", "helper", "replacements"),
    [
        ("y = tl.clamp(tl.log(1 + tl.exp(x)), 0, 1000)", "", ["ml.softplus(x)"]),
        ("v = x if FLAG else w\ny = tl.exp(x) / (1 + tl.exp(v))", "", []),
        ("k = 2.0 if FLAG else 3.0\ny = (tl.exp(k * x) - 1) / (tl.exp(2 * x) + 1)", "", []),
        ("y = f(x, x)", "@triton.jit\ndef f(a, b):\n    return tl.exp(a) / (1 + tl.exp(b))", []),
        ("v = x if FLAG else w\ne = tl.exp(x)\nx = w\ny = e / (1 + e)", "", []),
    ],
)
def test_no_fix_rests_on_a_coincidence(tmp_path, body, helper, replacements):
    errors = mathlib.audit(written(tmp_path, {"k.py": kernel(body, "FLAG: tl.constexpr", helper)})).errors
    edits = [edit for each in errors for edit in each.edits]
    assert errors and [edit.new for edit in edits] == replacements and not any("clamp" in edit.old for edit in edits)
