"""One launch, ready to run: what the checks and the engine are given, whichever way it came in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec

from tensix_sim.base.diagnostics import Location
from tensix_sim.chip import Chip
from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.placement import Home, Placement
from tensix_sim.machine.rings import dst_sections
from tensix_sim.machine.stream import Stream
from tensix_sim.machine.tensor import Tensor
from tensix_sim.numerics import Fidelity, SfpuLibrary


@dataclass(frozen=True)
class Core:
    """The core that a kernel is running on, in the program's grid. `index` counts along rows."""

    x: int
    y: int
    index: int


@dataclass(frozen=True, eq=False)
class Semaphore:
    """A 32-bit word at the same L1 address on every core. Make it with `Program.semaphore`."""

    name: str
    address: int
    initial: int


class Settings(msgspec.Struct, frozen=True):
    """The compute configuration of a launch."""

    fidelity: Fidelity
    fp32_dest: bool
    approx: bool
    full_sync: bool
    bfp8_pack_precise: bool
    sfpu_library: SfpuLibrary

    def dst_slots(self, dst_tiles: int) -> int:
        """The tiles in one Dst section, on a chip whose Dst holds `dst_tiles` 16-bit tiles."""
        return dst_tiles // (2 if self.fp32_dest else 1) // (1 if self.full_sync else 2)


CoreStreams = dict[Core, tuple[Stream, ...]]
"""The five streams of each core that has anything to do. An idle thread has `Stream()`."""


@dataclass(frozen=True, eq=False)
class Launch:
    name: str
    chip: Chip
    grid: tuple[int, int]
    settings: Settings
    cores: CoreStreams
    buffers: Sequence[Buffer]
    semaphores: Sequence[Semaphore] = ()
    placements: Mapping[str, Placement] = field(default_factory=dict)  # by the tensor's name
    declared: Location = field(default=Location("<launch>"))
    strict: bool = False  # it has C++ kernels, for which every rule of the vendor's is an error
    dynamic_noc: bool = False  # both movement kernels of a core may use one NoC

    @cached_property
    def tensors(self) -> list[Tensor]:
        return [placement.tensor for placement in self.placements.values()]

    @cached_property
    def dst_slots(self) -> int:
        return self.settings.dst_slots(self.chip["dst.tiles"])

    @cached_property
    def dst_sections(self) -> int:
        return dst_sections(self.settings.full_sync)

    @cached_property
    def streams(self) -> list[Stream]:
        """Each distinct stream once."""
        return list(dict.fromkeys(stream for streams in self.cores.values() for stream in streams))

    @cached_property
    def is_live(self) -> bool:
        """Whether some thread's path depends on data, so that it can be checked only once it has run."""
        return any(stream.is_live for stream in self.streams)

    @cached_property
    def executed(self) -> int:
        """The instructions that all threads of all cores execute, as far as that is known beforehand."""
        return sum(stream.executed for streams in self.cores.values() for stream in streams)

    @cached_property
    def l1_use(self) -> list[tuple[str, int]]:
        """The bytes that each buffer, and each tensor that lies in L1, takes on the fullest core."""
        own = [cb for cb in self.buffers if not cb.tensor]
        if any(cb.cores for cb in own):
            by_core = ([cb for cb in own if cb.is_on((core.x, core.y))] for core in self.cores)
            own = max(by_core, key=lambda buffers: sum(cb.size for cb in buffers), default=[])
        largest = {cb.address: cb for cb in sorted(own, key=lambda cb: cb.size)}  # aliases count once
        in_l1 = [each for each in self.placements.values() if not each.tensor.in_dram]
        return [(f"buffer '{cb.name}'", cb.size) for cb in own if largest[cb.address] is cb] + [
            (f"tensor '{each.tensor.name}'", each.size) for each in in_l1
        ]

    @property
    def l1_bytes(self) -> int:
        return sum(size for _, size in self.l1_use)

    def address_of(self, tensor: Tensor) -> int:
        return self.placements[tensor.name].address

    def tensor_page_at(self, home: Home, address: int) -> tuple[Tensor, int, int] | None:
        """The tensor, page and offset at an address of a DRAM bank or of a core's L1."""
        for placement in self.placements.values():
            if found := placement.page_at(home, address):
                return placement.tensor, *found
        return None

    def buffers_at(self, address: int, place: tuple[int, int] | None = None) -> list[Buffer]:
        """The buffers that cover an address: on the core at `place`, or else on any."""
        found = self._buffers_at.get(address)
        if found is None:
            found = self._buffers_at[address] = [
                cb for cb in self.buffers if cb.address <= address < cb.address + cb.size
            ]
        return [cb for cb in found if cb.is_on(place)] if place else found

    def buffer_at(self, address: int, place: tuple[int, int] | None = None) -> Buffer | None:
        return next(iter(self.buffers_at(address, place)), None)

    @cached_property
    def _buffers_at(self) -> dict[int, Any]:
        return {}
