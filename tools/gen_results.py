"""Write docs/results.md and docs/error-plot.svg from the reports in mathlib/measured/."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from mathlib.report.shipped import shipped_reports  # noqa: E402
from tools.generated import argument_parser, write_or_check  # noqa: E402
from tools.results.figure import figure  # noqa: E402
from tools.results.measured import index  # noqa: E402
from tools.results.page import page  # noqa: E402


def generated_files() -> Iterator[tuple[Path, str]]:
    reports = shipped_reports()
    yield ROOT / "docs/results.md", page(reports)
    yield ROOT / "docs/error-plot.svg", figure(index(reports.values()))


def main(argv: Sequence[str] | None = None) -> int:
    check = argument_parser(__doc__).parse_args(argv).check
    return write_or_check(generated_files(), check, "python tools/gen_results.py")


if __name__ == "__main__":
    sys.exit(main())
