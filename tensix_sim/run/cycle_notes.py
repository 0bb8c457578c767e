"""Notes on how far a cycle count can be trusted."""

from tensix_sim.chip import Chip, load_chip
from tensix_sim.chip.layout import floor_plan_notes
from tensix_sim.trace.model import Summary

_NOTABLE_SHARE = 0.1  # of the run's cycles
_FAR = 2.0  # a parameter more than this many times larger or smaller
_SIZES_THAT_COST_NOTHING = ("noc.width", "noc.height", "dram.bank_bytes")


def cycle_notes(chip: Chip, summary: Summary, bottleneck_cycles: dict[str, float]) -> list[str]:
    """`bottleneck_cycles` splits the busy time of the bottleneck thread by chip parameter."""
    notes = []
    guessed = {
        key: cycles for key, cycles in bottleneck_cycles.items() if chip.parameters[key].grade == "guess"
    }
    share = sum(guessed.values()) / max(summary.cycles, 1)
    if share >= _NOTABLE_SHARE:
        keys = sorted((key for key in guessed if guessed[key]), key=lambda key: -guessed[key])
        notes.append(f"{share:.0%} of the cycles rest on costs graded as a guess: {', '.join(keys[:3])}.")
    if far := _far_from_calibrated(chip):
        names = ", ".join(far[:2]) + (f" and {len(far) - 2} more" if len(far) > 2 else "")
        notes.append(f"This chip is far from the calibrated {chip.arch} ({names}): no card has checked it.")
    notes += floor_plan_notes(chip, load_chip(chip.arch))
    if summary.skipped_cycles:
        skipped = summary.skipped_cycles / summary.cycles
        notes.append(
            f"Skipped ahead over {skipped:.0%} of the cycles, in a steady state; --no-skip runs them all."
        )
    return notes


def _far_from_calibrated(chip: Chip) -> list[str]:
    calibrated = load_chip(chip.arch)
    return [
        key
        for key in chip.parameters
        if not (key in _SIZES_THAT_COST_NOTHING or key.startswith(("l1.", "grid.", "sfpu_")))
        and not isinstance(chip[key], list)
        and not calibrated[key] / _FAR <= chip[key] <= calibrated[key] * _FAR
    ]
