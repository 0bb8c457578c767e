"""The places that the NoC can reach."""

from dataclasses import dataclass, replace

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.instructions import CoreRange, DramBank, MakeAddress, Remote, TensorPage
from tensix_sim.machine.launch import Semaphore
from tensix_sim.machine.tensor import Tensor
from tensix_sim.metal.recorder import Recorder, movement_kernel
from tensix_sim.metal.symbol import Index, as_expr

__all__ = ["NocAddress", "get_noc_addr", "get_noc_addr_from_bank_id", "get_noc_multicast_addr"]


@dataclass(frozen=True)
class NocAddress:
    """A place that the NoC can reach. Add a number of bytes to it to move along."""

    _remote: Remote

    def __add__(self, offset: Index) -> "NocAddress":
        return NocAddress(replace(self._remote, offset=self._remote.offset.plus(as_expr(offset))))

    __radd__ = __add__


def _addressed(recorder: Recorder, call: str, remote: Remote, noc: int | None) -> NocAddress:
    noc_number(recorder, noc)
    recorder.emit(MakeAddress(call, remote))
    return NocAddress(remote)


def noc_number(recorder: Recorder, noc: int | None) -> int:
    chosen = recorder.noc if noc is None else noc
    if chosen not in (0, 1):
        raise bad_input("bad-argument", f"the NoCs are 0 and 1, not {chosen!r}")
    return chosen


def l1_address(place: Index | Semaphore) -> Index:
    return place.address if isinstance(place, Semaphore) else place


def tensor_page(recorder: Recorder, page: Index, tensor: Tensor, offset: Index) -> TensorPage:
    if not isinstance(tensor, Tensor) or tensor not in recorder.program.tensors:
        raise bad_input(
            "bad-argument",
            f"expected one of this program's tensors, not {getattr(tensor, 'name', tensor)!r}",
            "the order is (page, tensor, L1 address); each launch declares the tensors that it uses",
        )
    return TensorPage(tensor, recorder.expr(page, "the page"), recorder.expr(offset, "the offset"))


def _cores(recorder: Recorder, corners: tuple[Index, ...], address: Index | Semaphore) -> CoreRange:
    x0, y0, x1, y1 = (recorder.expr(corner, "a core coordinate") for corner in corners)
    return CoreRange(x0, y0, x1, y1, recorder.expr(l1_address(address), "the L1 address"))


def remote_of(address: NocAddress, multicast: bool = False) -> Remote:
    if not isinstance(address, NocAddress):
        fix = "make one with get_noc_addr, and check the order of arguments"
        raise bad_input("bad-argument", f"expected a NoC address, not {address!r}", fix)
    remote = address._remote
    if multicast and not isinstance(remote, CoreRange):
        raise bad_input("bad-argument", "a multicast goes to cores", "use get_noc_multicast_addr")
    if not multicast and isinstance(remote, CoreRange) and (remote.x0, remote.y0) != (remote.x1, remote.y1):
        raise bad_input("bad-argument", "only a multicast can take a rectangle of cores", "use get_noc_addr")
    return remote


def get_noc_addr(
    x: Index, y: Index | Tensor, address: Index | Semaphore = 0, noc: int | None = None
) -> NocAddress:
    """`get_noc_addr(x, y, l1_address)` on a core of the grid, or `get_noc_addr(page, tensor, offset)`."""
    recorder = movement_kernel("get_noc_addr")
    if not isinstance(y, Tensor):
        return _addressed(recorder, "get_noc_addr", _cores(recorder, (x, y, x, y), address), noc)
    if isinstance(address, Semaphore):
        raise bad_input("bad-argument", "a semaphore lies on a core", "use get_noc_addr(x, y, semaphore)")
    return _addressed(recorder, "get_noc_addr", tensor_page(recorder, x, y, address), noc)


def get_noc_multicast_addr(
    x0: Index, y0: Index, x1: Index, y1: Index, address: Index | Semaphore, noc: int | None = None
) -> NocAddress:
    """One L1 address on a rectangle of cores: the low corner first for NoC 0, the high one for NoC 1."""
    recorder = movement_kernel("get_noc_multicast_addr")
    return _addressed(recorder, "get_noc_multicast_addr", _cores(recorder, (x0, y0, x1, y1), address), noc)


def get_noc_addr_from_bank_id(bank: Index, offset: Index = 0, noc: int | None = None) -> NocAddress:
    """A byte of a DRAM bank."""
    recorder = movement_kernel("get_noc_addr_from_bank_id")
    remote = DramBank(recorder.expr(bank, "the bank"), recorder.expr(offset, "the offset"))
    return _addressed(recorder, "get_noc_addr_from_bank_id", remote, noc)
