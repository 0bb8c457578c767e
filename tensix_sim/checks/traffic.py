"""Which tiles a kernel's transfers name, worked out from its loops without running them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensix_sim.checks.findings import Findings
from tensix_sim.checks.spans import WHOLE, Span, span
from tensix_sim.checks.tile_map import Tiles, grouped
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.launch import Core, Launch
from tensix_sim.machine.live import Transcript
from tensix_sim.machine.stream import Loop, listed
from tensix_sim.machine.tensor import Tensor

_AT_ONCE = 1 << 20
_MOST_PARTS = 1 << 18  # for one instruction; past that each part is taken for its whole tile


@dataclass
class Traffic:
    """The transfers of one line on one core whose tile numbers differ only by the constants `offsets`."""

    core: Core
    instr: ins.Transfer
    remote: ins.TensorPage
    loops: list[Loop]  # those that the tile number depends on, and the bytes if it writes a part
    repeats: int  # the iterations of the others
    variables: int
    offsets: list[int] = field(default_factory=list)
    executed: list[Any] | None = None  # for a live thread, the variables of each time that it came here

    @property
    def tensor(self) -> Tensor:
        return self.remote.tensor

    @property
    def iterations(self) -> int:
        return len(self.executed[0]) if self.executed else math.prod(loop.count for loop in self.loops)

    def _counters(self) -> Iterator[list[Any]]:
        """The thread's variables, as arrays over some of the iterations at a time."""
        if self.executed:
            yield self.executed
            return
        variables: list[Any] = [0] * self.variables
        at_once = max(_AT_ONCE // len(self.offsets), 1)
        for first in range(0, self.iterations, at_once):
            iteration = np.arange(first, min(self.iterations, first + at_once))
            for loop in reversed(self.loops):
                iteration, variables[loop.slot] = np.divmod(iteration, loop.count)
            yield variables

    @property
    def writes_parts(self) -> bool:
        return _writes_parts(self.instr, self.tensor)

    @property
    def has_too_many_parts(self) -> bool:
        return self.writes_parts and self.iterations > _MOST_PARTS

    def tiles(self, findings: Findings) -> Iterator[tuple[Span, Tiles]]:
        """The tiles that the tensor has, some at a time, with the bytes that are moved of each."""
        count, tile_bytes = self.tensor.pages, self.tensor.page_bytes
        for variables in self._counters():
            # A row for each iteration, even if the counters choose only the bytes.
            counter = variables[self.loops[0].slot] if self.loops else variables[0] if self.executed else 0
            zeros = 0 * np.reshape(counter, -1)
            tiles = np.add.outer(self.remote.page.at(variables) + zeros, self.offsets).ravel()
            inside = (tiles >= 0) & (tiles < count)
            if not inside.all():
                outside = tiles[~inside]
                message = f"there is no tile {outside[0]} in '{self.tensor.name}', which has {count:,}"
                findings.add("page-out-of-range", self.instr.site, message, count=len(outside) * self.repeats)
            if not self.writes_parts or self.has_too_many_parts:
                yield WHOLE, tiles[inside]
                continue
            starts, sizes = (
                np.clip(each.at(variables) + zeros, 0, tile_bytes)
                for each in (self.remote.offset, self.instr.size)
            )
            extents = (starts * (tile_bytes + 1) + sizes).repeat(len(self.offsets))
            for extent, alike in grouped(extents[inside], tiles[inside]):
                yield span(*divmod(extent, tile_bytes + 1), tile_bytes), alike


def _writes_parts(instr: ins.Transfer, tensor: Tensor) -> bool:
    return isinstance(instr, ins.Write) and (bool(instr.size.terms) or instr.size.offset < tensor.page_bytes)


def _executed_traffic(core: Core, transcript: Transcript) -> Iterator[Traffic]:
    for instr, _ in listed(transcript.body):
        if isinstance(instr, ins.Transfer) and isinstance(instr.remote, ins.TensorPage):
            yield Traffic(core, instr, instr.remote, [], 1, 0, [0], transcript.variables_of(instr))


def traffic_of(launch: Launch) -> Iterator[Traffic]:
    for core, streams in launch.cores.items():
        for stream in (streams[ins.READER], streams[ins.WRITER]):
            if isinstance(stream, Transcript):
                yield from _executed_traffic(core, stream)
                continue
            unrolled: dict[tuple[Any, ...], Traffic] = {}
            for instr, loops in listed(stream.body):
                if isinstance(instr, ins.Transfer) and isinstance(remote := instr.remote, ins.TensorPage):
                    slots, part = remote.page.slots(), None
                    if _writes_parts(instr, remote.tensor):
                        part = remote.offset, instr.size
                        slots |= remote.offset.slots() | instr.size.slots()
                    deciding = [loop for loop in loops if loop.slot in slots]
                    repeats = math.prod(loop.count for loop in loops if loop.slot not in slots)
                    key = (instr.site, instr.call, part, remote.tensor, remote.page.terms, repeats)
                    if key not in unrolled:
                        unrolled[key] = Traffic(core, instr, remote, deciding, repeats, stream.variables)
                    unrolled[key].offsets.append(remote.page.offset - unrolled[key].remote.page.offset)
            lines = {site: rank for rank, site in enumerate(dict.fromkeys(key[0] for key in unrolled))}
            yield from sorted(unrolled.values(), key=lambda each: lines[each.instr.site])


def written_by_address(launch: Launch) -> set[str]:
    """The tensors that live threads have written other than page by page, as C++ kernels can."""
    names = set()
    for stream in (each for each in launch.streams if isinstance(each, Transcript) and launch.placements):
        for instr, _ in listed(stream.body):
            if target := _target(instr):
                in_dram, addresses = target[0], target[1].at(stream.variables_of(instr))
                names |= {
                    name
                    for name, each in launch.placements.items()
                    if each.tensor.in_dram == in_dram
                    and np.any((addresses >= each.address) & (addresses < each.address + each.size))
                }
    return names


def _target(instr: ins.Instr) -> tuple[bool, Expr] | None:
    """Whether it writes DRAM, and the address."""
    if isinstance(instr, ins.Write) and not isinstance(instr.remote, ins.TensorPage):
        return isinstance(instr.remote, ins.DramBank), instr.remote.offset
    if isinstance(instr, ins.Read | ins.Store):
        return False, instr.local if isinstance(instr, ins.Read) else instr.address
    return None
