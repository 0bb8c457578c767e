"""Trace files: Chrome's trace-event JSON, with the whole `Trace` under the key `tensix_sim`."""

import os
from collections.abc import Collection, Sized
from typing import Annotated

import msgspec

from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.base.files import read_text, replacing
from tensix_sim.trace.chrome import chrome_events
from tensix_sim.trace.model import NONE, SCHEMA, THREADS, Events, LaunchSummary, Summary, Trace

MAX_FILE_BYTES = 2 << 30
_MOST_CYCLES = 2**63
_MOST_PAGES = 2**24  # of a buffer, or of Dst
_TILE_BYTES = 32 * 32 * 4


class _Version(msgspec.Struct):
    schema: int


class _File(msgspec.Struct):
    tensix_sim: msgspec.Raw


class _Parameters(msgspec.Struct, rename=lambda name: name.replace("_", ".")):
    clock_mhz: Annotated[float, msgspec.Meta(gt=0)]
    grid_x: int
    grid_y: int


class _Config(msgspec.Struct):
    """What the views rely on finding in `Trace.config`."""

    program: str
    arch: str
    parameters: _Parameters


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
        msgspec.convert(trace.config, _Config)
    except (msgspec.DecodeError, RecursionError) as error:
        raise bad_input("bad-trace", f"this is not a whole tensix-sim trace: {error}", fix, at) from None
    if not (_summary_agrees(trace.summary) and (trace.events is None or _events_agree(trace, trace.events))):
        raise bad_input("bad-trace", "the trace is damaged: its tables do not agree", fix, at)
    return trace


def _index(column: Collection[int], table: Sized, lowest: int = 0) -> bool:
    """Whether every number in `column` is an index into `table`."""
    return not column or (lowest <= min(column) and max(column) < len(table))


def _summary_agrees(summary: Summary) -> bool:
    return (
        _index([summary.last_core], summary.cores)
        and 0 <= summary.cycles < _MOST_CYCLES
        and len(summary.banks) > 0
        and summary.threads.keys() == set(THREADS)
        and summary.bottleneck in THREADS
        and all(_launch_agrees(launch, summary) for launch in summary.launches)
    )


def _launch_agrees(launch: LaunchSummary, summary: Summary) -> bool:
    pages = [launch.dst_slots, *(buffer.pages for buffer in launch.buffers)]
    sizes = list(pages)
    for tensor in launch.tensors:
        sizes += [len(tensor.shape), tensor.tiles, *tensor.shape]
    times = [launch.start, launch.cycles]
    for span in launch.spans:
        times += [span.start, span.end, span.buffer_waits]
    return (
        min(sizes) > 0
        and max(pages) <= _MOST_PAGES
        and all(0 <= time < _MOST_CYCLES for time in times)
        and _index([span.core for span in launch.spans], summary.cores)
        and all(span.thread in THREADS for span in launch.spans)
    )


def _events_agree(trace: Trace, events: Events) -> bool:
    cycles = trace.summary.cycles
    return (
        all(len(column) == len(events) for column in msgspec.structs.astuple(events))
        and _index(events.core, trace.summary.cores)
        and _index(events.thread, THREADS)
        and _index(events.instruction, trace.instructions)
        and _index(events.stall, trace.stall_reasons, NONE)
        and _index(events.value, trace.tiles, NONE)
        and _index(trace.hung, events.start)
        and _index([info.launch for info in trace.instructions], trace.summary.launches)
        and all(NONE <= cause < event for event, cause in enumerate(events.cause))
        and all(0 <= start <= end <= cycles for start, end in zip(events.start, events.end, strict=True))
        and all(len(tile) == _TILE_BYTES for tile in trace.tiles)
        and _operands_exist(trace, events)
    )


def _operands_exist(trace: Trace, events: Events) -> bool:
    """Buffers and tensors are numbered within their launch."""
    launches = [trace.summary.launches[info.launch] for info in trace.instructions]
    return all(
        _index(buffers, launches[instruction].buffers, NONE)
        and _index([tensor], launches[instruction].tensors, NONE)
        for instruction, tensor, *buffers in set(
            zip(events.instruction, events.tensor, events.buffer, events.buffer_b, strict=True)
        )
    )
