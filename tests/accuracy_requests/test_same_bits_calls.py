"""`python -m tools.same_bits` shows nothing of an implementation that its requests fail to select."""

from mathlib.catalog import lookup
from mathlib.core.formats import F32
from mathlib.core.targets import Target
from mathlib.dispatch import implementations, select
from tools.same_bits import portable_calls

H100 = Target("cuda", "90")


def test_each_request_selects_on_the_gpu_what_is_emulated():
    calls = [call for call in portable_calls(H100) if call.request]
    selected = [select(call.name, call.signature.args, H100, call.request).implementation for call in calls]
    assert selected == [call.on_amd.implementation for call in calls]
    assert len(set(map(str, calls))) == len(calls)
    assert {"pow", "gelu", "floor_divide", "mod"} <= {call.name for call in calls}


def test_two_recipes_with_one_bound_are_both_reached():
    portable = {each.name for each in implementations("exp", F32, H100) if each.portable}
    assert {"ieee64-rounded", "ieee32-rounded"} <= portable
    assert {call.on_amd.implementation for call in portable_calls(H100, ["exp"], F32)} == portable


def test_code_that_only_another_gpu_selects_is_reached():
    (unrequested,) = (call for call in portable_calls(H100, ["rsqrt"], F32) if call.request is None)
    on_gfx950 = select("rsqrt", (F32,), Target("hip", "gfx950"), 0.5)
    assert unrequested.on_amd.program == on_gfx950.program


def test_an_exact_function_is_checked_in_every_overload():
    assert tuple(call.signature for call in portable_calls(H100, ["mod"])) == lookup("mod").signatures
