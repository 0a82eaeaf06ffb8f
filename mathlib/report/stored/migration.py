"""What a result of schema 1 took on trust. That schema had no place to say so."""

from dataclasses import replace

from mathlib.accuracy.results.measurement import SAMPLED_TABLE, Measurement, Setup
from mathlib.catalog import FAMILIES

UNCHECKED_PRECISION = "the reference gains precision when mpmath does, which version 0.1 did not check"

_FAMILIES_OF_SCHEMA_1 = (
    "trigonometric hyperbolic exponential algebraic special fast rounding parts arithmetic conversion bitcast integer"
)
_UNTABULATED_INPUTS = 1 << 12


def from_schema_1(result: Measurement) -> Measurement:
    """Modelled instructions need nothing here: a `Measurement` reads them from its `approximations`."""
    setup, assumptions = result.setup, []
    if _has_users_reference(setup):
        has_table = result.partial or result.inputs > _UNTABULATED_INPUTS
        if setup.arg_types == ("float32",) and has_table:
            assumptions.append(SAMPLED_TABLE)
        if setup.dtype == "float64":
            assumptions.append(UNCHECKED_PRECISION)
    return replace(result, setup=replace(setup, assumptions=tuple(assumptions)))


def _has_users_reference(setup: Setup) -> bool:
    """One that is named like a catalog function still shows in the digest, which has a part for each file."""
    if setup.against is None:
        return False
    catalog = {function.name for family in _FAMILIES_OF_SCHEMA_1.split() for function in FAMILIES[family]}
    candidate_has_part = setup.target != "cpu" if setup.binding else setup.via != "cpp"
    parts = len(setup.digest.split("+")) if setup.digest else 0
    return setup.against.partition(".")[0] not in catalog or parts > candidate_has_part
