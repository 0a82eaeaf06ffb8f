import math
import shutil

import numpy as np
import pytest
from double_double.arguments import arguments, around, bessel_zeros, neighbours
from double_double.screens import CASES, OVERLOADS, faults, host_library

from mathlib.accuracy.oracles import double_double
from mathlib.catalog import FAMILIES, Signature
from mathlib.core.formats import F64, I64
from mathlib.report.shipped import shipped_reports

# The device's compilers fuse products into sums, so the code is tried both ways.
COMPILERS = {
    "unfused": ["g++", "-O0", "-ffp-contract=off"],
    "fused": ["clang++-19", "-O0", "-march=native", "-ffp-contract=fast-honor-pragmas"],
}
BY_NAME = {case.name: case for case in reversed(CASES)}


@pytest.fixture(scope="module", params=COMPILERS)
def run(request, tmp_path_factory):
    compiler = COMPILERS[request.param]
    if not shutil.which(compiler[0]):
        pytest.skip(f"needs {compiler[0]}")
    return host_library(CASES, tmp_path_factory.mktemp("double_double"), compiler)


def test_the_functions_whose_searches_are_shipped_have_a_screen():
    """Any other function is judged on the host until it gets one."""
    searched = {result.function.partition(".")[0] for report in shipped_reports().values() for result in report.results}
    searched -= {each.name for each in FAMILIES["statistical"] if len(each.params) > 1}  # searched on the host
    assert len(CASES) > 70
    assert [str(case) for case in OVERLOADS if case.name in searched and case.source is None] == []


def test_an_argument_that_a_double_cannot_hold_gets_none():
    assert double_double.source("pow", Signature((F64, I64), (F64,))) is None


@pytest.mark.parametrize("case", CASES, ids=str)
def test_each_is_within_a_thousandth_of_an_ulp_and_its_own_bound(run, case):
    rows = arguments(case, 32)
    assert faults(case, rows, run(case, rows)) == []


@pytest.mark.parametrize("name", ["jn", "yn"])
def test_the_bound_holds_at_the_zeros_of_higher_orders(run, name):
    case, rng, rows = BY_NAME[name], np.random.default_rng(0), []
    for order in (2, 17, 128):
        zeros = bessel_zeros(name[0], order, [1, 2, 60])
        rows += [(order, x) for x in (*neighbours(zeros, [0]), *around(rng, zeros, 4))]
    rows = np.array(rows)
    assert faults(case, rows, run(case, rows), max_ulp=math.inf) == []


@pytest.mark.parametrize("name", ["jn", "yn"])
def test_a_huge_order_has_no_answer(run, name):
    assert (run(BY_NAME[name], [[5000, 1.0], [-(2**31), 1e300]])["error"] == math.inf).all()


def test_the_check_sees_an_error_of_a_millionth_of_an_ulp(run):
    case, rows = BY_NAME["exp"], np.array([[0.3]])
    records = run(case, rows)
    records["lo"] += 1e-6 * np.spacing(records["hi"])
    assert "claims" in faults(case, rows, records)[0]
