"""Say which GPUs, toolkits and bitcode were found, and how to get what is missing."""

import argparse
import importlib
import importlib.metadata
import os
import platform
import shutil
import tempfile
import textwrap
import warnings
from collections.abc import Callable
from functools import partial

from mathlib.core.errors import MathlibError, MissingToolError, UnusableGpuError
from mathlib.core.files import cache_dir
from mathlib.core.version import __version__


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no options."""


def run(args: argparse.Namespace) -> int:
    print(f"mathlib {__version__}, Python {platform.python_version()}, {platform.system()} {platform.machine()}\n")
    for name, purpose, probe in (*_PROBES, *_language_probes(), _TARGET_PROBE):
        _report(name, purpose, probe)
    return 0


def _report(name: str, purpose: str, probe: Callable[[], str]) -> None:
    """A broken installation can raise anything, and is what this command is run to explain."""
    try:
        with warnings.catch_warnings(action="ignore"):
            state, detail = "found", probe()
    except MathlibError as error:
        state, detail = "broken" if isinstance(error, UnusableGpuError) else "missing", f"Needed for {purpose}: {error}"
    except Exception as error:
        state, detail = "broken", f"Needed for {purpose}: {type(error).__name__}: {error}. Reinstall it."
    label = f"{name:<10} {state:<8} "
    width = max(shutil.get_terminal_size((1000, 0)).columns, 80) - len(label)
    lines = textwrap.wrap(" ".join(detail.split()), width, break_long_words=False, break_on_hyphens=False)
    print(label + f"\n{' ' * len(label)}".join(lines), flush=True)


def _libraries() -> str:
    names = ("numpy", "scipy", "mpmath", "ml_dtypes", "llvmlite")
    return ", ".join(f"{name} {importlib.import_module(name).__version__}" for name in names)


def _gpu() -> str:
    from mathlib.accuracy.gpu import find_gpu

    gpu = find_gpu()
    count = gpu.xp.cuda.runtime.getDeviceCount()
    others = f", one of {count} GPUs" if count > 1 else ""
    return f"{gpu.name} ({gpu.target}){others}, {gpu.toolkit}, CuPy {gpu.xp.__version__}"


def _nvrtc() -> str:
    from mathlib.cuda import nvrtc

    return nvrtc.version()


def _ocml() -> str:
    from mathlib.hip.bitcode import find_ocml

    bitcode = find_ocml()
    return f"{bitcode.path} ({bitcode.version})"


def _clang() -> str:
    from mathlib.hip.clang import find_clang

    return find_clang()


def _extra(distribution: str, module: str, extra: str) -> str:
    try:
        version = importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        raise MissingToolError(f'install the {extra} extra, as in `pip install ".[{extra}]"` in a clone.') from None
    importlib.import_module(module)
    return f"{distribution} {version}"


def _language_probes() -> list[tuple[str, str, Callable[[], str]]]:
    try:
        from mathlib.languages import LANGUAGES
    except Exception:  # The line for the libraries says what is broken.
        return []
    return [
        (each.title, f"mathlib.{name} and --via {name}", partial(_extra, each.distribution, f"mathlib.{name}", name))
        for name, each in LANGUAGES.items()
        if each.distribution
    ]


def _cache() -> str:
    folder = cache_dir()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise MissingToolError(f"cannot write to {folder} ({error.strerror}). Set MATHLIB_CACHE_DIR.") from None
    return str(folder)


def _default_target() -> str:
    from mathlib.accuracy.planning.query import Query
    from mathlib.accuracy.planning.venue import choose_venue

    venue = choose_venue(Query(), library_only=True)
    source = ", from MATHLIB_TARGET" * bool(os.environ.get("MATHLIB_TARGET"))
    return f"with no --target, `mathlib report` measures {venue.target}{' emulated' * bool(venue.bitcode)}{source}"


_PROBES: tuple[tuple[str, str, Callable[[], str]], ...] = (
    ("libraries", "everything", _libraries),
    ("GPU", "--target cuda or hip on hardware", _gpu),
    ("NVRTC", "compiling for NVIDIA GPUs", _nvrtc),
    ("ocml", "--target hip --emulate", _ocml),
    ("clang", "--expr with --emulate", _clang),
    ("Dask", "--cluster", partial(_extra, "distributed", "distributed", "cluster")),
    ("cache", "keeping compiled kernels between runs", _cache),
)
_TARGET_PROBE = ("target", "`mathlib report` with no --target", _default_target)
