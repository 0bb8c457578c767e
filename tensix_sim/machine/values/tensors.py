"""A tensor on the chip: a range of addresses in each of its homes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim import numerics
from tensix_sim.machine.memory import ChipMemory, Parcel, Space
from tensix_sim.machine.placement import Placement
from tensix_sim.machine.values import host
from tensix_sim.machine.values.mirrors import InputMirror, OutputMirror, can_mirror
from tensix_sim.numerics import Stored, Tiles


class PlacedTensor:
    def __init__(self, placement: Placement, memory: ChipMemory) -> None:
        self._memory = memory
        self.mirror: InputMirror | OutputMirror | None = None
        self._place(placement)

    def _place(self, placement: Placement) -> None:
        self.placement, self.tensor = placement, placement.tensor
        self._spaces = [self._memory.space(home) for home in placement.homes]

    def locate(self, page: int) -> tuple[Space, int]:
        home, address = self.placement.locate(page)
        return self._spaces[home], address

    def fill(self, array: NDArray[Any], poison: bool, inspect: Callable[[Tiles, Stored], None]) -> None:
        """Write an input, as the host does. `inspect` sees each conversion that might lose something."""
        if can_mirror(self.tensor) and _stays_finite(array, self.tensor.format):
            self.mirror = InputMirror(self.tensor, array, self._memory.evaluator)
        else:
            self._write_pages(host.to_pages(self.tensor, array, poison, inspect))

    def fill_with(self, byte: int) -> None:
        tensor, evaluator = self.tensor, self._memory.evaluator
        if tensor.role == "output" and can_mirror(tensor) and evaluator.computes and not byte:
            self.mirror = OutputMirror(tensor, np.zeros(tensor.shape, np.float32), evaluator)
        else:
            self._write_pages(np.broadcast_to(np.uint8(byte), (tensor.pages, tensor.page_bytes)))

    def array(self) -> NDArray[Any]:
        """What the host reads back."""
        self._memory.evaluator.flush()
        if isinstance(self.mirror, OutputMirror):
            return self.mirror.array
        self.spill()
        tensor, placement = self.tensor, self.placement
        pages = np.empty((tensor.pages, tensor.page_bytes), np.uint8)
        for space, (_, own) in zip(self._spaces, placement.pages_by_home(), strict=True):
            slots = np.frombuffer(space.read(placement.address, placement.size), np.uint8)
            pages[own[own >= 0]] = slots.reshape(len(own), -1)[own >= 0, : tensor.page_bytes]
        return host.from_pages(tensor, pages)

    def spill(self) -> None:
        """Give up the mirror, before its bytes are used in some other way than as whole tiles."""
        if mirror := self.mirror:
            self.mirror = None
            for page in range(self.tensor.pages):
                space, address = self.locate(page)
                space.store(address, mirror.load(page))

    def move_to(self, placement: Placement) -> None:
        """Follow a later launch's layout."""
        self.spill()
        parcels = [self._take(page) for page in range(self.tensor.pages)]
        self._place(placement)
        for page, parcel in enumerate(parcels):
            space, address = self.locate(page)
            space.put(address, parcel)

    def _take(self, page: int) -> Parcel:
        space, address = self.locate(page)
        return space.take(address, self.tensor.page_bytes)

    def _write_pages(self, pages: host.Pages) -> None:
        tensor, placement = self.tensor, self.placement
        for space, (_, own) in zip(self._spaces, placement.pages_by_home(), strict=True):
            slots = np.full((len(own), placement.stride), self._memory.fill, np.uint8)
            slots[own >= 0, : tensor.page_bytes] = pages[own[own >= 0]]
            space.write(placement.address, slots.reshape(-1).data)
        for page in range(tensor.pages) if host.is_ragged(tensor) else ():
            if (padding := host.padding_of(tensor, page)) is not None:
                space, address = self.locate(page)
                space.note_padding(address, tensor.format, padding)


def _stays_finite(array: NDArray[Any], fmt: numerics.Format) -> bool:
    slabs = np.array_split(array.reshape(-1), numerics.ceil_div(array.size, 1 << 18))
    ends = [(slab.min(), slab.max()) for slab in map(host.widened, slabs)]
    return bool(np.isfinite(numerics.quantize(ends, fmt)).all())
