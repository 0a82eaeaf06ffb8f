"""Write the stubs, the C++ header and the function reference from the catalog and the signature tables.

The header is not committed. The package build, tools/run.py and the tests write it with --header.
"""

import gc
import importlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from mathlib.core.files import write_atomically  # noqa: E402
from mathlib.cpp import freshness  # noqa: E402
from tools.generated import argument_parser, write_or_check  # noqa: E402

EMITTERS = ("language_stubs", "reference_stubs", "function_reference")
"""Those whose files are committed."""


def committed_files(emitters: Sequence[str], refresh: bool) -> Iterator[tuple[Path, str]]:
    # Imported late, so that --header is quick if there is nothing to do, and needs only the build's dependencies.
    from mathlib.catalog import FUNCTIONS
    from mathlib.dispatch import BACKENDS, bind
    from tools.bindgen import tables

    if refresh:
        for backend in BACKENDS.values():
            yield backend.table_path, tables.refreshed(backend).text()
    # Fails on a symbol that is missing from a table, or whose types disagree with it.
    for backend_name in BACKENDS:
        for function in FUNCTIONS.values():
            for signature in function.signatures:
                for pointer_outputs in (True, False):
                    bind(function.name, signature.args, backend_name, pointer_outputs=pointer_outputs)
    for emitter in emitters:
        for path, text in importlib.import_module(f"tools.bindgen.{emitter}").files().items():
            yield ROOT / path, text


def header_files() -> Iterator[tuple[Path, str]]:
    """The stamp comes last, so that a run that is cut short leaves the header out of date."""
    digest = freshness.sources_digest()
    files = importlib.import_module("tools.bindgen.cpp_header").files()
    freshness.STAMP.unlink(missing_ok=True)
    for obsolete in set(freshness.GENERATED.rglob("*.hpp")).difference(files):
        obsolete.unlink(missing_ok=True)
    yield from files.items()
    write_atomically(freshness.STAMP, freshness.stamp_text(digest, files))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--refresh", action="store_true", help="first read the installed bitcode into the tables")
    parser.add_argument("--only", action="append", choices=EMITTERS, help="run only this emitter")
    parser.add_argument("--header", action="store_true", help="write only the header, and only if it is out of date")
    options = parser.parse_args(argv)
    command = f"python tools/gen_bindings.py{' --refresh' * options.refresh}"
    if options.header:
        if options.check or options.refresh or options.only:
            parser.error("--header takes no other option")
        return write_or_check(header_files(), False, command) if freshness.fault() else 0
    status = write_or_check(committed_files(options.only or EMITTERS, options.refresh), options.check, command)
    if status or options.check or options.only:
        return status
    return write_or_check(header_files(), False, command)


if __name__ == "__main__":
    gc.disable()  # Nearly all that is traced stays cached, so collecting only costs time.
    sys.exit(main())
