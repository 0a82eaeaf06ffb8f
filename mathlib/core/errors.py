"""Errors whose message names the cause and the cure. The command line prints them and exits 2."""

from collections.abc import Iterable


class MathlibError(Exception):
    """Base of every error that mathlib raises on purpose."""


class UsageError(MathlibError, ValueError):
    """A name, option or file that cannot be used as given."""


class UnsupportedError(MathlibError, TypeError):
    """No implementation serves this function with these types, back end or accuracy."""


class NeedsTargetError(UnsupportedError):
    """A recipe was traced for no target, but asks what its target has."""


class MissingInstructionError(UnsupportedError):
    """A recipe uses an instruction that the target does not have."""


class MissingToolError(MathlibError, RuntimeError):
    """A GPU, compiler, library or bitcode file is absent or unusable."""


class MissingModuleError(MissingToolError, ModuleNotFoundError):
    """Also an ImportError, so that an optional import of a kernel language can be guarded in the usual way."""


class UnusableGpuError(MissingToolError):
    """What is installed for the GPU does not work."""


class CandidateError(MathlibError, RuntimeError):
    """The user's own function or reference failed, or returned something that cannot be judged."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known names, with a leading space, or nothing."""
    import difflib

    nearest = difflib.get_close_matches(name, list(known), n=3)
    return f" Did you mean {' or '.join(nearest)}?" if nearest else ""
