"""A run as `profile_log_device.csv`, the log of TT-Metalium's device profiler."""

import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from tensix_sim.trace.model import NONE, THREADS, Trace
from tensix_sim.views.spreadsheet import cell

# By Metalium's convention the reader runs on NCRISC and the writer on BRISC.
PROCESSORS = {
    "reader": "NCRISC",
    "unpack": "TRISC_0",
    "math": "TRISC_1",
    "pack": "TRISC_2",
    "writer": "BRISC",
}
_HEADER = (
    "PCIe slot, core_x, core_y, RISC processor type, timer_id, time[cycles since reset], data, run host ID, "
    "trace id, trace id counter, zone name, type, source line, source file, meta data"
)
_SUMMED_WAITS = {"unpack": "CB-COMPUTE-WAIT-FRONT", "pack": "CB-COMPUTE-RESERVE-BACK"}


class _Mark(NamedTuple):
    time: int
    zone: str
    kind: str
    data: int = 0
    line: int = 0
    file: str = "tensix-sim"


def architecture(trace: Trace) -> str:
    return {"wormhole": "wormhole_b0"}.get(trace.config["arch"], str(trace.config["arch"]))


def worker_cores(trace: Trace) -> int:
    parameters = trace.config["parameters"]
    return int(parameters["grid.x"] * parameters["grid.y"])


def device_csv(trace: Trace) -> str:
    """The firmware is not simulated, so its zones coincide with the kernel's. `tt.zone`s need events."""
    clock = round(trace.config["parameters"]["clock.mhz"])
    lines = [
        f"ARCH: {architecture(trace)}, CHIP_FREQ[MHz]: {clock}, Max Compute Cores: {worker_cores(trace)}"
    ]
    return "\n".join([*lines, _HEADER, *(",".join(map(_field, row)) for row in _rows(trace)), ""])


def _rows(trace: Trace) -> Iterator[tuple[object, ...]]:
    zones = _users_zones(trace)
    for number, launch in enumerate(trace.summary.launches):
        for span in launch.spans:
            processor = PROCESSORS[span.thread]
            outer, inner = (f"{processor.partition('_')[0]}-{zone}" for zone in ("FW", "KERNEL"))
            marks = [_Mark(span.start, zone, "ZONE_START") for zone in (outer, inner)]
            marks += zones.get((number, span.core, span.thread), [])
            marks += [_Mark(span.end, zone, "ZONE_END") for zone in (inner, outer)]
            if span.thread in _SUMMED_WAITS:
                marks.append(_Mark(span.end, _SUMMED_WAITS[span.thread], "ZONE_TOTAL", span.buffer_waits))
            place = (0, *trace.summary.cores[span.core].node, processor)
            for time, zone, kind, data, line, file in marks:
                timer = zlib.crc32(zone.encode(errors="replace")) & 0xFFFF
                yield (*place, timer, time, data, number + 1, "", "", zone, kind, line, file, "")


def _users_zones(trace: Trace) -> dict[tuple[int, int, str], list[_Mark]]:
    """By launch, core and thread."""
    events, zones = trace.events, dict[tuple[int, int, str], list[_Mark]]()
    for event, number in enumerate(events.instruction if events else ()):
        info = trace.instructions[number]
        if events and info.kind == "Zone" and events.stall[event] == NONE:
            edge, _, name = info.text.partition(": ")
            kind = "ZONE_START" if edge == "zone begins" else "ZONE_END"
            marks = zones.setdefault((info.launch, events.core[event], THREADS[events.thread[event]]), [])
            marks.append(_Mark(events.start[event], name, kind, 0, info.line, info.file))
    return zones


def _field(value: object) -> str:
    """The vendor's reader splits at commas and knows no quoting."""
    return cell(re.sub(r'[\s,"]', "_", str(value)))
