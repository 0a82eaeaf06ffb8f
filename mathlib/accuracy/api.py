"""`mathlib.measure`."""

from collections.abc import Callable, Mapping
from typing import Any

from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.results.measurement import Measurement
from mathlib.core.errors import UsageError
from mathlib.core.numbers import parse_ranges
from mathlib.core.request import KEYWORDS, Request


def measure(
    function: str | Callable[..., Any],
    against: str | Callable[..., Any] | None = None,
    *,
    dtype: Any = None,
    target: str | None = None,
    emulate: bool = False,
    via: str | None = None,
    ftz: bool | None = None,
    range: Any = None,
    samples: int | None = None,
    exhaustive: bool = False,
    search: float | None = None,
    budget: int | None = None,
    seed: int = 0,
    implementation: str | None = None,
    result_dtype: Any = None,
    max_ulp: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    stored_as: Any = None,
    request: Request | Mapping[str, Any] | str | None = None,
    constants: Mapping[str, Any] | None = None,
) -> Measurement:
    """Measure the error of a library function, or of your own.

    Args:
        function: A catalog name. Or, with `against`: a Triton, Numba or CuTe DSL device function, a CUDA C++
            expression in `x` (and `y`...), or an elementwise function of CuPy, torch, JAX or NumPy arrays.
        against: A catalog name; a formula in x, y, z and w, such as `"x*tanh(log1p(exp(x)))"`; a function of mpmath
            numbers; an `array_reference`; or another kernel: a Triton or Numba function, or a `kernel_reference`.
        dtype: float32 unless named.
        target: cuda, hip or cpu, with or without an architecture. By default the GPU that is present.
        emulate: Run AMD's ocml without an AMD GPU.
        via: cpp, triton, numba or cute for a library function; numpy, cupy, torch or jax for a function of arrays.
        ftz: Compile with flush-to-zero, and count flushed float32 and bfloat16 subnormals apart. None is the
            compiler's default, under which a gate excuses no flushing.
        range: A closed interval `(lo, hi)`, or a list with one for each argument.
        samples: Take this many inputs: edge cases, then seeded random ones.
        exhaustive: Take every input. That is the default wherever it is quick.
        search: Look for the worst case for this many seconds.
        budget: Look for it with this many inputs. The same seed and budget give the same result.
        seed: For sampling and searching.
        implementation: Measure one of the implementations that `mathlib show` lists.
        result_dtype: What your function returns, if not `dtype`. ULPs are this type's.
        max_ulp, rtol, atol: A gate. Each input passes if it meets `max_ulp` or `rtol`, or errs by at most `atol`.
            `passes_gate` has the verdict, and `gate_error` the largest error beyond `atol`.
        stored_as: A gate in place of `max_ulp` and `rtol`. Rounded to this type, each result must be one of the two
            neighbours of the exact value; for float32 and float64, within 4 ULP.
        request: A kernel's accuracy request, as in `"rtol=2**-9,range=:0"` or `dict(rtol=2**-9)`. It selects among a
            library function's implementations, limits the inputs to its range, and is the gate unless one is given.
        constants: Values for the other parameters of your function and of `against`, as in `{"beta": 1}`.

    Returns:
        The measurement. For a function with several outputs, that of the worst, where a special mismatch outranks any
        error; `"sincos.cos"` names one output.
    """
    from mathlib.accuracy import user_code
    from mathlib.accuracy.planning.plan import plan
    from mathlib.accuracy.running import runner, workers

    measured: Any = function
    if str(getattr(against, "__module__", "")).startswith("mathlib.reference"):
        against = user_code.name_of(against)
    if isinstance(function, str) and against is not None and not all(map(str.isidentifier, function.split("."))):
        measured = user_code.Expression(function)
    query = Query(
        functions=(measured,),
        dtypes=() if dtype is None else (dtype,),
        against=against,
        target=target,
        emulate=emulate,
        via=None if via is None else str(via).strip().lower(),
        ftz=ftz,
        ranges=parse_ranges(range),
        samples=samples,
        exhaustive=exhaustive,
        search=search,
        budget=budget,
        seed=seed,
        implementation=implementation,
        result_dtype=result_dtype,
        request=_request(request),
        gate=Request.of(max_ulp, rtol, atol, stored_as=stored_as),
        constants=constants,
    )
    jobs = plan(query).jobs
    if len({(job.setup.function.partition(".")[0], job.setup.arg_types, job.setup.digest) for job in jobs}) > 1:
        raise UsageError("measure() takes one function, dtype and implementation. Name them, or use `mathlib report`.")
    with workers.open_workers() as pool:
        return max(runner.run(jobs, pool), key=_badness)


def _request(given: Request | Mapping[str, Any] | str | None) -> Request | None:
    if given is None or isinstance(given, Request):
        return given
    if isinstance(given, str):
        return Request.parse(given)
    if not isinstance(given, Mapping) or not set(given) <= set(KEYWORDS):
        raise UsageError(f"request must be text such as 'rtol=2**-9', or a dict of {', '.join(KEYWORDS)}: {given!r}.")
    return Request(**given)


def _badness(result: Measurement) -> tuple[bool, bool, float]:
    error = result.gate_error if result.setup.gate else result.max_ulp
    return not result.passes_gate, result.special_mismatches > 0, error
