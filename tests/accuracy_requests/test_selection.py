"""What a request selects, and what a refusal offers in its place."""

import re

import pytest

from mathlib.catalog import FUNCTIONS, Signature
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import BF16, F16, F32, F64
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import BACKENDS
from mathlib.dispatch.requests import selection
from mathlib.dispatch.requests.growth import growth
from mathlib.dispatch.requests.implication import implies

H100 = Target("cuda", "90")
TARGETS = [target for backend in BACKENDS for target in selection.targets(backend)]
REQUESTS = ["max_ulp=1", "max_ulp=4096", "rtol=2**-7", "rtol=2**-9,atol=1e-6,range=-3:0", "atol=1e-3,range=0.5:2"]


@pytest.mark.parametrize("fmt", [F16, BF16, F32])
@pytest.mark.parametrize("name", ["exp", "log", "sin", "tanh", "sqrt"])
def test_nothing_cheaper_meets_the_request(name, fmt):
    offers = selection.offers(FUNCTIONS[name], Signature((fmt,), (fmt,)), H100)
    for request in map(Request.parse, REQUESTS):
        meeting = [o for o in offers if any(implies(g.bound, request, fmt, growth(name, fmt)) for g in o.guarantees)]
        if meeting:
            assert selection.select(name, (fmt,), H100, request) == min(meeting, key=lambda o: o.cost).binding
        else:
            with pytest.raises(UnsupportedError):
                selection.select(name, (fmt,), H100, request)


@pytest.mark.parametrize("tolerance", ["max_ulp=0.5", "max_ulp=2", "rtol=2**-7"])
@pytest.mark.parametrize(("name", "fmt"), [("exp", F32), ("tanh", F32), ("tanh", BF16), ("log", F16)])
def test_portable_selects_one_program_everywhere(name, fmt, tolerance):
    request = Request.parse(f"{tolerance},portable")
    (program,) = {selection.select(name, (fmt,), target, request).program for target in TARGETS}
    assert not any(operation.op in ("extern", "ptx", "div") for operation in program.walk())


def test_portable_takes_a_vendors_code_only_if_it_rounds_correctly():
    assert selection.select("fdiv", (F64, F64), H100, Request(rtol=1e-9, portable=True))
    assert selection.select("rhypot", (F32, F32), H100, Request(max_ulp=1))
    with pytest.raises(UnsupportedError, match=r"nearest request that can be met is `max_ulp=1`"):
        selection.select("rhypot", (F32, F32), H100, Request(max_ulp=1, portable=True))


@pytest.mark.parametrize(
    ("name", "fmt", "asked", "offered"),
    [
        ("exp", F32, "rtol=1e-9", r"rtol=2\*\*-24"),
        ("exp", BF16, "rtol=2**-9", r"rtol=2\*\*-8"),
        ("exp", F32, "rtol=2**-9,atol=0", r"rtol=2\*\*-9, atol=2\*\*-149"),
        ("exp", F32, "max_ulp=0.1,range=:0", r"max_ulp=0.5, range=\(None, 0\)"),
        ("tanh", F32, "atol=1e-12", r"atol=2\*\*-24"),
        ("exp", F32, "atol=1e-3", r"rtol=.*, atol=0.001"),
    ],
)
def test_a_refusal_names_requests_that_can_be_met(name, fmt, asked, offered):
    with pytest.raises(UnsupportedError, match=f"can be met is .*`{offered}`") as refusal:
        selection.select(name, (fmt,), H100, Request.parse(asked))
    for keywords in re.findall(r"`(.*?)`", str(refusal.value)):
        assert selection.select(name, (fmt,), H100, eval(f"Request({keywords})"))


def test_there_is_one_range_for_all_arguments_or_one_for_each():
    with pytest.raises(UsageError, match=r"takes 1 argument.*2 intervals"):
        selection.select("exp", (F32,), H100, Request(rtol=1e-3, range=((0, 1), (0, 1))))
