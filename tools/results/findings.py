"""The inputs at which a library breaks a promise, each with a command that shows it."""

from collections.abc import Sequence

from mathlib.accuracy.results.measurement import Measurement
from mathlib.accuracy.results.tally import Case
from mathlib.report import phrases
from mathlib.report.layout import escape_markdown
from tools.results.measured import LIBRARIES, Index, backend_of

_EXCEEDED = """\
Each command shows the worst input found. Where a call is promoted or composed, the bound is the one for the vendor's
function of that name. A bound marked "derived" follows from the vendor's float32 bound. A "modelled" result
depends on the emulator's hardware approximations, so a real GPU may differ.

- NVIDIA's guide says that its bounds come from tests that are not exhaustive, and that they are not guaranteed.
- An absolute bound counts as exceeded only if the result is that far from both the exact and the correctly rounded
  value. `fast_log10f` is at most its 2^-24 from the latter, which seems to be how NVIDIA measures.
- `fast_cosf` is held to the 2^-21.19 of the CUDA 13.0 guide, and meets it. A later edition prints 2^-21.41.
- AMD prints 2 ULP for float32 `y0` and `y1` and 6 for float16, the reverse of `j0` and `j1`. The columns look swapped,
  and both functions are within 6 ULP."""
_MISMATCHES = """\
A wrong NaN, infinity or sign of zero, which includes overflowing one input too soon or too late. The `fast_` functions
do not promise C's special values. Where an argument is `nan`, the result may be wrong for only some NaNs."""


def exceeded(results: Index) -> list[str]:
    rows = [
        _row(
            result,
            case,
            phrases.amount(case.error(claim.measure), claim.measure),
            f"{claim}{', derived' * claim.source.startswith('derived')}",
        )
        for result in results.values()
        for claim, case in result.violations.items()
    ]
    return _listing(_EXCEEDED, ("error", "bound"), rows) if results else []


def mismatches(results: Index) -> list[str]:
    rows = [
        _row(result, case, phrases.value(case.got), phrases.value(case.expected))
        for result in results.values()
        if (case := result.tally.special_example)
    ]
    return _listing(_MISMATCHES, ("got", "expected"), rows) if results else []


def eval_line(result: Measurement, case: Case) -> str:
    target = f"{result.target} --emulate" if result.emulated else backend_of(result)
    arguments = " ".join(map(phrases.value, case.args))
    return f"mathlib eval {result.function} {arguments} --target {target} --dtype {result.dtype}"


def _row(result: Measurement, case: Case, *figures: str) -> str:
    binding = f", {result.setup.binding}" * (result.setup.binding not in (None, "native"))
    version = f" of {result.setup.bitcode.partition(',')[0]}" if result.setup.bitcode else ""
    library = LIBRARIES[backend_of(result)] + version + binding + ", modelled" * bool(result.setup.approximations)
    cells = (result.function, library, *figures)
    return f"| {' | '.join(map(escape_markdown, cells))} | `{eval_line(result, case)}` |"


def _listing(lead: str, figures: Sequence[str], rows: Sequence[str]) -> list[str]:
    heading = f"| function | library | {' | '.join(figures)} | command |\n" + "| --- " * (len(figures) + 3) + "|"
    return [lead, "\n".join([heading, *rows])] if rows else ["None was found."]
