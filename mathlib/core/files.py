"""Paths as users type them, atomic writes, and the disk cache built on those."""

import errno
import hashlib
import os
import re
import stat
import tempfile
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from mathlib.core.errors import UsageError

_CHECKSUM_BYTES = 32
_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(\d+)(?:/task/\d+)?)/fd/(\d+)")
_MOST_LINKS = 40


def user_path(text: str | os.PathLike[str]) -> Path:
    """With ~ expanded as a shell would, and absolute, so that no later change of directory moves it."""
    return Path(os.path.expanduser(text)).absolute()


def output_path(text: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> Path:
    """The file that an -o option names. It must be writable, and none of the command's `inputs`."""
    if os.path.basename(text) in ("", ".", ".."):
        raise UsageError(f"cannot write {os.fspath(text)!r}: it names a folder. Add the name of a file.")
    path = Path(os.path.expanduser(text))
    check_writable(path)
    check_not_input(path, inputs)
    return path.absolute()


def check_not_input(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_file() and any(os.path.exists(each) and path.samefile(each) for each in inputs):
        raise UsageError(f"{path} is an input of this command, and would be overwritten. Give -o another file.")


def write_atomically(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the whole new one, even if this process is killed."""
    data = content.encode() if isinstance(content, str) else content
    if is_stream(path):
        descriptor = _own_descriptor(path)  # Opening it again would lose its position, or empty a file behind it.
        with open(path, "ab") if descriptor is None else open(descriptor, "wb", closefd=False) as stream:
            stream.write(data)
        return
    path = Path(os.path.realpath(path))
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        scratch.touch()
        with suppress(FileNotFoundError, PermissionError):
            old = path.stat()
            scratch.chmod(stat.S_IMODE(old.st_mode))
            os.chown(scratch, old.st_uid, old.st_gid)
        scratch.write_bytes(data)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def digest_of(paths: Iterable[Path], root: Path) -> str:
    """Of the files' contents and their names below `root`. Not of their times, which git and copying change."""
    digest = hashlib.sha256()
    for path in paths:
        digest.update(f"\0{path.relative_to(root).as_posix()}\0".encode() + path.read_bytes())
    return digest.hexdigest()


def cache_dir() -> Path:
    if chosen := os.environ.get("MATHLIB_CACHE_DIR"):
        return user_path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mathlib"


def cached(key: str, build: Callable[[], bytes]) -> bytes:
    """The result of `build`, kept on disk under `key`, which must spell out everything the result depends on.

    Concurrent runs may both build, but never read half an entry. A damaged entry is rebuilt, and a cache that cannot
    be written costs only time.
    """
    path = cache_dir() / hashlib.sha256(key.encode()).hexdigest()
    with suppress(OSError):
        entry = path.read_bytes()
        if hashlib.sha256(entry[_CHECKSUM_BYTES:]).digest() == entry[:_CHECKSUM_BYTES]:
            return entry[_CHECKSUM_BYTES:]
    content = build()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, hashlib.sha256(content).digest() + content)
    return content


def check_writable(path: Path) -> None:
    """Fail now, rather than after the work whose result would go there."""
    try:
        with suppress(FileNotFoundError):
            path.stat()  # fails on a loop of links
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        if (descriptor := _own_descriptor(path)) is not None:
            os.write(descriptor, b"")
        elif not is_stream(path):
            tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}. Choose a file in a folder that you can write."
        ) from error


def is_stream(path: Path) -> bool:
    """A device, a pipe or an open descriptor such as /dev/stdout, which must be written to and not replaced."""
    return (path.exists() and not path.is_file()) or _own_descriptor(path) is not None


def _own_descriptor(path: Path) -> int | None:
    """The number of this process's file descriptor that the path leads to, through any links."""
    for _ in range(_MOST_LINKS):
        path = Path(os.path.realpath(path.parent), path.name)
        if (found := _DESCRIPTOR.fullmatch(str(path))) and found[1] in (None, str(os.getpid())):
            return int(found[2])
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
