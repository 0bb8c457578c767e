"""A chip as ttnn must see it: the card that it takes it for, and where that card keeps things."""

import json
from dataclasses import dataclass
from typing import Literal

from tensix_sim.base.diagnostics import BadInput, bad_input
from tensix_sim.chip import Chip

Place = tuple[int, int]
"""The translated NoC coordinates by which the host names a core or a DRAM endpoint."""

_MOST_FUSED = 2
_WORMHOLE_CHANNELS = (  # the three endpoints of each, from tt-metal's SoC descriptor
    ((0, 0), (0, 1), (0, 11)),
    ((0, 5), (0, 6), (0, 7)),
    ((5, 0), (5, 1), (5, 11)),
    ((5, 2), (5, 9), (5, 10)),
    ((5, 3), (5, 4), (5, 8)),
    ((5, 5), (5, 6), (5, 7)),
)


@dataclass(frozen=True)
class Architecture:
    """The addresses are those of ttnn 0.81.1's dev_msgs.h and dev_mem_map.h."""

    driver_name: str
    soc_descriptor: str
    cluster_chips: str  # the chips that have coordinates in the cluster's description
    fuses: Literal["rows", "columns"]
    worker_columns: tuple[int, ...]
    worker_rows: tuple[int, ...]
    dram_channels: dict[Place, int]
    bank_bytes: int
    boards: dict[int, tuple[str, int, int, int, int]]  # by DRAM banks: name, code, and the fuses' masks
    place_shift: int  # of a place in the bank tables
    launch_message: int
    go_signal: int
    ethernet_go_signal: int
    bank_tables: int
    free_l1: int
    rings: int


ARCHITECTURES = {
    "wormhole": Architecture(
        driver_name="wormhole_b0",
        soc_descriptor="wormhole_b0_80_arch.yaml",
        cluster_chips="{0: [0, 0, 0, 0]}",
        fuses="rows",
        worker_columns=tuple(range(18, 26)),
        worker_rows=tuple(range(18, 28)),
        dram_channels={place: n for n, places in enumerate(_WORMHOLE_CHANNELS) for place in places},
        bank_bytes=1 << 30,
        boards={12: ("n150", 0x18, 0, 0, 0)},
        place_shift=4,
        launch_message=32,
        go_signal=1187,
        ethernet_go_signal=9363,
        bank_tables=53600,
        free_l1=105824,
        rings=32,
    ),
    "blackhole": Architecture(
        driver_name="blackhole",
        soc_descriptor="blackhole_140_arch.yaml",
        cluster_chips="{}",
        fuses="columns",
        worker_columns=(*range(1, 8), *range(10, 17)),
        worker_rows=tuple(range(2, 12)),
        dram_channels={(x, y): 4 * (x - 17) + (y - 12) // 3 for x in (17, 18) for y in range(12, 24)},
        bank_bytes=1 << 32,
        boards={8: ("p150", 0x40, 0, 288, 2), 7: ("p100", 0x43, 8, 16383, 2)},
        place_shift=0,
        launch_message=112,
        go_signal=1267,
        ethernet_go_signal=1427,
        bank_tables=77952,
        free_l1=111744,
        rings=64,
    ),
}


@dataclass(frozen=True)
class Card:
    """What ttnn's choice of cores and addresses depends on. `fused` has a bit for each row or column."""

    arch: str
    grid: tuple[int, int]
    dram_banks: int
    fused: int

    @classmethod
    def of(cls, chip: Chip) -> "Card":
        if chip.arch not in ARCHITECTURES:
            raise _no_such_card(f"ttnn has no card like {chip.name}", "choose a Wormhole or a Blackhole")
        arch = ARCHITECTURES[chip.arch]
        if chip["dram.banks"] not in arch.boards:
            counts = " or ".join(map(str, arch.boards))
            raise _no_such_card(f"ttnn knows {chip.arch} only with {counts} DRAM banks", "leave dram.banks")
        lines = chip[f"grid.worker_{arch.fuses}"]
        fused = [number for number, line in enumerate(lines) if line in chip[f"grid.fused_{arch.fuses}"]]
        # One more line is set aside for dispatch. Lines that the grid leaves unused count as fused.
        spare = len(getattr(arch, f"worker_{arch.fuses}")) - 1 - chip.grid[arch.fuses == "rows"]
        across = len(arch.worker_columns if arch.fuses == "rows" else arch.worker_rows)
        if len(fused) > min(spare, _MOST_FUSED) or chip.grid[arch.fuses != "rows"] > across:
            largest = "8x9" if arch.fuses == "rows" else "13x10"
            raise _no_such_card(
                "ttnn has no {} card with {}x{} cores".format(chip.arch, *chip.grid)
                + f" and {len(fused)} {arch.fuses} fused off" * bool(fused),
                f"its largest grid is {largest}, less one for each of up to two fused {arch.fuses}",
            )
        unused = [number for number in reversed(range(len(lines))) if number not in fused]
        fused += unused[: min(spare, _MOST_FUSED) - len(fused)]
        return cls(chip.arch, chip.grid, chip["dram.banks"], sum(1 << number for number in fused))

    @property
    def architecture(self) -> Architecture:
        return ARCHITECTURES[self.arch]

    def __str__(self) -> str:
        return "{} with {}x{} cores and {} DRAM banks".format(self.arch, *self.grid, self.dram_banks)

    def cluster_descriptor(self) -> str:
        """The YAML that spares the driver from asking the card what it is."""
        board, code, dram, ethernet, pcie = self.architecture.boards[self.dram_banks]
        fuses = {
            "noc_translation": True,
            "harvest_mask": self.fused,
            "dram_harvesting_mask": dram,
            "eth_harvesting_mask": ethernet,
            "pcie_harvesting_mask": pcie,
        }
        return (
            f"arch: {{0: {self.architecture.driver_name}}}\n"
            f"chips: {self.architecture.cluster_chips}\n"
            "ethernet_connections: []\n"
            "chips_with_mmio: [{0: 0}]\n"
            f"boards: [[{{board_id: {(code << 36) + 1}}}, {{board_type: {board}}}, {{chips: [0]}}]]\n"
            f"harvesting: {{0: {json.dumps(fuses)}}}\n"
        )


def _no_such_card(message: str, fix: str) -> BadInput:
    return bad_input("no-such-card", message, fix)
