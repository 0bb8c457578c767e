"""Whether a program's tensors fit in the card's DRAM. The simulator's is sparse, so it runs them anyway."""

from collections.abc import Sequence

from tensix_sim.base.diagnostics import Diagnostic
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.placement import Placement

_UNITS = (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10))


def dram_warnings(launches: Sequence[Launch]) -> list[Diagnostic]:
    """A tensor takes the same room in every bank, so one bank tells."""
    held = max(_held_by_launch(launches), key=_bank_bytes, default=[])
    if not held or _bank_bytes(held) <= (chip := launches[0].chip)["dram.bank_bytes"]:
        return []
    banks, largest = chip["dram.banks"], max(held, key=lambda placement: placement.size)
    message = (
        f"the tensors need {_size(banks * _bank_bytes(held))} of DRAM, but {chip.name} has "
        f"{_size(chip.dram_bytes)}; the largest is '{largest.tensor.name}', at "
        f"{_size(banks * largest.size)}. They are simulated as if they fitted"
    )
    fix = "use smaller sizes or formats, or ask what more DRAM would do with --set dram.bank_bytes=N"
    return [Diagnostic("warning", "dram-overflow", message, fix=fix)]


def _held_by_launch(launches: Sequence[Launch]) -> list[list[Placement]]:
    """Inputs and outputs are held throughout, and a scratch tensor from its first launch to its last."""
    lives: dict[str, tuple[Placement, int, int]] = {}
    for number, launch in enumerate(launches):
        for name, placement in launch.placements.items():
            if placement.tensor.in_dram:
                declared, first, _ = lives.get(name, (placement, number, number))
                lives[name] = declared, first, number
    return [
        [
            each
            for each, first, last in lives.values()
            if each.tensor.role != "scratch" or first <= now <= last
        ]
        for now in range(len(launches))
    ]


def _bank_bytes(placements: list[Placement]) -> int:
    return sum(placement.size for placement in placements)


def _size(count: int) -> str:
    return next((f"{count / unit:,.2f} {name}" for name, unit in _UNITS if count >= unit), f"{count} bytes")
