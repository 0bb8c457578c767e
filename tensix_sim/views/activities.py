"""The few kinds of thing that a thread does with a cycle. Every timeline sorts its events into these."""

from typing import NamedTuple

from tensix_sim.trace.model import NONE, Events, InstructionInfo, Trace


class Activity(NamedTuple):
    key: str
    letter: str
    meaning: str


ACTIVITIES = (
    Activity("tile", "#", "tile work"),
    Activity("sfpu", "S", "SFPU work"),
    Activity("setup", "=", "set-up, handshakes"),
    Activity("input", "i", "waits for input"),
    Activity("room", "o", "waits for room"),
    Activity("noc", "n", "waits for NoC"),
    Activity("semaphore", "s", "waits for semaphore"),
)
_NUMBERS = {activity.key: number for number, activity in enumerate(ACTIVITIES)}
_TILE_WORK = {"Read", "Write", "StoreTile", "Unpack", "Fpu", "Pack"}


def activity_column(trace: Trace, events: Events) -> list[int]:
    """Each event's place in ACTIVITIES."""
    working = [_NUMBERS[_of_work(info)] for info in trace.instructions]
    waiting = [_NUMBERS[_of_stall(reason)] for reason in trace.stall_reasons]
    return [
        working[instruction] if stall == NONE else waiting[stall]
        for instruction, stall in zip(events.instruction, events.stall, strict=True)
    ]


def _of_work(info: InstructionInfo) -> str:
    return "sfpu" if info.kind == "Sfpu" else "tile" if info.kind in _TILE_WORK else "setup"


def _of_stall(reason: str) -> str:
    place, _, state = reason.partition(":")[0].partition("_")
    return {"empty": "input", "full": "room"}.get(state, "noc" if place == "noc" else "semaphore")
