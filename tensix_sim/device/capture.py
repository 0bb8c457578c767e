"""A script's run as data, from which it can be simulated again with no ttnn, and the file that keeps it."""

import gzip
import zlib
from typing import Any

import msgspec

from tensix_sim.base.diagnostics import BadInput, Location, bad_input
from tensix_sim.base.files import PathLike, replacing, require_readable
from tensix_sim.cxx import Kernel, NocMap
from tensix_sim.cxx.loader import Images
from tensix_sim.device.cards import Card
from tensix_sim.device.steps import Step

SCHEMA = 1
_TITLE = b"tensix-sim ttnn run, schema "


class Capture(msgspec.Struct):
    """It ran on `chip`, with `overrides`. `images` are the built `kernels`, by their number."""

    script: str
    card: Card
    chip: str
    overrides: dict[str, Any] = {}
    noc_map: NocMap | None = None
    kernels: list[Kernel] = []
    images: dict[int, Images] = {}
    sources: dict[str, str] = {}
    steps: list[Step] = []

    def __repr__(self) -> str:
        return f"<Capture of {self.script}: {len(self.steps):,} steps>"


def save_capture(capture: Capture, path: PathLike) -> None:
    """A line that gives the schema, and then MessagePack, compressed with gzip."""
    with replacing(path) as file:
        file.write(b"%s%d\n" % (_TITLE, SCHEMA))
        file.write(gzip.compress(msgspec.msgpack.encode(capture), compresslevel=1, mtime=0))


def is_capture(path: PathLike) -> bool:
    require_readable(path)
    try:
        with open(path, "rb") as file:
            return file.read(len(_TITLE)) == _TITLE
    except OSError as error:
        raise _bad_file(path, f"cannot read it: {error.strerror}", "check its permissions") from None


def load_capture(path: PathLike) -> Capture:
    if not is_capture(path):
        raise _bad_file(path, "this is not a saved run", "`tensix-sim ttnn SCRIPT.py --save FILE` makes one")
    with open(path, "rb") as file:
        schema = file.readline(2 * len(_TITLE)).removeprefix(_TITLE).strip().decode(errors="replace")
        if schema != str(SCHEMA):
            raise _bad_file(path, f"this run has schema {schema}, and we read {SCHEMA}", "upgrade tensix-sim")
        try:
            return msgspec.msgpack.decode(gzip.GzipFile(fileobj=file).read(), type=Capture)
        except (OSError, EOFError, zlib.error, msgspec.DecodeError) as error:
            raise _bad_file(path, f"this saved run is damaged: {error}", "save it again") from None


def _bad_file(path: PathLike, message: str, fix: str) -> BadInput:
    return bad_input("bad-file", message, fix, Location(str(path)))
