"""Reading and writing the user's files: clear errors, and output that appears whole or not at all."""

import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import BinaryIO

from tensix_sim.base.diagnostics import BadInput, Location, bad_input

PathLike = str | os.PathLike[str]


def require_readable(path: PathLike) -> None:
    """Refuses what is missing or is not a file."""
    if os.path.isdir(path):
        raise _file_error(path, "this is a folder, not a file", "name a file")
    if not os.path.exists(path):
        fix = did_you_mean(Path(path).name, files_in(Path(path).parent, (Path(path).suffix,)))
        raise bad_input("missing-file", "no such file", fix or "check the path", Location(str(path)))


def files_in(folder: PathLike, suffixes: tuple[str, ...]) -> list[str]:
    """The names with those endings; none if the folder cannot be listed."""
    with suppress(OSError, ValueError):
        return [name for name in os.listdir(folder) if name.endswith(suffixes)]
    return []


def did_you_mean(name: str, names: Iterable[str]) -> str | None:
    """The fix for a misspelt file, if any of `names` is near, whatever its ending."""
    by_stem = {os.path.splitext(each)[0]: each for each in names}
    nearest = get_close_matches(os.path.splitext(name)[0], by_stem, n=1)
    return f"did you mean '{by_stem[nearest[0]]}'?" if nearest else None


def read_text(path: PathLike, limit: int) -> str:
    """The text of a UTF-8 file of at most `limit` bytes, with no byte-order mark and with LF line ends."""
    require_readable(path)
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = "" if (too_large := os.path.getsize(path) > limit) else file.read(limit + 1)
    except UnicodeDecodeError:
        raise _file_error(
            path, "this is not UTF-8 text", "check the path, or save the file as UTF-8"
        ) from None
    except OSError as error:
        raise _file_error(path, f"cannot read it: {error.strerror}", "check its permissions") from None
    if too_large or len(text) > limit:
        raise bad_input(
            "limit", f"the file is larger than {limit:,} bytes", "check the path", Location(str(path))
        )
    return text


def require_writable(path: PathLike) -> None:
    """Refuses a path that cannot be written, so that a long run does not end in that error."""
    if "\0" in str(path):
        raise _file_error(repr(str(path)), "this is not a path", "name a file")
    target = Path(os.path.realpath(path))
    if os.path.isdir(target) or str(path).endswith(os.sep):
        raise _file_error(path, "this is a folder, not a file", "add a file name")
    if not os.path.isdir(target.parent):
        raise _file_error(path, f"the folder '{Path(path).parent}' does not exist", "create it first")
    exists = os.path.exists(target)
    if exists and not os.path.isfile(target):
        raise _file_error(path, "this is not an ordinary file", "name a file")
    if not os.access(target.parent, os.W_OK | os.X_OK) or (exists and not os.access(target, os.W_OK)):
        raise _file_error(
            path, "no permission to write it", "choose another place, or change its permissions"
        )


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only if the block succeeds."""
    require_writable(path)
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            yield file
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Keeps other processes that lock `path` waiting, so that none undoes what another adds to the file."""
    from filelock import FileLock

    target = Path(os.path.realpath(path))
    lock = FileLock(target.with_name(f".{zlib.crc32(os.fsencode(target.name)):08x}.lock"))
    try:
        lock.acquire()
    except OSError as error:
        raise _unwritable(path, error) from None
    try:
        yield
    finally:
        with suppress(OSError):  # a waiter notices that the file has gone, and makes another
            os.unlink(lock.lock_file)
        lock.release()


def write_atomically(path: PathLike, data: bytes | str) -> None:
    """Writes the whole of `data` (text as UTF-8), or leaves `path` as it was."""
    with replacing(path) as file:
        file.write(data.encode(errors="backslashreplace") if isinstance(data, str) else data)


def _unwritable(path: PathLike, error: OSError) -> BadInput:
    fix = "check the path and the free space"
    return _file_error(path, f"cannot write it: {error.strerror or error}", fix)


def cache_folder(*names: str) -> Path | None:
    """A folder of the user's cache; None if the user has no place that can be written."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "tensix-sim", *names)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder.absolute() if os.access(folder, os.W_OK) else None


def _file_error(path: PathLike, message: str, fix: str) -> BadInput:
    return bad_input("bad-file", message, fix, Location(str(path)))
