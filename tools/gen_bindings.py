"""Write the stubs, the header and the function reference from the catalog and the signature tables."""

import importlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from mathlib.catalog import FUNCTIONS  # noqa: E402
from mathlib.dispatch import BACKENDS, bind  # noqa: E402
from tools.bindgen import tables  # noqa: E402
from tools.generated import argument_parser, write_or_check  # noqa: E402

EMITTERS = ("triton_stubs", "numba_stubs", "cpp_header", "cpp_codes", "reference_stubs", "function_reference")


def bind_everything() -> None:
    """Fails on a symbol that is missing from a table, or whose types disagree with it."""
    for backend in BACKENDS:
        for function in FUNCTIONS.values():
            for signature in function.signatures:
                for pointer_outputs in (True, False):
                    bind(function.name, signature.args, backend, pointer_outputs=pointer_outputs)


def generated_files(emitters: Sequence[str], refresh: bool) -> Iterator[tuple[Path, str]]:
    if refresh:
        for backend in BACKENDS.values():
            yield backend.table_path, tables.refreshed(backend).text()
    bind_everything()
    for emitter in emitters:
        for path, text in importlib.import_module(f"tools.bindgen.{emitter}").files().items():
            yield ROOT / path, text


def main(argv: Sequence[str] | None = None) -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--refresh", action="store_true", help="first read the installed bitcode into the tables")
    parser.add_argument("--only", action="append", choices=EMITTERS, help="run only this emitter")
    options = parser.parse_args(argv)
    files = generated_files(options.only or EMITTERS, options.refresh)
    return write_or_check(files, options.check, f"python tools/gen_bindings.py{' --refresh' * options.refresh}")


if __name__ == "__main__":
    sys.exit(main())
