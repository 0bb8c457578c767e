"""Which tiles of each tensor are read and written, worked out from the loops without running them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.metal import instructions as ins
from tensix_sim.metal.checks.findings import Findings, plural
from tensix_sim.metal.launch import Launch
from tensix_sim.metal.program import Core
from tensix_sim.metal.stream import Loop, listed
from tensix_sim.metal.tensor import Tensor

Pages = NDArray[np.int64]
_AT_ONCE = 1 << 20
_MOST_ENUMERATED = 1 << 28  # for one instruction; past that its tiles are taken on trust
_NOBODY = -1


@dataclass
class _Traffic:
    """The transfers of one line on one core whose tile numbers differ only by the constants `offsets`."""

    core: Core
    instr: ins.Transfer
    remote: ins.TensorPage
    loops: list[Loop]  # those that the tile number depends on
    repeats: int  # the iterations of the others
    variables: int
    offsets: list[int] = field(default_factory=list)

    @property
    def tensor(self) -> Tensor:
        return self.remote.tensor

    def pages(self, findings: Findings) -> Iterator[Pages]:
        """The tile numbers, some at a time, without those that the tensor does not have."""
        total, tiles = math.prod(loop.count for loop in self.loops), self.tensor.tiles
        variables: list[Any] = [0] * self.variables
        at_once = max(_AT_ONCE // len(self.offsets), 1)
        for first in range(0, total, at_once):
            iteration = np.arange(first, min(total, first + at_once))
            for loop in reversed(self.loops):
                iteration, variables[loop.slot] = np.divmod(iteration, loop.count)
            pages = np.add.outer(self.remote.page.at(variables), self.offsets).ravel()
            inside = (pages >= 0) & (pages < tiles)
            if not inside.all():
                outside = pages[~inside]
                message = f"there is no tile {outside[0]} in '{self.tensor.name}', which has {tiles:,}"
                findings.add("page-out-of-range", self.instr.site, message, count=len(outside) * self.repeats)
            yield pages[inside]


class TileLedger:
    def __init__(self) -> None:
        self._written: dict[str, NDArray[np.bool_]] = {}  # for each tensor that is not given whole
        self._seen: set[str] = set()
        self._outputs: dict[str, tuple[Tensor, ins.Site]] = {}

    def enter(self, launch: Launch, findings: Findings) -> None:
        for tensor in launch.program.tensors:
            if tensor.name not in self._seen and tensor.role != "input":
                self._written[tensor.name] = np.zeros(tensor.tiles, bool)
            self._seen.add(tensor.name)
            if tensor.role == "output":
                self._outputs[tensor.name] = tensor, (tensor._declared or launch.program._declared,)
        for cb in launch.program.buffers:
            if cb.tensor:  # its pages are followed as the buffer's
                self._written.pop(cb.tensor.name, None)
        owners = _Owners(launch, findings)
        for traffic in sorted(_traffic(launch), key=lambda each: isinstance(each.instr, ins.Read)):
            tensor, instr = traffic.tensor, traffic.instr
            if math.prod(loop.count for loop in traffic.loops) > _MOST_ENUMERATED:
                self._written.pop(tensor.name, None)
                continue
            for pages in traffic.pages(findings):
                if isinstance(instr, ins.Read):
                    self._read(pages, traffic, findings)
                    continue
                if tensor.name in self._written:
                    self._written[tensor.name][pages] = True
                if tensor.name in self._outputs:
                    self._outputs[tensor.name] = tensor, instr.site
                if len(launch.cores) > 1 and instr.size.offset == tensor.format.tile_bytes:
                    owners.claim(pages, traffic)

    def check_outputs(self, findings: Findings) -> None:
        for name, (tensor, site) in self._outputs.items():
            if name in self._written and not self._written[name].all():
                missing = np.flatnonzero(~self._written[name])
                message = (
                    f"tile {missing[0]} of output '{name}' is never written "
                    f"({len(missing):,} of its {plural(tensor.tiles, 'tile')} missing)"
                )
                findings.add("tile-unwritten", site, message)

    def _read(self, pages: Pages, traffic: _Traffic, findings: Findings) -> None:
        name = traffic.tensor.name
        if name in self._written and len(empty := pages[~self._written[name][pages]]):
            message = f"tile {empty[0]} of '{name}' is read, but nothing writes it"
            findings.add("read-unwritten", traffic.instr.site, message, count=len(empty) * traffic.repeats)


class _Owners:
    """The core that has written each tile, in one launch."""

    def __init__(self, launch: Launch, findings: Findings) -> None:
        self._width, self._findings = launch.program.grid[0], findings
        self._cores: dict[str, NDArray[np.int32]] = {}

    def claim(self, pages: Pages, traffic: _Traffic) -> None:
        tensor, core = traffic.tensor, traffic.core
        if tensor.name not in self._cores:
            self._cores[tensor.name] = np.full(tensor.tiles, _NOBODY, np.int32)
        owners = self._cores[tensor.name]
        if len(taken := pages[(owners[pages] != _NOBODY) & (owners[pages] != core.index)]):
            y, x = divmod(int(owners[taken[0]]), self._width)
            message = (
                f"cores ({x}, {y}) and ({core.x}, {core.y}) both write tile {taken[0]} of '{tensor.name}'"
            )
            self._findings.add("tile-two-writers", traffic.instr.site, message, count=len(np.unique(taken)))
        owners[pages] = core.index


def _traffic(launch: Launch) -> Iterator[_Traffic]:
    for core, streams in launch.cores.items():
        for stream in (streams[ins.READER], streams[ins.WRITER]):
            unrolled: dict[tuple[Any, ...], _Traffic] = {}
            for instr, loops in listed(stream.body):
                if isinstance(instr, ins.Transfer) and isinstance(remote := instr.remote, ins.TensorPage):
                    slots = remote.page.slots()
                    deciding = [loop for loop in loops if loop.slot in slots]
                    repeats = math.prod(loop.count for loop in loops if loop.slot not in slots)
                    key = (instr.site, instr.call, instr.size, remote.tensor, remote.page.terms, repeats)
                    if key not in unrolled:
                        unrolled[key] = _Traffic(core, instr, remote, deciding, repeats, stream.variables)
                    unrolled[key].offsets.append(remote.page.offset - unrolled[key].remote.page.offset)
            yield from unrolled.values()
