"""Plain words for what the trace calls by key."""

import re

from tensix_sim.analysis.accuracy import Accuracy
from tensix_sim.run.bundled import FOLDER
from tensix_sim.trace.model import MAX_KEPT_TILES, Trace

_WAITS = {
    "cb_full": "room in buffer '{}'",
    "cb_empty": "tiles in buffer '{}'",
    "src_full": "a free Src bank",
    "src_empty": "operands in Src",
    "dst_full": "a free Dst section",
    "dst_empty": "a finished Dst section",
    "noc_read": "its reads to land",
    "noc_write": "its writes to get through",
    "semaphore": "a semaphore",
    "mailbox": "a mailbox",
}
_WORK = {
    "sfpu": "running the SFPU",
    "fpu": "running the FPU",
    "unpack": "unpacking",
    "pack": "packing",
    "noc": "issuing transfers",
    "risc": "on its own calls and stores",
}
MEASURES = {
    "PCC": ("pcc", ".6f"),
    "gain": ("gain", ".4f"),
    "rel. RMS": ("rel_rms", ".2e"),
    "max error": ("max_abs_error", ".3g"),
    "max ULP": ("max_ulp", ".3g"),
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A user's text without the control characters that a terminal would obey."""
    return _CONTROL.sub("\ufffd", text)


def with_short_paths(text: str) -> str:
    """With bundled programs named as in the repository."""
    return text.replace(str(FOLDER), "programs")


def sentence(phrase: str) -> str:
    return f"{phrase[:1].upper()}{phrase[1:]}."


def figure(value: object, style: str) -> str:
    """A table's cell, with a dash for what is undefined."""
    return "-" if value is None else format(value, style)


def accuracy_cells(accuracy: Accuracy) -> list[str]:
    """One for each of `MEASURES`."""
    return [figure(getattr(accuracy, name), style) for name, style in MEASURES.values()]


def output_label(name: str, accuracy: Accuracy | None) -> str:
    differing = accuracy.nonfinite_mismatches if accuracy else 0
    return f"{name} ({differing:,} inf/NaN differ)" if differing else name


def waiting_for(stall_reason: str) -> str:
    """What a stall waits for: "room in buffer 'out'"."""
    kind, _, buffer = stall_reason.partition(":")
    return _WAITS.get(kind, kind).format(buffer)


def absences(trace: Trace) -> dict[str, str]:
    """Why a tile has no values to show, for each `Absence`."""
    reasons = {
        "unkept": (
            f"Its values were not kept: a trace has only a run's first {MAX_KEPT_TILES} whole tiles."
            if len(trace.tiles) >= MAX_KEPT_TILES
            else "The trace has no values for it: the run did not record it as one whole tile."
        ),
        "later": "Its values were not kept: a trace has only the first tile that an instruction writes.",
        "foreign": (
            "No instruction of this core wrote this page: another core sent it, or it was in L1 already. "
            "A trace has a tile's values only on the core that read or made it."
        ),
    }
    if trace.config.get("timing_only"):
        return dict.fromkeys(reasons, "This run computed no values: it was timed only.")
    return reasons


def thread_name(thread: str) -> str:
    return f"the {thread}" if thread in ("reader", "writer") else f"the {thread} thread"


def verdict(trace: Trace) -> str:
    """What limits a run, in one sentence."""
    if any(found.code == "deadlock" for found in trace.diagnostics):
        return "The run hangs, so its cycles count only up to the hang."
    return _bottleneck_sentence(trace)


def _bottleneck_sentence(trace: Trace) -> str:
    summary = trace.summary
    parts = [
        (cycles, what, line.line, line.file)
        for line in summary.lines
        if line.thread == summary.bottleneck
        for what, cycles in [
            *((_WORK.get(unit, unit), cycles) for unit, cycles in line.units.items()),
            *(
                (f"waiting for {waiting_for(key)}", cycles)
                for key, cycles in line.stalls.items()
                if key.startswith("noc_")
            ),
        ]
    ]
    if not parts:
        return "No thread did any work."
    totals = {what: sum(part[0] for part in parts if part[1] == what) for _, what, *_ in parts}
    main = max(totals, key=totals.__getitem__)
    *_, line, file = max(part for part in parts if part[1] == main)
    share = totals[main] / summary.cycles
    limit, place = thread_name(summary.bottleneck), trace.line_name(file, line)
    return f"The limit is {limit}: it spends {share:.0%} of the run {main}, most at {place}."
