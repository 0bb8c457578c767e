"""The values of a whole run: memory, the tensors in it, and what each launch's cores share."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim import numerics
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.memory import ChipMemory
from tensix_sim.machine.stream import listed
from tensix_sim.machine.tensor import Tensor
from tensix_sim.machine.values.handles import TileOperation
from tensix_sim.machine.values.hazards import Hazards
from tensix_sim.machine.values.tensors import PlacedTensor
from tensix_sim.numerics import Stored, Tiles


class LaunchValues:
    def __init__(self, launch: Launch, memory: ChipMemory, tensors: dict[str, PlacedTensor]) -> None:
        """`tensors` are those of the whole run so far, by name."""
        self.launch, self.memory, self.tensors = launch, memory, tensors
        self.evaluator, self.hazards = memory.evaluator, Hazards()
        self.on_uncomputed: Callable[[ins.Load], None] = lambda _: None
        self._operations: dict[tuple[Any, ...], TileOperation] = {}

    def place_tensors(self, inputs: Mapping[str, NDArray[Any]], poison_padding: bool, blank: int) -> None:
        """Do the host's part. Each byte of a tensor that nobody gave starts as `blank`."""
        for name, placement in self.launch.placements.items():
            tensor = placement.tensor
            if placed := self.tensors.get(name):
                if placement != placed.placement or not tensor.in_dram:
                    placed.move_to(placement)
                continue
            placed = self.tensors[name] = PlacedTensor(placement, self.memory)
            if name in inputs:
                placed.fill(inputs[name], poison_padding, partial(self._check_conversion, tensor))
            elif self.evaluator.computes:
                placed.fill_with(blank)

    def operation(
        self, kind: Callable[..., TileOperation], instr: ins.Instr, settings: tuple[Any, ...], tag: str = ""
    ) -> TileOperation:
        """One object for all cores that do the same thing at the same line, so that they share batches."""
        key = (kind, instr.site, instr.call, settings, tag)
        if key not in self._operations:
            self._operations[key] = kind(self.hazards, instr.site, instr.call, *settings)
        return self._operations[key]

    def _check_conversion(self, tensor: Tensor, before: Tiles, stored: Stored) -> None:
        """What the conversion loses is blamed on the tensor's first read."""
        fmt = tensor.format
        if fmt.is_integer or not (site := _first_read(self.launch, tensor)):
            return
        after = numerics.host_decode(stored, fmt)
        if fmt.is_block:
            self.hazards.check_block_format(site, fmt, before, after, np.ones(after.shape, bool))
        elif not np.isfinite(after).all():
            lost = np.count_nonzero(np.isfinite(before) & ~np.isfinite(after))
            self.hazards.add("non-finite", site, f"converting '{tensor.name}' to {fmt}", int(lost))


def _first_read(launch: Launch, tensor: Tensor) -> ins.Site:
    for stream in launch.streams:
        for instr in stream.instructions:
            if isinstance(instr, ins.Transfer) and getattr(instr.remote, "tensor", None) is tensor:
                return instr.site
    return (tensor._declared,) if tensor._declared and launch.is_live else ()


def announce_work(launches: list[Launch]) -> None:
    """Tell the arithmetic how much is coming, so that it compiles its routines only if that pays."""
    tiles = products = 0
    for launch in launches:
        for streams in launch.cores.values():
            for instr, loops in listed(streams[ins.MATH].body):
                times = math.prod(loop.count for loop in loops)
                if isinstance(instr, ins.Fpu) and instr.operation.name == "matmul":
                    products += times * instr.operation.tiles
                elif isinstance(instr, ins.Fpu | ins.Sfpu):
                    tiles += times
    numerics.expect_work(tiles, products)
