"""Which tiles of each tensor are read and written, worked out from the loops without running them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.metal import instructions as ins
from tensix_sim.metal.checks.findings import Findings, plural
from tensix_sim.metal.checks.spans import Span, first_byte, holding, span
from tensix_sim.metal.launch import Launch
from tensix_sim.metal.program import Core
from tensix_sim.metal.stream import Loop, listed
from tensix_sim.metal.tensor import Tensor
from tensix_sim.numerics import TILE, ceil_div

Pages = NDArray[np.int64]
_AT_ONCE = 1 << 20
_MOST_ENUMERATED = 1 << 28  # for one instruction; past that its tiles are taken on trust
_MOST_PARTS = 1 << 16  # likewise, for the bytes of an instruction that writes parts of tiles
_NOBODY = -1
_PART, _ALL = 1, 2


@dataclass
class _Traffic:
    """The transfers of one line on one core whose tile numbers differ only by the constants `offsets`."""

    core: Core
    instr: ins.Transfer
    remote: ins.TensorPage
    loops: list[Loop]  # those that the tile number depends on, and the bytes if it writes a part
    repeats: int  # the iterations of the others
    variables: int
    offsets: list[int] = field(default_factory=list)

    @property
    def tensor(self) -> Tensor:
        return self.remote.tensor

    @property
    def iterations(self) -> int:
        return math.prod(loop.count for loop in self.loops)

    def _counters(self) -> Iterator[list[Any]]:
        """The thread's variables, as arrays over some of the iterations at a time."""
        variables: list[Any] = [0] * self.variables
        at_once = max(_AT_ONCE // len(self.offsets), 1)
        for first in range(0, self.iterations, at_once):
            iteration = np.arange(first, min(self.iterations, first + at_once))
            for loop in reversed(self.loops):
                iteration, variables[loop.slot] = np.divmod(iteration, loop.count)
            yield variables

    def pages(self, findings: Findings) -> Iterator[Pages]:
        """The tile numbers, some at a time, without those that the tensor does not have."""
        tiles = self.tensor.tiles
        for variables in self._counters():
            pages = self._numbers(variables).ravel()
            inside = (pages >= 0) & (pages < tiles)
            if not inside.all():
                outside = pages[~inside]
                message = f"there is no tile {outside[0]} in '{self.tensor.name}', which has {tiles:,}"
                findings.add("page-out-of-range", self.instr.site, message, count=len(outside) * self.repeats)
            yield pages[inside]

    def parts(self) -> Iterator[tuple[int, Span]]:
        """Each transfer's tile, and the bytes of it."""
        for variables in self._counters():
            start, size = (
                np.reshape(each.at(variables), (-1, 1)) for each in (self.remote.offset, self.instr.size)
            )
            columns = np.broadcast_arrays(self._numbers(variables), start, size)
            for tile, start, size in zip(*(column.ravel().tolist() for column in columns), strict=True):
                if 0 <= tile < self.tensor.tiles and 0 <= start < self.tensor.format.tile_bytes and size > 0:
                    yield tile, span(start, size, self.tensor.format.tile_bytes)

    def _numbers(self, variables: list[Any]) -> Pages:
        # A row for each iteration, even if the counters choose only the bytes.
        counted = variables[self.loops[0].slot] if self.loops else 0
        numbers: Pages = np.add.outer(self.remote.page.at(variables) + 0 * counted, self.offsets)
        return numbers


def _writes_parts(instr: ins.Transfer, tensor: Tensor) -> bool:
    return isinstance(instr, ins.Write) and (
        bool(instr.size.terms) or instr.size.offset < tensor.format.tile_bytes
    )


def _real_bytes(tensor: Tensor, tile: int) -> Span:
    (rows, cols), (row, col) = tensor.matrix, divmod(tile, tensor.tile_cols)
    above = row % ceil_div(rows, TILE) * TILE
    return holding(tensor.format, min(rows - above, TILE), min(cols - col * TILE, TILE))


class TileLedger:
    def __init__(self) -> None:
        self._written: dict[str, NDArray[np.uint8]] = {}  # how much of each tile, unless the tensor is given
        self._parts: dict[tuple[str, int], tuple[Span, ins.Site]] = {}  # with the latest line to write one
        self._seen: set[str] = set()
        self._outputs: dict[str, tuple[Tensor, ins.Site]] = {}

    def is_empty(self, name: str, tile: int) -> bool:
        written = self._written.get(name)
        return written is not None and 0 <= tile < len(written) and not written[tile]

    def declare(self, launch: Launch) -> None:
        for tensor in launch.program.tensors:
            if tensor.name not in self._seen and tensor.role != "input":
                self._written[tensor.name] = np.zeros(tensor.tiles, np.uint8)
            self._seen.add(tensor.name)
            if tensor.role == "output":
                self._outputs[tensor.name] = tensor, (tensor._declared or launch.program._declared,)
        for cb in launch.program.buffers:
            if cb.tensor:  # its pages are followed as the buffer's
                self._written.pop(cb.tensor.name, None)

    def enter(self, launch: Launch, findings: Findings) -> None:
        everything = sorted(_traffic(launch), key=lambda each: isinstance(each.instr, ins.Read))
        # The walk has checked the order in which cores hand the tiles of a temporary on.
        relayed = {
            each.tensor
            for each in everything
            if isinstance(each.instr, ins.Read) and each.tensor.role == "scratch"
        }
        owners = _Owners(launch, findings)
        for traffic in everything:
            if traffic.iterations > _MOST_ENUMERATED:
                self._written.pop(traffic.tensor.name, None)
            elif isinstance(traffic.instr, ins.Read):
                for pages in traffic.pages(findings):
                    self._read(pages, traffic, findings)
            else:
                shared = len(launch.cores) > 1 and traffic.tensor not in relayed
                self._write(traffic, owners if shared else None, findings)

    def check_outputs(self, findings: Findings) -> None:
        for name, (tensor, site) in self._outputs.items():
            if name in self._written and not self._written[name].all():
                missing = np.flatnonzero(self._written[name] == 0)
                message = (
                    f"tile {missing[0]} of output '{name}' is never written "
                    f"({len(missing):,} of its {plural(tensor.tiles, 'tile')} missing)"
                )
                findings.add("tile-unwritten", site, message)
        for (name, tile), (part, site) in sorted(self._parts.items()):
            if name in self._outputs and name in self._written and self._written[name][tile] == _PART:
                tensor = self._outputs[name][0]
                size = tensor.format.tile_bytes
                if lacking := _real_bytes(tensor, tile) & ~part & (1 << size) - 1:
                    message = (
                        f"byte {first_byte(lacking):,} of tile {tile} of output '{name}' is never written"
                    )
                    findings.add(
                        "tile-unwritten", site, message, fix=f"write all {size:,} bytes of each tile"
                    )

    def _write(self, traffic: _Traffic, owners: "_Owners | None", findings: Findings) -> None:
        tensor, site = traffic.tensor, traffic.instr.site
        in_parts = _writes_parts(traffic.instr, tensor)
        followed = in_parts and traffic.iterations * len(traffic.offsets) <= _MOST_PARTS
        if tensor.name in self._outputs:
            self._outputs[tensor.name] = tensor, site
        for pages in traffic.pages(findings):
            if (written := self._written.get(tensor.name)) is not None:
                written[pages] = np.maximum(written[pages], _PART) if followed else _ALL
            if owners and not in_parts:
                owners.claim(pages, traffic)
        for tile, part in traffic.parts() if followed else ():
            self._parts[tensor.name, tile] = self._parts.get((tensor.name, tile), (0, site))[0] | part, site
            if owners:
                owners.claim_part(tile, part, traffic)

    def _read(self, pages: Pages, traffic: _Traffic, findings: Findings) -> None:
        name = traffic.tensor.name
        if name in self._written and len(empty := pages[self._written[name][pages] == 0]):
            message = f"tile {empty[0]} of '{name}' is read, but nothing writes it"
            findings.add("read-unwritten", traffic.instr.site, message, count=len(empty) * traffic.repeats)


class _Owners:
    """The core that has written each tile, in one launch."""

    def __init__(self, launch: Launch, findings: Findings) -> None:
        self._width, self._findings = launch.program.grid[0], findings
        self._cores: dict[str, NDArray[np.int32]] = {}
        self._parts: dict[tuple[str, int], dict[int, Span]] = {}  # by the core's index

    def claim(self, pages: Pages, traffic: _Traffic) -> None:
        tensor, core = traffic.tensor, traffic.core
        if tensor.name not in self._cores:
            self._cores[tensor.name] = np.full(tensor.tiles, _NOBODY, np.int32)
        owners = self._cores[tensor.name]
        if len(taken := pages[(owners[pages] != _NOBODY) & (owners[pages] != core.index)]):
            self._report(traffic, int(owners[taken[0]]), f"tile {taken[0]}", len(np.unique(taken)))
        owners[pages] = core.index

    def claim_part(self, tile: int, part: Span, traffic: _Traffic) -> None:
        parts, own = self._parts.setdefault((traffic.tensor.name, tile), {}), traffic.core.index
        for other, theirs in parts.items():
            if other != own and theirs & part:
                self._report(
                    traffic, other, f"byte {first_byte(theirs & part):,} of tile {tile}", traffic.repeats
                )
                break
        parts[own] = parts.get(own, 0) | part

    def _report(self, traffic: _Traffic, other: int, what: str, count: int) -> None:
        (y, x), core = divmod(other, self._width), traffic.core
        message = f"cores ({x}, {y}) and ({core.x}, {core.y}) both write {what} of '{traffic.tensor.name}'"
        self._findings.add("tile-two-writers", traffic.instr.site, message, count=count)


def _traffic(launch: Launch) -> Iterator[_Traffic]:
    for core, streams in launch.cores.items():
        for stream in (streams[ins.READER], streams[ins.WRITER]):
            unrolled: dict[tuple[Any, ...], _Traffic] = {}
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
                        unrolled[key] = _Traffic(core, instr, remote, deciding, repeats, stream.variables)
                    unrolled[key].offsets.append(remote.page.offset - unrolled[key].remote.page.offset)
            lines = {site: rank for rank, site in enumerate(dict.fromkeys(key[0] for key in unrolled))}
            yield from sorted(unrolled.values(), key=lambda each: lines[each.instr.site])
