"""Which tiles of each tensor are read and written, worked out from the loops without running them."""

import math
from collections.abc import Iterator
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
        transfers = list(_tensor_transfers(launch))
        owners: dict[str, NDArray[np.int16]] = {}
        for core, instr, remote, loops, variables in sorted(
            transfers, key=lambda each: isinstance(each[1], ins.Read)
        ):
            tensor = remote.tensor
            if math.prod(loop.count for loop in loops) > _MOST_ENUMERATED:
                self._written.pop(tensor.name, None)
                continue
            for pages in _pages(remote, loops, [0] * variables):
                pages = _in_range(pages, instr, tensor, findings)
                if isinstance(instr, ins.Read):
                    self._read(pages, instr, tensor, findings)
                    continue
                if tensor.name in self._written:
                    self._written[tensor.name][pages] = True
                if tensor.name in self._outputs:
                    self._outputs[tensor.name] = tensor, instr.site
                if len(launch.cores) > 1 and instr.size.offset == tensor.format.tile_bytes:
                    if tensor.name not in owners:
                        owners[tensor.name] = np.full(tensor.tiles, _NOBODY, np.int16)
                    _claim(owners[tensor.name], pages, core, instr, tensor, launch, findings)

    def check_outputs(self, findings: Findings) -> None:
        for name, (tensor, site) in self._outputs.items():
            if name in self._written and not self._written[name].all():
                missing = np.flatnonzero(~self._written[name])
                message = (
                    f"{plural(len(missing), 'tile')} of the {tensor.tiles:,} in output '{name}' never "
                    f"written, the first being tile {missing[0]}"
                )
                findings.add("tile-unwritten", site, message)

    def _read(self, pages: Pages, instr: ins.Transfer, tensor: Tensor, findings: Findings) -> None:
        if tensor.name in self._written and len(empty := pages[~self._written[tensor.name][pages]]):
            message = f"tile {empty[0]} of '{tensor.name}' is read, but nothing writes it"
            findings.add("read-unwritten", instr.site, message, count=len(empty))


def _tensor_transfers(launch: Launch) -> Iterator[tuple[Core, ins.Transfer, ins.TensorPage, list[Loop], int]]:
    """Each with the loops that its tile number depends on, and its stream's number of variables."""
    for core, streams in launch.cores.items():
        for stream in (streams[ins.READER], streams[ins.WRITER]):
            for instr, loops in listed(stream.body):
                if isinstance(instr, ins.Transfer) and isinstance(instr.remote, ins.TensorPage):
                    slots = instr.remote.page.slots()
                    yield (
                        core,
                        instr,
                        instr.remote,
                        [loop for loop in loops if loop.slot in slots],
                        stream.variables,
                    )


def _pages(remote: ins.TensorPage, loops: list[Loop], variables: list[Any]) -> Iterator[Pages]:
    total = math.prod(loop.count for loop in loops)
    for first in range(0, total, _AT_ONCE):
        iteration = np.arange(first, min(total, first + _AT_ONCE))
        for loop in reversed(loops):
            iteration, variables[loop.slot] = np.divmod(iteration, loop.count)
        yield np.atleast_1d(remote.page.at(variables))


def _in_range(pages: Pages, instr: ins.Transfer, tensor: Tensor, findings: Findings) -> Pages:
    inside = (pages >= 0) & (pages < tensor.tiles)
    if not inside.all():
        message = f"there is no tile {pages[~inside][0]} in '{tensor.name}', which has {tensor.tiles:,}"
        findings.add("page-out-of-range", instr.site, message, count=int(np.count_nonzero(~inside)))
    return pages[inside].astype(np.int64)


def _claim(
    owners: NDArray[np.int16],
    pages: Pages,
    core: Core,
    instr: ins.Transfer,
    tensor: Tensor,
    launch: Launch,
    findings: Findings,
) -> None:
    taken = pages[(owners[pages] != _NOBODY) & (owners[pages] != core.index)]
    if len(taken):
        y, x = divmod(int(owners[taken[0]]), launch.program.grid[0])
        message = f"cores ({x}, {y}) and ({core.x}, {core.y}) both write tile {taken[0]} of '{tensor.name}'"
        findings.add("tile-two-writers", instr.site, message, count=len(taken))
    owners[pages] = core.index
