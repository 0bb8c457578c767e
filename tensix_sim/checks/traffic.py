"""Which tiles a kernel's transfers name, worked out from its loops without running them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensix_sim.checks.executions import Executions, Numbers
from tensix_sim.checks.findings import Findings
from tensix_sim.checks.ranges import Ranges, of_pages, pages_in
from tensix_sim.checks.spans import WHOLE, Span, span
from tensix_sim.checks.tile_map import Tiles, grouped
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Core, Launch
from tensix_sim.machine.live import Transcript
from tensix_sim.machine.placement import Placement
from tensix_sim.machine.stream import Loop, Stream, listed
from tensix_sim.machine.tensor import Tensor

_AT_ONCE = 1 << 20
_MOST_PARTS = 1 << 18  # for one instruction; past that each part is taken for its whole tile


@dataclass
class Traffic:
    """The transfers of one line on one core whose tile numbers differ only by the constants `offsets`."""

    core: Core
    number: int  # of the thread
    instr: ins.Transfer
    remote: ins.TensorPage
    placement: Placement
    loops: list[Loop] = field(default_factory=list)  # those that the tile number and the bytes depend on
    repeats: int = 1  # the iterations of the others
    variables: int = 0
    offsets: list[int] = field(default_factory=list)
    instrs: list[ins.Transfer] = field(default_factory=list)  # one for each offset
    executed: list[Any] | None = None  # for a live thread, the variables of each time that it came here

    @property
    def tensor(self) -> Tensor:
        return self.placement.tensor

    @property
    def writes(self) -> bool:
        return isinstance(self.instr, ins.Write)

    @property
    def iterations(self) -> int:
        return len(self.executed[0]) if self.executed else math.prod(loop.count for loop in self.loops)

    @property
    def has_too_many_parts(self) -> bool:
        return _bytes_matter(self.instr, self.placement) and self.iterations > _MOST_PARTS

    def _counters(self) -> Iterator[tuple[list[Any], int]]:
        """The thread's variables, as arrays over some of the iterations at a time."""
        if self.executed:
            yield self.executed, self.iterations
            return
        variables: list[Any] = [0] * self.variables
        at_once = max(_AT_ONCE // len(self.offsets), 1)
        for first in range(0, self.iterations, at_once):
            iteration = np.arange(first, min(self.iterations, first + at_once))
            for loop in reversed(self.loops):
                iteration, variables[loop.slot] = np.divmod(iteration, loop.count)
            yield variables, len(iteration)

    def _transfers(self) -> Iterator[tuple[Tiles, tuple[Numbers, Numbers] | None]]:
        """Tile numbers, with the offsets and sizes unless whole tiles may stand for them."""
        exact = _bytes_matter(self.instr, self.placement) and not self.has_too_many_parts
        for variables, count in self._counters():
            zeros = np.zeros(count, np.int64)
            tiles = np.add.outer(self.remote.page.at(variables) + zeros, self.offsets).ravel()
            if exact:
                start, size = self.remote.offset.at(variables) + zeros, self.instr.size.at(variables) + zeros
                yield tiles, (start.repeat(len(self.offsets)), size.repeat(len(self.offsets)))
            else:
                yield tiles, None

    def ranges(self) -> Iterator[Ranges]:
        for tiles, parts in self._transfers():
            yield of_pages(self.placement, tiles, *(parts or (0, self.tensor.page_bytes)))

    def tiles(self, findings: Findings) -> Iterator[tuple[Span, Tiles]]:
        """The tiles that the tensor has, some at a time, with the bytes that are moved of each."""
        count, tile_bytes = self.tensor.pages, self.tensor.page_bytes
        for tiles, parts in self._transfers():
            inside = (tiles >= 0) & (tiles < count)
            if not inside.all():
                outside = tiles[~inside]
                message = f"there is no tile {outside[0]} in '{self.tensor.name}', which has {count:,}"
                findings.add("page-out-of-range", self.instr.site, message, count=len(outside) * self.repeats)
            if not parts:
                yield WHOLE, tiles[inside]
            elif self.placement.shard:
                yield from self._along_shard(tiles[inside], parts[0][inside], parts[1][inside], findings)
            else:
                starts, sizes = (np.clip(each[inside], 0, tile_bytes) for each in parts)
                for extent, alike in grouped(starts * (tile_bytes + 1) + sizes, tiles[inside]):
                    yield span(*divmod(extent, tile_bytes + 1), tile_bytes), alike

    def _along_shard(
        self, tiles: Tiles, starts: Numbers, sizes: Numbers, findings: Findings
    ) -> Iterator[tuple[Span, Tiles]]:
        placement = self.placement
        ranges = of_pages(placement, tiles, starts, sizes)
        if (beyond := np.flatnonzero(ranges.ends > placement.address + placement.size)).size:
            first = beyond[0]
            message = (
                f"bytes {starts[first]} to {starts[first] + sizes[first] - 1} from tile {tiles[first]} run "
                f"out of its shard of '{self.tensor.name}'; the next shard lies elsewhere"
            )
            fix = "move each shard's tiles with a call of their own"
            findings.add("bad-address", self.instr.site, message, fix=fix, count=len(beyond) * self.repeats)
        return pages_in(placement, ranges)


def _bytes_matter(instr: ins.Transfer, placement: Placement) -> bool:
    """Whether it may write part of a tile, or run on through a shard."""
    offset, size = instr.remote.offset, instr.size
    is_whole = (
        not (offset.terms or size.terms or offset.offset) and size.offset == placement.tensor.page_bytes
    )
    return not is_whole and (isinstance(instr, ins.Write) or bool(placement.shard))


def traffic_of(launch: Launch, executions: Sequence[Executions]) -> list[Traffic]:
    found: list[Traffic] = []
    for core, streams in launch.cores.items():
        for number in (ins.READER, ins.WRITER):
            if not isinstance(streams[number], Transcript):
                found += _recorded(launch, core, number, streams[number])
    for each in executions:
        instr = each.instr
        if isinstance(instr, ins.Transfer) and isinstance(remote := instr.remote, ins.TensorPage):
            placement = launch.placements[remote.tensor.name]
            found += [
                Traffic(
                    core, each.number, instr, remote, placement, offsets=[0], instrs=[instr], executed=own
                )
                for core, own in each.by_core()
            ]
    return found


def _recorded(launch: Launch, core: Core, number: int, stream: Stream) -> list[Traffic]:
    unrolled: dict[tuple[Any, ...], Traffic] = {}
    for instr, loops in listed(stream.body):
        if isinstance(instr, ins.Transfer) and isinstance(remote := instr.remote, ins.TensorPage):
            slots, part, placement = remote.page.slots(), None, launch.placements[remote.tensor.name]
            if _bytes_matter(instr, placement):
                part = remote.offset, instr.size
                slots |= remote.offset.slots() | instr.size.slots()
            deciding = [loop for loop in loops if loop.slot in slots]
            repeats = math.prod(loop.count for loop in loops if loop.slot not in slots)
            key = (instr.site, instr.call, part, remote.tensor, remote.page.terms, repeats)
            if key not in unrolled:
                unrolled[key] = Traffic(
                    core, number, instr, remote, placement, deciding, repeats, stream.variables
                )
            traffic = unrolled[key]
            traffic.offsets.append(remote.page.offset - traffic.remote.page.offset)
            traffic.instrs.append(instr)
    lines = {site: rank for rank, site in enumerate(dict.fromkeys(key[0] for key in unrolled))}
    return sorted(unrolled.values(), key=lambda each: lines[each.instr.site])
