"""A sweep's finished points, one JSON line each, kept so that an interrupted sweep can resume."""

import hashlib
import os
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from tensix_sim import isa
from tensix_sim.base.diagnostics import BadInput, Location, bad_input
from tensix_sim.base.files import locked, require_writable
from tensix_sim.device.capture import Capture
from tensix_sim.run.options import Options
from tensix_sim.studies.model_subject import MODEL_OPTIONS, ModelSubject
from tensix_sim.studies.sources import kernel_sources
from tensix_sim.studies.subject import Outcome, Subject

SCHEMA = 1
_FORMAT = "tensix-sim sweep journal"
_MAX_HEADER_BYTES = 4096


class _Header(msgspec.Struct):
    format: str
    schema: int
    study: str = ""


class Entry(msgspec.Struct):
    trial: str
    point: dict[str, Any]
    outcome: Outcome


def _line(entry: Entry) -> bytes:
    return msgspec.json.encode(entry, enc_hook=str) + b"\n"


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, enc_hook=repr, order="sorted")).hexdigest()


def study_digest(subject: Subject, accuracy: bool) -> str | None:
    """Of all but the point that decides an outcome. None for Python objects, whose text is unknown."""
    if isinstance(subject, ModelSubject):
        own = {name: subject.options.get(name) for name in MODEL_OPTIONS}
        rest = {name: value for name, value in subject.options.items() if name not in own}
        return digest([subject.model, own, Options.of(**rest), _simulator_digest()])
    program = subject.program
    if not isinstance(program, Path | isa.RowProgram | Capture):
        return None
    if isinstance(program, Capture):
        text: object = hashlib.sha256(msgspec.msgpack.encode(program)).hexdigest()
    else:
        text = kernel_sources(program) if isinstance(program, Path) else isa.to_tasm(program)
    arrays = {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in subject.arrays.items()}
    return digest([text, arrays, Options.of(**subject.options), accuracy, _simulator_digest()])


def _simulator_digest() -> str:
    simulator = hashlib.sha256()
    for file in sorted(Path(__file__).parents[1].rglob("*")):
        if file.suffix not in ("", ".pyc"):
            simulator.update(file.read_bytes())
    return simulator.hexdigest()


def read_journal(path: Path) -> list[Entry]:
    """Its finished points. The header, and a line that a kill cut short, are passed over."""
    entries = []
    for line in path.read_bytes().splitlines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            entries.append(msgspec.json.decode(line, type=Entry))
    return entries


class Journal:
    """`finished` holds what earlier runs left, by the digest of the trial. Sweeps may share one at once."""

    def __init__(self, path: Path, study: str) -> None:
        require_writable(path)
        self.path = path
        self._header = msgspec.json.encode(_Header(_FORMAT, SCHEMA, study)) + b"\n"
        self._entries: list[Entry] = []
        with self._opened():
            self._entries = read_journal(path)
        self.finished = {entry.trial: entry.outcome for entry in self._entries}

    def add(self, trial: str, point: Mapping[str, Any], outcome: Outcome) -> None:
        entry = Entry(trial, dict(point), outcome)
        with self._opened() as file:
            file.write(_line(entry))
        self._entries.append(entry)

    def remove(self) -> None:
        with locked(self.path):
            self.path.unlink(missing_ok=True)

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        """The file, ready for a new line, even if a kill cut it short or a twin sweep has removed it."""
        try:
            with locked(self.path), open(self.path, "a+b") as file:
                file.seek(0)
                first = file.readline(_MAX_HEADER_BYTES).removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
                if not self._header.startswith(first):
                    raise self._refusal(first)
                if first != self._header:
                    file.write(self._header[len(first) :] + b"".join(map(_line, self._entries)))
                file.seek(-1, os.SEEK_END)
                file.write(b"\n" * (file.read() != b"\n"))
                file.flush()
                yield file
        except OSError as error:
            raise self._error(f"cannot write the journal: {error.strerror}") from None

    def _refusal(self, first_line: bytes) -> BadInput:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            header = msgspec.json.decode(first_line, type=_Header)
            if header.format == _FORMAT and header.schema != SCHEMA:
                return self._error(f"the journal has schema {header.schema}; this release reads {SCHEMA}")
            if header.format == _FORMAT:
                return self._error("the journal is of another program text, inputs, options or release")
        return self._error("this file is not a sweep's journal")

    def _error(self, message: str) -> BadInput:
        return bad_input("bad-journal", message, "name another file with --journal", Location(str(self.path)))
