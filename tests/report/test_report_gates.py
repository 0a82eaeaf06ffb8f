"""What every format says of gates and assumptions, and what older reports come to say."""

import json
import tracemalloc
from dataclasses import replace

import mpmath
import numpy as np
import pytest
from report.made_up import STORED, case, report, result

import mathlib
from mathlib.accuracy.results.gate import Gate
from mathlib.accuracy.results.measurement import SAMPLED_TABLE
from mathlib.cli import main
from mathlib.core.errors import UsageError
from mathlib.report import FORMATS, load, render
from mathlib.testing import assert_max_ulp

OWN = """
import numpy as np
from mathlib.accuracy import array_reference
def gelu(x):
    t = x.astype(np.float32)
    return (0.5 * t * (1 + np.tanh(np.float32(0.7978845608) * (t + np.float32(0.044715) * t * t * t)))).astype(x.dtype)
def zero(x): return np.zeros_like(x)
def wide(x): return np.exp(x.astype(np.float32))
@array_reference
def exact(x): return np.exp(x)
"""
GELU = ["--against", "0.5*x*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x^3)))", "--range", "-30:30"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)
    return lambda *argv: (main(["report", "--target", "cpu", "--dtype", "bfloat16", *argv]), *capsys.readouterr())


@pytest.fixture
def read(tmp_path):
    def read(document):
        (tmp_path / "stored.json").write_text(document if isinstance(document, str) else json.dumps(document))
        return load(tmp_path / "stored.json")

    return read


@pytest.mark.parametrize(
    ("function", "gate", "status"),
    [
        ("gelu", "--max-ulp 1", 1),
        ("gelu", "--max-ulp 1 --atol 1e-6", 0),
        ("gelu", "--rtol 2**-7 --atol 1e-6", 0),
        ("gelu", "--request rtol=2**-9,atol=1e-6", 1),
        ("gelu", "--request rtol=2**-7,range=0:", 0),
        ("zero", "--max-ulp 1 --atol 1e-6", 1),
        ("zero", "--atol 30", 0),
    ],
)
def test_the_tail_of_a_gelu_no_longer_sets_its_gate(run, function, gate, status):
    code, out, err = run(f"own.py:{function}", *GELU, *gate.split())
    assert (code, "failed for" in err) == (status, bool(status))
    assert ("failed" if status else "passed") in out and "(a proof)" in out


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--check --atol 1", "--atol goes with"),
        ("--rtol -1", "0 or more"),
        ("--request rtol=1,range=:0 --range 1:2", "outside the request's range"),
        ("--request rtol=1 --implementation all", "Drop one"),
        ("--against 2x", "product with *"),
    ],
)
def test_a_bad_gate_exits_2(run, options, complaint):
    code, _, err = run("own.py:zero", "--against", "exp", *options.split())
    assert code == 2 and complaint in err


def test_a_sampled_gate_says_so_and_md_is_markdown(run):
    options = "--against own.py:exact --result-dtype float32 --range -9:9 --samples 99 --max-ulp 4 --format md"
    code, out, err = run("own.py:wide", *options.split())
    assert code == 0 and "passed on a sample of the inputs only" in err
    assert "### bfloat16 to float32" in out and "on the inputs sampled only" in out and "array reference" in out


def test_a_sampled_table_is_no_proof_but_passes_its_gate():
    m = assert_max_ulp(np.copy, lambda x: mpmath.mpf(x), 0.5, target="cpu", range=(1000, 1200))
    assert (m.is_complete, m.is_proof, m.assumptions) == (True, False, (SAMPLED_TABLE,))
    assert mathlib.measure(np.copy, lambda x: mpmath.mpf(x), dtype="float16", target="cpu", range=(1, 99)).is_proof


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("basis", [{"assumptions": ("all is well",)}, {"emulated": True, "approximations": ("rcp",)}])
def test_every_format_states_an_assumption_and_claims_no_proof(format, basis):
    m = result(**basis)
    text = " ".join(render(report(m), format).split())
    assert m.assumptions[0].removeprefix("the hardware's") in text
    assert not any(claim in text for claim in ("a proof", "(proof)", '"proof":true', "undocumented,true"))


@pytest.mark.parametrize("format", ["table", "markdown", "html", "csv"])
def test_the_worst_input_is_in_decimal_too(format):
    text = render(report(result(x=float(np.float32(0.3)))), format)
    assert "0x1.333334p-2" in text and "0.3" in text.replace(",", " ").replace("<", " ").replace(">", " ").split()


def test_gates_and_assumptions_read_back(read):
    details = {"gate": Gate("rel", 2**-9, 1e-6), "result_dtype": "bfloat16", "request": "rtol=2**-9"}
    m = result(**details, approximations=("rcp",), assumptions=("a",), unsettled=3, harmless=3)
    m = replace(m, tally=replace(m.tally, assumptions=("b",), worst_gated=replace(case(3.0), gated=1e-3)))
    assert read(render(report(m), "json")) == report(m)
    stored = json.loads(render(report(m), "json"))["results"][0]
    assert (stored["gate"]["passed"], stored["proof"], len(stored["assumptions"])) == (True, False, 3)


@pytest.mark.parametrize(
    ("changes", "is_proof"),
    [
        ({}, True),
        ({"emulated": True, "approximations": []}, True),
        ({"emulated": True, "approximations": ["rcp"]}, False),
        ({"against": "exp2"}, True),
        ({"against": "exact"}, False),
        ({"against": "gelu"}, False),
        ({"against": "exp2", "digest": "0a+1b"}, False),
        ({"against": "exact", "dtype": "float16"}, True),
        ({"against": "exact", "dtype": "float64"}, False),
    ],
)
def test_schema_1_gains_the_assumptions_that_it_could_not_state(read, changes, is_proof):
    document = json.loads(STORED.read_text())
    document["results"] = [document["results"][0] | changes]
    (m,) = (loaded := read(document)).results
    assert (m.is_complete, m.is_proof, m.inputs) == (True, is_proof, 2**32)
    assert read(render(loaded, "json")) == loaded


def test_long_lists_of_shards_take_no_memory(read):
    document = json.loads(STORED.read_text())
    document["results"] = [document["results"][0] | {"shards": [[0, 2**20, 4096]], "binades": []}] * 50
    tracemalloc.start()
    budgets = {m.budget for m in read(document).results}
    peak = tracemalloc.get_traced_memory()[1] - (64 << 20)  # The reader asks for a buffer of the largest size.
    tracemalloc.stop()
    assert budgets == {2**32} and peak < 8 << 20
    document["results"][0] = document["results"][0] | {"shards": [[0, 5, 1], [4, 1, 1]]}
    with pytest.raises(UsageError, match="shard 4 occurs twice"):
        read(document)
