"""Why a what-if did not do what one would think: the compiler planned anew, or transfers met otherwise."""

from collections.abc import Collection, Mapping
from typing import Any

from tensix_sim.chip import is_speed_up
from tensix_sim.trace.model import Trace

Outline = dict[str, str]
"""A plan's choices in words, each by the option that would set it, if one does."""

SLOWER_ON_THE_SAME_PLAN = (
    "the run is slower on the same plan: transfers meet in another order at the DRAM banks and on the links"
)
_CHIP_OPTIONS = {"chip", "overrides"}
_FOLLOW_ANY_OPTION = ("dst", "buffers")


def outline(trace: Trace) -> Outline:
    launches, config = trace.summary.launches, trace.config
    if not launches:
        return {}
    in_l1 = {tensor.name for each in launches for tensor in each.tensors if "dram" not in tensor.memory}
    sizes = {name: config[name] for name in ("block", "depth", "k_block") if config.get(name)}
    schedules = config.get("schedules")
    return {
        "launches": _counted(len(launches), "launch", "launches"),
        **(
            {"schedules": " + ".join(dict.fromkeys(map(str, schedules)))}
            if isinstance(schedules, list)
            else {}
        ),
        **{name: f"{name.replace('_', '-')} {size}" for name, size in sizes.items()},
        "grid": _counted(max(each.cores for each in launches), "core", "cores"),
        "memory": _counted(len(in_l1), "tensor in L1", "tensors in L1"),
        "full_sync": "full sync" if any(each.settings.get("full_sync") for each in launches) else "half sync",
        "dst": _counted(max(each.dst_slots for each in launches), "Dst slot", "Dst slots"),
        "buffers": f"{sum(buffer.bytes for each in launches for buffer in each.buffers):,} bytes of buffers",
    }


def plan_changes(before: Outline, after: Outline, asked: Collection[str] = ()) -> list[str]:
    """How the plans differ, beyond what the options in `asked` plainly say."""
    plain = {*asked, *(_FOLLOW_ANY_OPTION if set(asked) - _CHIP_OPTIONS else ())}
    changed = [name for name in after if name not in plain and before.get(name, after[name]) != after[name]]
    if changed != ["buffers"]:  # any other change says more, and resizes them
        changed = [name for name in changed if name != "buffers"]
    return [f"{after[name]} instead of {before[name]}" for name in changed]


def remark(changes: list[str], is_faster_chip: bool, is_slower_run: bool) -> str | None:
    """What to say beside the time of a what-if, if anything."""
    if changes:
        return "the plan changes: " + "; ".join(changes)
    return SLOWER_ON_THE_SAME_PLAN if is_faster_chip and is_slower_run else None


def is_faster_chip(changes: Mapping[str, tuple[Any, Any]]) -> bool:
    """Whether each of the keys went from its first value to its second in the way that speeds a chip up."""
    return bool(changes) and all(is_speed_up(key, *values) for key, values in changes.items())


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"
