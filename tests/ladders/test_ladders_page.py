"""The manual's table of bounds is the proof store's."""

import math
from pathlib import Path

from ladders.test_ladders import AMD, H100, RTX_4090, UNARY
from variants.offers import ulp_bound

from mathlib.catalog import FUNCTIONS
from mathlib.core.formats import F32
from mathlib.core.request import Request
from mathlib.dispatch import implementations, select

PAGE = Path(__file__).parents[2] / "docs" / "float32-ladders.md"


def selected(name, target, request):
    binding = select(name, (F32,) * len(FUNCTIONS[name].params), target, request)
    (offer,) = (each for each in implementations(name, F32, target) if each.binding.program == binding.program)
    return offer


def good_bits(name, target, portable):
    bounds = [each.bound for each in selected(name, target, Request(rtol=2**-9, portable=portable)).guarantees]
    best = min(each.rtol or each.max_ulp * 2**-23 for each in bounds if not each.range)
    return str(math.floor(-math.log2(best)))


def ulps(name, target, portable):
    offer = selected(name, target, Request(max_ulp=16, portable=portable))
    bound = ulp_bound(offer) or min(each.bound.rtol for each in offer.guarantees) * 2**F32.precision
    return f"{math.ceil(bound * 10) / 10:g}"


def row(name):
    places = [(H100, False), (RTX_4090, False), (AMD, False), (H100, True)]
    return f"| {name} | {' | '.join(figure(name, *place) for figure in (good_bits, ulps) for place in places)} |"


def test_the_table_has_today_s_bounds():
    rows = "\n".join(map(row, (*UNARY, "fdiv")))
    assert rows in PAGE.read_text(), f"the rows should be\n{rows}"
