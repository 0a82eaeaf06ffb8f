"""What `against` means: a catalog name, a formula, a function of mpmath numbers, an array reference or a kernel."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mathlib.accuracy import user_code
from mathlib.accuracy.candidates.user import ArrayCandidate, first_to_accept
from mathlib.accuracy.gpu import Gpu
from mathlib.accuracy.inputs.space import Space
from mathlib.accuracy.oracles.arrays import ArrayOracle, ArrayReference
from mathlib.accuracy.oracles.formula import FormulaOracle
from mathlib.accuracy.oracles.kernel import KernelOracle, KernelReference
from mathlib.accuracy.oracles.oracle import CatalogOracle, Oracle, UserOracle
from mathlib.accuracy.oracles.user_reference.fitting import CHECKED_INPUTS
from mathlib.accuracy.planning.choosing import user_candidate
from mathlib.accuracy.planning.coverage import worth_tabulating
from mathlib.accuracy.planning.planned import PlannedCandidate
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.planning.selection import Overload, named_overloads, overloads_of
from mathlib.accuracy.planning.venue import Venue
from mathlib.accuracy.results.measurement import KERNEL_IS_EXACT, modelling
from mathlib.accuracy.running.job import MPMATH, NUMPY
from mathlib.accuracy.user_code.binding import inputs_of
from mathlib.catalog import Signature
from mathlib.catalog.function import row
from mathlib.core.errors import UsageError
from mathlib.core.floats import from_ordinals, to_float64
from mathlib.core.formats import (
    F32,
    F64,
    FORMATS,
    NARROW,
    TARGETS_ONLY,
    DType,
    Format,
    dtype_name,
    find_format,
    parse_dtype,
)
from mathlib.formula import Formula, parse
from mathlib.formula.definitions import ARITIES
from mathlib.formula.tree import VARIABLES
from mathlib.languages import language_of
from mathlib.reference.entry import OnArrays
from mathlib.reference.families import entry_for


@dataclass(frozen=True)
class Reference:
    label: str
    overload: Overload
    """With the types of the code that is measured, which the catalog need not have."""
    definition: Any = None
    """A `Formula` or the user's function. None for the catalog function of `overload`."""


def references_for_own_code(against: Any, dtypes: tuple[DType, ...] | None, result_dtype: Any) -> list[Reference]:
    """One for each dtype and output."""
    result = _result_format(result_dtype)
    if not (name := _catalog_name(against)):
        label, definition, arity = _defined(against)
        function = row(f"reference({', '.join(VARIABLES[:arity])})", "The user's reference.")
    # A format that no function computes in borrows the overloads of float32.
    borrowers = [dtype for dtype in dtypes or () if isinstance(dtype, Format) and dtype not in FORMATS]
    usual = dtypes and tuple(dtype for dtype in dtypes if dtype not in borrowers)
    lookups: list[tuple[tuple[DType, ...] | None, Format | None]] = [(usual, None)] if usual or not borrowers else []
    references = []
    for wanted, borrower in lookups + [((F32,), each) for each in borrowers]:
        overloads = named_overloads(name, wanted) if name else list(overloads_of(function, wanted))
        if not overloads:
            raise UsageError(f"{label} needs a floating-point dtype, such as float32.")
        for overload in overloads:
            typed = _retyped(overload, borrower, result)
            references.append(_of_catalog(overload.label, typed) if name else Reference(label, typed, definition))
    return references


def reference_for_library(overload: Overload, against: Any, result_dtype: Any) -> Reference:
    signature = overload.signature
    if (
        result_dtype is not None
        and (find_format(result_dtype) or parse_dtype(result_dtype)) != signature.results[overload.output]
    ):
        raise UsageError(
            f"{overload.label} of {signature.dtype} returns {signature.results[overload.output]}. "
            "result_dtype is for your own function, which may convert."
        )
    if against is None:
        return _of_catalog(overload.label, overload)
    if name := _catalog_name(against):
        for other in named_overloads(name, (signature.dtype,)):
            if (other.signature, other.output) == (signature, overload.output):
                return Reference(other.label, other)
        raise UsageError(f"{overload.label} cannot be measured against {name}, whose arguments or results differ.")
    label, definition, arity = _defined(against)
    has_one_float = len(signature.results) == 1 and isinstance(signature.results[0], Format)
    if not has_one_float or arity != len(signature.args):
        raise UsageError(f"{label} does not have the signature {signature}.")
    return Reference(label, overload, definition)


def choose_oracle(reference: Reference, planned: PlannedCandidate, space: Space, query: Query, venue: Venue) -> Oracle:
    overload, definition = reference.overload, reference.definition
    if definition is None:
        return CatalogOracle(overload.function, overload.signature, overload.output, judged_symbols=planned.symbols)
    if isinstance(definition, Formula):
        return FormulaOracle(definition, overload.signature)
    if isinstance(user_code.loaded(definition), ArrayReference):
        return _array_oracle(definition, overload.signature, planned.venue.gpu)
    if isinstance(loaded := user_code.loaded(definition), KernelReference) or language_of(loaded):
        return _kernel_oracle(reference, space, query, venue)
    oracle = UserOracle(definition, overload.signature).examined(space)
    if not worth_tabulating(overload.signature, space, query):
        return oracle
    (axis,) = space.axes
    ends = to_float64(from_ordinals([axis.first, axis.last], axis.dtype))
    lo, hi = np.where(np.isnan(ends), [-np.inf, np.inf], ends).tolist()
    try:
        table = oracle.reference.tabulate(lo, hi)
    except UsageError:
        if query.exhaustive and space.size > MPMATH.exhaustive_limit:
            raise
        return oracle
    is_default_sample = planned.venue.gpu is None and space.size > NUMPY.exhaustive_by_default and not query.exhaustive
    taken = query.samples or query.budget or (NUMPY.default_samples if is_default_sample and not query.search else None)
    return replace(oracle, table=table, checks_table=table.is_sampled and (taken or space.size) <= CHECKED_INPUTS)


def _kernel_oracle(reference: Reference, space: Space, query: Query, venue: Venue) -> KernelOracle:
    """It is planned as if it were the code under test."""
    if (result := reference.overload.signature.results[0]).is_coded:
        raise UsageError(f"a kernel cannot be the reference for {result} results. Convert both to float32.")
    plain = replace(query, via=None, implementation=None)
    kernel = user_candidate(reference.definition, reference.overload, space, plain, venue)
    details = kernel.details
    assumptions = (KERNEL_IS_EXACT, *details.get("assumptions", ()), *modelling(details.get("approximations", ())))
    return KernelOracle(kernel.candidate, kernel.venue.gpu, assumptions)


def _array_oracle(function: Any, signature: Signature, gpu: Gpu | None) -> ArrayOracle:
    if signature.results[0].bits > 32:
        raise UsageError("an array_reference is float64 too, so it cannot judge float64. Use a formula or mpmath.")
    code = ArrayCandidate(Signature((F64,) * len(signature.args), (F64,)), "numpy", function, is_reference=True)
    probe = [np.roll([0.75, -0.3, 2.5, 1.0], position) for position in range(len(signature.args))]
    code, place, _ = first_to_accept(code, [gpu, None] if gpu else [None], None, probe)
    return ArrayOracle(code, signature, place)


def _catalog_name(against: Any) -> str | None:
    """Text that is one name, unless that is a variable or a constant."""
    if not isinstance(against, str) or against.strip().lower() in (*VARIABLES, "pi", "e"):
        return None
    return against if all(map(str.isidentifier, against.strip().replace("::", ".").split("."))) else None


def _defined(against: Any) -> tuple[str, Any, int]:
    """The label, the definition and the arity of a reference that is not in the catalog."""
    if isinstance(against, str | Formula):
        formula = parse(against) if isinstance(against, str) else against
        return formula.text, formula, formula.arity
    if not callable(against):
        raise UsageError(
            f"against must be a catalog name, a formula, a function of mpmath numbers or an array_reference, "
            f"not {against!r}."
        )
    return user_code.name_of(against), against, _arity(user_code.loaded(against), user_code.constants_of(against))


def _arity(function: Any, constants: Mapping[str, Any]) -> int:
    inner = function.function if isinstance(function, ArrayReference | KernelReference) else function
    if isinstance(count := getattr(inner, "nin", None), int):  # a ufunc
        return count
    needed = inputs_of(inner, constants)
    if len(needed) > len(VARIABLES):
        raise UsageError(f"a reference may take at most {len(VARIABLES)} arguments, not {len(needed)}.")
    return max(len(needed), 1)


def _result_format(result_dtype: Any) -> Format | None:
    result = None if result_dtype is None else find_format(result_dtype)
    if result_dtype is not None and result is None:
        names = ", ".join(fmt.name for fmt in (*FORMATS, *NARROW, *TARGETS_ONLY))
        raise UsageError(
            f"result_dtype must be a floating-point type or a small integer, not {dtype_name(result_dtype)!r}. "
            f"Use one of {names}."
        )
    return result


def _retyped(overload: Overload, argument: Format | None, result: Format | None) -> Overload:
    def typed(dtypes: tuple[DType, ...], fmt: Format | None) -> tuple[DType, ...]:
        return tuple(fmt if fmt and isinstance(dtype, Format) else dtype for dtype in dtypes)

    args, results = overload.signature.args, overload.signature.results
    if result and not any(isinstance(dtype, Format) for dtype in results):
        raise UsageError(f"{overload.label} returns {results[0]}, so it takes no result_dtype.")
    return replace(overload, signature=Signature(typed(args, argument), typed(results, result or argument)))


def _of_catalog(label: str, overload: Overload) -> Reference:
    """The catalog's quick paths take arguments of at most 32 bits, and round nothing that is exact in their type.

    Where a `result_dtype` breaks that, the function is judged as the formula that calls it.
    """
    function, signature = overload.function, overload.signature
    given, result = signature.dtype, signature.results[overload.output]
    if signature in function.signatures or not isinstance(result, Format):
        return Reference(label, overload)
    is_exact = isinstance(entry_for(function.name, overload.output), OnArrays)
    if not is_exact and given.bits <= 32:
        return Reference(label, overload)
    if function.name not in ARITIES:
        raise UsageError(f"{label} cannot be measured from {given} to {result}. Drop result_dtype, or use a formula.")
    return Reference(label, overload, parse(f"ml.{function.name}({', '.join(VARIABLES[: len(signature.args)])})"))
