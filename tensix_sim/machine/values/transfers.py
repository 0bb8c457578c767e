"""What a transfer takes from its source, and what it leaves at its targets."""

from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import constant
from tensix_sim.machine.memory import Parcel, Space
from tensix_sim.machine.values.handles import Tile
from tensix_sim.machine.values.launches import LaunchValues
from tensix_sim.machine.values.mirrors import OutputMirror
from tensix_sim.machine.values.tensors import PlacedTensor


class Cargo:
    """One core's view of the chip's memory. Taking and putting are apart, as time passes between them."""

    def __init__(self, values: LaunchValues, here: tuple[int, int]) -> None:
        self._memory, self._tensors = values.memory, values.tensors
        self._banks: int = values.launch.chip["dram.banks"]
        self._most: int = values.launch.chip["l1.bytes"]  # a larger size is a fault, which the checks name
        self.l1 = values.memory.l1(*here)

    def whole_tiles(self, instr: ins.Transfer) -> PlacedTensor | None:
        """The tensor, if the instruction moves exactly one of its tiles each time."""
        remote = instr.remote
        if type(remote) is not ins.TensorPage or remote.tensor.layout != "tile":
            return None
        exact = instr.size == constant(remote.tensor.format.tile_bytes) and remote.offset == constant(0)
        return self._tensors[remote.tensor.name] if exact else None

    def move_tile(self, placed: PlacedTensor, page: int, local: int, is_read: bool) -> bool:
        """Take and put at once, by a short way. False if there is none."""
        mirror = placed.mirror
        if mirror is None or not 0 <= page < mirror.pages:
            return False
        if is_read:
            self.l1.store(local, mirror.load(page))
        elif isinstance(mirror, OutputMirror):
            mirror.store(page, self.l1.load(local, mirror.format))
        else:
            return False
        return True

    def take(self, instr: ins.Transfer, variables: list[int]) -> Parcel:
        remote, size = instr.remote, min(instr.size.at(variables), self._most)
        tiles_of = None
        if type(remote) is ins.TensorPage:
            tensor = remote.tensor
            if tensor.layout == "tile" and (instr.by_page or not remote.offset.at(variables)):
                tiles_of = tensor.format
        if type(instr) is not ins.Read:
            if tiles_of and size == tiles_of.tile_bytes:
                return [self.l1.load(instr.local.at(variables), tiles_of)]
            return self.l1.take(instr.local.at(variables), size, tiles_of)
        if tiles_of and size == tiles_of.tile_bytes and (mirror := self._tensors[tensor.name].mirror):
            page = remote.page.at(variables)  # type: ignore[union-attr]
            if 0 <= page < tensor.pages:
                return [mirror.load(page)]
        space, address = self._remote(remote, variables, size)
        return space.take(address, size, tiles_of)

    def put(self, instr: ins.Transfer, variables: list[int], parcel: Parcel) -> None:
        """Land a read, or a write to one place."""
        remote = instr.remote
        if type(instr) is ins.Read:
            self.l1.put(instr.local.at(variables), parcel)
            return
        if type(remote) is ins.TensorPage and len(parcel) == 1:
            tile, mirror = parcel[0], self._tensors[remote.tensor.name].mirror
            if type(mirror) is OutputMirror and type(tile) is Tile and tile.format is mirror.format:
                page = remote.page.at(variables)
                if 0 <= page < remote.tensor.pages and not remote.offset.at(variables):
                    mirror.store(page, tile)
                    return
        space, address = self._remote(remote, variables, instr.size.at(variables))
        space.put(address, parcel)

    def _remote(self, remote: ins.Remote, variables: list[int], size: int) -> tuple[Space, int]:
        offset = remote.offset.at(variables)
        if isinstance(remote, ins.CoreRange):
            return self._memory.l1(remote.x0.at(variables), remote.y0.at(variables)), offset
        if isinstance(remote, ins.DramBank):
            self._spill(offset, size)
            return self._memory.dram(remote.bank.at(variables) % self._banks), offset
        placed = self._tensors[remote.tensor.name]
        space, address = placed.locate(remote.page.at(variables))
        if placed.tensor.in_dram and (placed.mirror or not _holds(placed, address + offset, size)):
            self._spill(address + offset, size)
        return space, address + offset

    def _spill(self, address: int, size: int) -> None:
        for placed in self._tensors.values():
            if placed.mirror and -size < address - placed.placement.address < placed.placement.size:
                placed.spill()


def _holds(placed: PlacedTensor, address: int, size: int) -> bool:
    return 0 <= address - placed.placement.address <= placed.placement.size - size
