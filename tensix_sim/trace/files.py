"""Trace files: Chrome's trace-event JSON, with the whole `Trace` under the key `tensix_sim`."""

import os

import msgspec

from tensix_sim.diagnostics import Location, bad_input
from tensix_sim.files import read_text, replacing
from tensix_sim.trace.chrome import chrome_events
from tensix_sim.trace.model import NONE, SCHEMA, THREADS, Trace

MAX_FILE_BYTES = 2 << 30


class _Version(msgspec.Struct):
    schema: int


class _File(msgspec.Struct):
    tensix_sim: msgspec.Raw


def save_trace(trace: Trace, path: str | os.PathLike[str]) -> None:
    encode = msgspec.json.Encoder().encode
    with replacing(path) as file:
        file.write(b'{"displayTimeUnit":"ns","traceEvents":[')
        for number, record in enumerate(chrome_events(trace)):
            file.write((b",\n" if number else b"\n") + encode(record))
        file.write(b'\n],"tensix_sim":' + encode(trace) + b"}\n")


def load_trace(path: str | os.PathLike[str]) -> Trace:
    at, fix = Location(str(path)), "write one with `tensix-sim run PROGRAM --trace FILE.json`"
    try:
        stored = msgspec.json.decode(read_text(path, MAX_FILE_BYTES), type=_File).tensix_sim
        if (schema := msgspec.json.decode(stored, type=_Version).schema) != SCHEMA:
            message = f"the trace has schema {schema}, and this release reads schema {SCHEMA}"
            raise bad_input("bad-trace", message, "upgrade tensix-sim", at)
        trace = msgspec.json.decode(stored, type=Trace)
    except (msgspec.DecodeError, RecursionError) as error:
        raise bad_input("bad-trace", f"this is not a whole tensix-sim trace: {error}", fix, at) from None
    if not _consistent(trace):
        raise bad_input("bad-trace", "the trace is damaged: its tables do not agree", fix, at)
    return trace


def _consistent(trace: Trace) -> bool:
    summary, events = trace.summary, trace.events
    if not (0 <= summary.last_core < len(summary.cores) and summary.threads.keys() == set(THREADS)):
        return False
    if events is None:
        return True
    indexes = [
        (events.core, 0, summary.cores),
        (events.thread, 0, THREADS),
        (events.instruction, 0, trace.instructions),
        (events.stall, NONE, trace.stall_reasons),
        (events.value, NONE, trace.tiles),
        (trace.hung, 0, events.start),
        ([info.launch for info in trace.instructions], 0, summary.launches),
    ]
    return (
        all(len(column) == len(events) for column in msgspec.structs.astuple(events))
        and all(
            lowest <= min(column) and max(column) < len(table) for column, lowest, table in indexes if column
        )
        and all(NONE <= cause < event for event, cause in enumerate(events.cause))
    )
