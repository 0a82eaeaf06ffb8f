import json
import math
import struct
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from report.made_up import FAR, NEAR, STORED, TWO_STEPS, bessel, nan_result, report, result

from mathlib.accuracy.results.measurement import Measurement, Setup
from mathlib.accuracy.results.shards import Run, Shards
from mathlib.accuracy.results.tally import Case, Tally
from mathlib.core.errors import UsageError
from mathlib.report import FORMATS, load, render
from mathlib.report.stored import json_reader

MINIMAL = {
    "function": "exp2",
    "dtype": "float32",
    "target": "cuda:90",
    "emulated": False,
    "via": "cpp",
    "ftz": False,
    "coverage": "exhaustive",
    "inputs": 4294967296,
    "max_ulp": 2.38344,
    "max_steps": 2,
    "misrounded": 189192460,
    "special_mismatches": 0,
    "worst": {"args": ["-0x1.f8a014p+6"], "got": "0x1.cb6bccp-127", "expected": "0x1.cb6bc4p-127"},
    "verdict": "within",
}


def document(**changes):
    return json.dumps({"schema": 1, "environment": {"mathlib": "0.1.0"}, "results": [MINIMAL | changes]})


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "stored.json"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path)

    return read


def few(strategy, most=3):
    return st.lists(strategy, max_size=most).map(tuple)


counts = st.integers(0, 2**64)
errors = st.floats(min_value=0)
exact = st.floats(allow_nan=False) | st.just(math.nan) | st.integers(-(2**63), 2**64 - 1)
cases = st.builds(Case, few(exact), exact, exact, st.text(max_size=4), errors, counts, errors, errors)
names = st.none() | st.text(max_size=4)
ends = st.floats(allow_nan=False) | st.integers(-(2**63), 2**63)


@st.composite
def measurements(draw):
    claims = tuple(draw(st.lists(st.sampled_from([TWO_STEPS, NEAR, FAR]), unique=True)))
    worst = draw(few(cases))
    one_of_them = st.sampled_from(worst) | cases if worst else st.none()
    setup = st.builds(
        Setup,
        function=st.text(max_size=6),
        dtype=st.just("float32"),
        arg_types=few(st.sampled_from(["float32", "int32"])),
        target=st.just("hip:gfx942"),
        coverage=st.sampled_from(["exhaustive", "sampled", "searched"]),
        emulated=st.booleans(),
        ranges=few(st.none() | st.tuples(ends, ends)),
        seed=st.none() | counts,
        **dict.fromkeys(("against", "implementation", "binding", "digest", "bitcode"), names),
        approximations=few(st.just("rcp")),
        claims=st.just(claims),
    )
    tally = st.builds(
        Tally,
        histogram=few(counts),
        **dict.fromkeys(("special_mismatches", "flushed", "unsettled"), counts),
        worst_cases=st.just(worst),
        **dict.fromkeys(("worst_steps", "worst_abs", "worst_rel"), st.none() | one_of_them),
        special_example=st.none() | cases,
        worst_by_claim=st.fixed_dictionaries({}, optional=dict.fromkeys(claims if worst else (), one_of_them)),
        binades=st.dictionaries(st.integers(-4, 4), st.sampled_from([0.5, 1.25])),
        screen_disagreement=errors,
        shifted_ulp=few(errors),
        shifted_steps=few(counts),
    )
    shards = draw(st.dictionaries(st.integers(0, 8), st.sampled_from([10, 2**40])))
    runs = Shards.of_runs(Run(number, 1, budget) for number, budget in shards.items())
    return Measurement(draw(setup), draw(tally), runs, draw(st.booleans()))


@settings(max_examples=40)
@given(measurements())
def test_a_report_reads_back_as_it_was(read, measurement):
    text = render(report(measurement), "json")
    loaded = read(text)
    assert loaded == report(measurement)
    assert repr(loaded.results[0].tally.worst_cases) == repr(measurement.tally.worst_cases)  # Zeros, ints and floats.
    assert render(loaded, "json") == text


def holds(later, earlier):
    """Whether `later` has all that `earlier` has. It may have more keys."""
    if isinstance(earlier, dict):
        return all(key in later and holds(later[key], value) for key, value in earlier.items())
    if isinstance(earlier, list):
        return len(later) == len(earlier) and all(map(holds, later, earlier))
    return later == earlier


def test_a_stored_schema_1_report_opens_whole():
    loaded = load(STORED)
    assert [each.setup.request for each in loaded.results if each.setup.tier] == ["max_ulp=1"]
    assert holds(json.loads(render(loaded, "json"))["results"], json.loads(STORED.read_text())["results"])
    exp2, _, erfinv, lgamma, jn, tgamma, *_, own = loaded.results
    assert (exp2.max_ulp, exp2.max_steps, exp2.is_proof) == (pytest.approx(2.38344, abs=1e-5), 2, True)
    assert [each.verdict for each in (exp2, erfinv, lgamma, own)] == ["within", "exceeded", "mismatch", "undocumented"]
    assert (type(jn.worst.args[0]), tgamma.partial, own.setup.ranges) == (int, True, ((-5, 5),))
    assert all(each.function in render(loaded, format) for each in loaded.results for format in FORMATS)


def test_a_stored_schema_2_report_opens_whole():
    path = STORED.with_name("schema-2.json")  # Real results as mathlib 0.2.0 wrote them, and never regenerated.
    loaded = load(path)
    assert holds(json.loads(render(loaded, "json"))["results"], json.loads(path.read_text())["results"])
    silu, quantiser, exp2, tanh, gelu = loaded.results
    assert [each.verdict for each in loaded.results] == ["mismatch", "within", "within", "exceeded", "within"]
    assert (silu.setup.result_dtype, quantiser.setup.result_dtype) == ("float32", "float8_e4m3fn")
    assert (silu.setup.gate.bound, silu.setup.gate.atol, tanh.setup.gate.bound) == (2**-20, 1e-30, 0.6)
    assert (quantiser.is_proof, quantiser.max_ulp) == (True, 0.5)
    assert all(each.assumptions and not each.is_proof for each in (exp2, tanh, gelu))
    assert all(each.function in render(loaded, format) for each in loaded.results for format in FORMATS)


def test_json_is_strict_and_has_the_promised_keys():
    text = render(report(nan_result(ranges=((-math.inf, 8),)), bessel(), result(partial=True)), "json")
    stored = json.loads(text, parse_constant=pytest.fail)
    assert (stored["schema"], stored["partial"]) == (2, True)
    assert all(MINIMAL.keys() <= each.keys() for each in stored["results"])
    first = stored["results"][0]
    assert (first["ranges"], first["special_example"]["got"]) == ([["-inf", "0x1p+3"]], "nan")
    assert struct.pack("d", float.fromhex(first["worst"]["args"][0])) == struct.pack("d", 1.5)
    assert sum(line.startswith('{"function"') for line in text.splitlines()) == 3


def test_equal_runs_give_equal_files_but_a_partial_one_keeps_its_time(read):
    assert render(report(replace(result(), seconds=3.0)), "json") == render(report(result()), "json")
    assert read(render(report(replace(result(partial=True), seconds=3.0)), "json")).results[0].seconds == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_required_keys_are_enough(read, encoding):
    loaded = read(document(a_later_key=[1]).encode(encoding))
    (m,) = loaded.results
    assert (m.inputs, m.max_ulp, m.max_steps, m.misrounded) == (2**32, 2.38344, 2, 189192460)
    assert m.worst.args == (float.fromhex("-0x1.f8a014p+6"),)
    assert all("exp2" in render(loaded, format) for format in FORMATS)
    assert "Histogram of" not in render(loaded, "html")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "is empty"),
        (document()[:-20], "truncated"),
        ("function,max_ulp\nexp,1\n", "not a JSON report"),
        (b"\x89PNG\xff\x00", "not a JSON report"),
        ("[" * 100_000, "not a JSON report"),
        ("[1]", "not a mathlib report"),
        ('{"name": "package"}', "not a mathlib report"),
        ('{"schema": true}', "not a mathlib report"),
        ('{"schema": 3, "results": 0}', "schema 3, newer.*Upgrade"),
        ('{"schema": 1, "environment": {}}', "results is missing"),
        ('{"schema": 1, "environment": {}, "results": [3]}', r"results\[0\] should be an object"),
        (document(max_ulp=math.nan), "strict JSON has no NaN"),
        (document(max_ulp="2"), r"results\[0\].max_ulp should be a number"),
        (document(max_ulp=-1), "max_ulp should be"),
        (document(max_steps=True), "max_steps should be an integer"),
        (document(coverage=["all"]), "coverage should be one of"),
        (document(inputs=1), "inputs should be at least"),
        (document(worst=None), "worst should be"),
        (document(worst=MINIMAL["worst"] | {"got": "1.5"}), "worst.got should be a C hex float"),
        (document(binades=[[0, [1, 10**12]]]), "beyond the binades"),
        (document(shards=[[0, 10**12, 1]]), "shards, the limit"),
    ],
    ids=lambda parameter: str(parameter)[:20],
)
def test_a_bad_file_is_refused_by_name(read, content, complaint):
    with pytest.raises(UsageError, match=f"stored.json .*{complaint}"):
        read(content)


def test_an_oversized_or_absent_file_is_refused(read, monkeypatch, tmp_path):
    monkeypatch.setattr(json_reader, "MAX_BYTES", 100)
    with pytest.raises(UsageError, match="the limit for a report"):
        read(document())
    for path in (tmp_path, tmp_path / "absent.json"):
        with pytest.raises(UsageError, match="cannot read"):
            load(path)
