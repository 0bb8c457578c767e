"""The values of a whole run: the tensors that launches share, and each launch's L1."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim import numerics
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.memory import L1, TensorStore
from tensix_sim.machine.stream import listed
from tensix_sim.machine.tensor import Tensor, shard_pages
from tensix_sim.machine.values.handles import Evaluator, TileOperation
from tensix_sim.machine.values.hazards import Hazards

_TILES_CHECKED_AT_ONCE = 1024
_ELEMENTS_IN_CACHE = 1 << 18


class RunValues:
    def __init__(
        self, launches: Sequence[Launch], inputs: Mapping[str, NDArray[np.float32]], poison: bool
    ) -> None:
        self.evaluator = Evaluator()
        self.hazards = Hazards()
        self.tensors: dict[str, TensorStore] = {}
        for launch in launches:
            for tensor in launch.tensors:
                if tensor.name not in self.tensors:
                    store = self.tensors[tensor.name] = TensorStore(tensor, self.evaluator)
                    if tensor.name in inputs:
                        self._fill(launch, store, inputs[tensor.name], poison)
        _announce_work(launches)

    def _fill(self, launch: Launch, store: TensorStore, array: NDArray[np.float32], poison: bool) -> None:
        """What the conversion loses is blamed on the tensor's first read."""
        tensor, tiles = store.tensor, store.fill(array, poison)
        if tensor.format is numerics.Format.BF16:
            lost = _count_non_finite(tiles) and _count_non_finite(store.array()) - _count_non_finite(array)
            if lost and (read := _first_read(launch, tensor)):
                self.hazards.add("non-finite", read.site, f"converting '{tensor.name}' to bf16", lost)
        elif tensor.format.is_block and (read := _first_read(launch, tensor)):
            for first in range(0, len(tiles), _TILES_CHECKED_AT_ONCE):
                part = list(range(first, min(first + _TILES_CHECKED_AT_ONCE, len(tiles))))
                after = store.decoded(part)
                self.hazards.check_block_format(
                    read.site, tensor.format, tiles[part], after, np.ones(after.shape, bool)
                )


class LaunchValues:
    def __init__(self, run: RunValues, launch: Launch) -> None:
        self.launch, self.evaluator, self.tensors, self._hazards = (
            launch,
            run.evaluator,
            run.tensors,
            run.hazards,
        )
        self._operations: dict[tuple[Any, ...], TileOperation] = {}
        self._l1: dict[tuple[int, int], L1] = {}
        self._page_formats = {
            cb.address + page * cb.page_bytes: cb.format for cb in launch.buffers for page in range(cb.pages)
        }
        written = {
            instr.remote.tensor.name
            for instr in _transfers(launch)
            if isinstance(instr, ins.Write) and isinstance(instr.remote, ins.TensorPage)
        } | {cb.tensor.name for cb in launch.buffers if cb.tensor}
        for name, store in self.tensors.items():
            store.writable = name in written
        self._shard_tiles: dict[tuple[tuple[int, int], int], object] = {}

    def l1(self, core: tuple[int, int]) -> L1:
        if core not in self._l1:
            l1 = self._l1[core] = L1(self.launch, self._page_formats, self.evaluator)
            for address, store, page in self._shards(core):
                self._shard_tiles[core, address] = l1.pages[address] = store.load(page)
        return self._l1[core]

    def operation(
        self, kind: Callable[..., TileOperation], instr: ins.Instr, settings: tuple[Any, ...], tag: str = ""
    ) -> TileOperation:
        """One object for all cores that do the same thing at the same line, so that they share batches."""
        key = (kind, instr.site, instr.call, settings, tag)
        if key not in self._operations:
            self._operations[key] = kind(self._hazards, instr.site, instr.call, *settings)
        return self._operations[key]

    def finish(self) -> None:
        for core, l1 in self._l1.items():
            for address, store, page in self._shards(core):
                if l1.pages[address] is not self._shard_tiles[core, address]:
                    store.store(page, l1.pages[address])
        self.evaluator.flush()

    def _shards(self, core: tuple[int, int]) -> list[tuple[int, TensorStore, int]]:
        """The L1 pages of `core` that are a sharded tensor's own memory."""
        return [
            (cb.address + index * cb.page_bytes, self.tensors[cb.tensor.name], page)
            for cb in self.launch.buffers
            if cb.tensor
            for index, page in enumerate(shard_pages(cb.tensor, *core)[: cb.pages])
            if page is not None
        ]


def _count_non_finite(values: NDArray[np.float32]) -> int:
    flat = values.reshape(-1)
    parts = np.array_split(flat, 1 + flat.size // _ELEMENTS_IN_CACHE)
    return flat.size - sum(int(np.count_nonzero(np.isfinite(part))) for part in parts)


def _first_read(launch: Launch, tensor: Tensor) -> ins.Transfer | None:
    return next((each for each in _transfers(launch) if getattr(each.remote, "tensor", None) is tensor), None)


def _transfers(launch: Launch) -> list[ins.Transfer]:
    return [
        instr
        for streams in launch.cores.values()
        for thread in (ins.READER, ins.WRITER)
        for instr in streams[thread].instructions
        if isinstance(instr, ins.Transfer)
    ]


def _announce_work(launches: Sequence[Launch]) -> None:
    tiles = products = 0
    for launch in launches:
        for streams in launch.cores.values():
            for instr, loops in listed(streams[ins.MATH].body):
                times = math.prod(loop.count for loop in loops)
                if isinstance(instr, ins.Fpu) and instr.operation.name == "matmul":
                    products += times * instr.operation.rows * instr.operation.cols
                elif isinstance(instr, ins.Fpu | ins.Sfpu):
                    tiles += times
    numerics.expect_work(tiles, products)
