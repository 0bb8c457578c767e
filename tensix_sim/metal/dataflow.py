"""The reader's and writer's calls: NoC addresses, transfers, barriers and semaphores."""

from dataclasses import dataclass, replace
from typing import Literal

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.expr import constant
from tensix_sim.machine.instructions import (
    Barrier,
    CoreRange,
    DramBank,
    MakeAddress,
    Read,
    Remote,
    SemaphoreInc,
    SemaphoreSet,
    SemaphoreWait,
    TensorPage,
    Write,
)
from tensix_sim.machine.tensor import Tensor
from tensix_sim.metal.program import Semaphore
from tensix_sim.metal.recorder import Recorder, movement_kernel
from tensix_sim.metal.symbol import Index, as_expr

SEMAPHORE_BYTES = 4


@dataclass(frozen=True)
class NocAddress:
    """A place that the NoC can reach. Add a number of bytes to it to move along."""

    _remote: Remote

    def __add__(self, offset: Index) -> "NocAddress":
        return NocAddress(replace(self._remote, offset=self._remote.offset.plus(as_expr(offset))))

    __radd__ = __add__


def _addressed(recorder: Recorder, call: str, remote: Remote) -> NocAddress:
    recorder.emit(MakeAddress(call, remote))
    return NocAddress(remote)


def _page(recorder: Recorder, page: Index, tensor: Tensor, offset: Index) -> TensorPage:
    if not isinstance(tensor, Tensor) or tensor not in recorder.program.tensors:
        raise bad_input(
            "bad-argument",
            f"expected one of this program's tensors, not {getattr(tensor, 'name', tensor)!r}",
            "the order is (page, tensor, L1 address); each launch declares the tensors that it uses",
        )
    return TensorPage(tensor, recorder.expr(page, "the page"), recorder.expr(offset, "the offset"))


def _cores(recorder: Recorder, corners: tuple[Index, ...], address: Index | Semaphore) -> CoreRange:
    x0, y0, x1, y1 = (recorder.expr(corner, "a core coordinate") for corner in corners)
    l1 = address.address if isinstance(address, Semaphore) else address
    return CoreRange(x0, y0, x1, y1, recorder.expr(l1, "the L1 address"))


def get_noc_addr(x: Index, y: Index | Tensor, address: Index | Semaphore = 0) -> NocAddress:
    """`get_noc_addr(x, y, l1_address)` on a core of the grid, or `get_noc_addr(page, tensor, offset)`."""
    recorder = movement_kernel("get_noc_addr")
    if isinstance(y, Tensor):
        if isinstance(address, Semaphore):
            raise bad_input("bad-argument", "a semaphore lies on a core", "use get_noc_addr(x, y, semaphore)")
        return _addressed(recorder, "get_noc_addr", _page(recorder, x, y, address))
    return _addressed(recorder, "get_noc_addr", _cores(recorder, (x, y, x, y), address))


def get_noc_multicast_addr(
    x0: Index, y0: Index, x1: Index, y1: Index, address: Index | Semaphore
) -> NocAddress:
    """One L1 address on the rectangle of cores with corners (x0, y0) and (x1, y1), in either order."""
    recorder = movement_kernel("get_noc_multicast_addr")
    return _addressed(recorder, "get_noc_multicast_addr", _cores(recorder, (x0, y0, x1, y1), address))


def get_noc_addr_from_bank_id(bank: Index, offset: Index = 0) -> NocAddress:
    """A DRAM bank outside any tensor, for timing studies: reads give garbage and writes are dropped."""
    recorder = movement_kernel("get_noc_addr_from_bank_id")
    remote = DramBank(recorder.expr(bank, "the bank"), recorder.expr(offset, "the offset"))
    return _addressed(recorder, "get_noc_addr_from_bank_id", remote)


def _noc(recorder: Recorder, noc: int | None) -> int:
    chosen = recorder.noc if noc is None else noc
    if chosen not in (0, 1):
        raise bad_input("bad-argument", f"the NoCs are 0 and 1, not {chosen!r}")
    return chosen


def _remote(address: NocAddress, multicast: bool = False) -> Remote:
    if not isinstance(address, NocAddress):
        fix = "make one with get_noc_addr, and check the order of arguments"
        raise bad_input("bad-argument", f"expected a NoC address, not {address!r}", fix)
    remote = address._remote
    if multicast and not isinstance(remote, CoreRange):
        raise bad_input("bad-argument", "a multicast goes to cores", "use get_noc_multicast_addr")
    if not multicast and isinstance(remote, CoreRange) and (remote.x0, remote.y0) != (remote.x1, remote.y1):
        raise bad_input("bad-argument", "only a multicast can take a rectangle of cores", "use get_noc_addr")
    return remote


def _transfer(
    kind: type[Read] | type[Write], call: str, address: NocAddress, l1: Index, size: Index, noc: int | None
) -> None:
    recorder = movement_kernel(call)
    local, count = recorder.expr(l1, "the L1 address"), recorder.expr(size, "the size")
    recorder.emit(kind(call, _remote(address), local, count, _noc(recorder, noc), by_page=False))


def _page_transfer(
    kind: type[Read] | type[Write], call: str, page: Index, tensor: Tensor, l1: Index, noc: int | None
) -> None:
    recorder = movement_kernel(call)
    remote, local = _page(recorder, page, tensor, 0), recorder.expr(l1, "the L1 address")
    size = constant(tensor.format.tile_bytes)
    recorder.emit(kind(call, remote, local, size, _noc(recorder, noc), by_page=True))


def noc_async_read(source: NocAddress, l1_dst: Index, size: Index, noc: int | None = None) -> None:
    """Start to read `size` bytes into L1. They are there only after `noc_async_read_barrier`."""
    _transfer(Read, "noc_async_read", source, l1_dst, size, noc)


def noc_async_write(l1_src: Index, target: NocAddress, size: Index, noc: int | None = None) -> None:
    """Start to write `size` bytes from L1, which must stay as they are until a flush or a barrier."""
    _transfer(Write, "noc_async_write", target, l1_src, size, noc)


def noc_async_read_page(page: Index, tensor: Tensor, l1_dst: Index, *, noc: int | None = None) -> None:
    """Start to read tile number `page` of `tensor` into L1."""
    _page_transfer(Read, "noc_async_read_page", page, tensor, l1_dst, noc)


def noc_async_write_page(page: Index, tensor: Tensor, l1_src: Index, *, noc: int | None = None) -> None:
    """Start to write tile number `page` of `tensor` from L1."""
    _page_transfer(Write, "noc_async_write_page", page, tensor, l1_src, noc)


def noc_async_read_tile(page: Index, tensor: Tensor, l1_dst: Index, *, noc: int | None = None) -> None:
    """The older name of `noc_async_read_page`."""
    _page_transfer(Read, "noc_async_read_tile", page, tensor, l1_dst, noc)


def noc_async_write_tile(page: Index, tensor: Tensor, l1_src: Index, *, noc: int | None = None) -> None:
    """The older name of `noc_async_write_page`."""
    _page_transfer(Write, "noc_async_write_tile", page, tensor, l1_src, noc)


def _send(
    call: str,
    source: Index | Semaphore,
    target: NocAddress,
    size: Index,
    num_dests: Index | None,
    noc: int | None,
) -> None:
    recorder = movement_kernel(call)
    flag = call.startswith("noc_semaphore")
    remote = _remote(target, multicast=num_dests is not None)
    local = recorder.expr(source.address if isinstance(source, Semaphore) else source, "the L1 address")
    if flag:
        _semaphore(recorder, source)
        _remote_semaphore(recorder, remote)
    receivers = None if num_dests is None else recorder.expr(num_dests, "num_dests")
    count, loopback = recorder.expr(size, "the size"), call.endswith("loopback_src")
    recorder.emit(Write(call, remote, local, count, _noc(recorder, noc), False, receivers, loopback, flag))


def noc_async_write_multicast(
    l1_src: Index,
    target: NocAddress,
    size: Index,
    num_dests: Index,
    linked: bool = False,
    noc: int | None = None,
) -> None:
    """Start one write to a rectangle of cores. The sender is left out, and `num_dests` counts the rest.

    `linked` changes nothing: a multicast always shares its path with the flag that follows it.
    """
    _send("noc_async_write_multicast", l1_src, target, size, num_dests, noc)


def noc_async_write_multicast_loopback_src(
    l1_src: Index,
    target: NocAddress,
    size: Index,
    num_dests: Index,
    linked: bool = False,
    noc: int | None = None,
) -> None:
    """A multicast that also reaches the sender, who then counts in `num_dests`."""
    _send("noc_async_write_multicast_loopback_src", l1_src, target, size, num_dests, noc)


def _barrier(call: str, until: Literal["reads", "writes", "flushed", "atomics"], noc: int | None) -> None:
    recorder = movement_kernel(call)
    recorder.emit(Barrier(call, until, _noc(recorder, noc)))


def noc_async_read_barrier(noc: int | None = None) -> None:
    """Block until all of this kernel's reads have landed."""
    _barrier("noc_async_read_barrier", "reads", noc)


def noc_async_write_barrier(noc: int | None = None) -> None:
    """Block until all of this kernel's writes are acknowledged."""
    _barrier("noc_async_write_barrier", "writes", noc)


def noc_async_writes_flushed(noc: int | None = None) -> None:
    """Block until this kernel's writes have left the core, so that their source may be reused."""
    _barrier("noc_async_writes_flushed", "flushed", noc)


def noc_async_atomic_barrier(noc: int | None = None) -> None:
    """Block until all of this kernel's `noc_semaphore_inc` calls are acknowledged."""
    _barrier("noc_async_atomic_barrier", "atomics", noc)


def _semaphore(recorder: Recorder, semaphore: object) -> int:
    for own in recorder.program.semaphores:
        if semaphore is own or (isinstance(semaphore, int) and semaphore == own.address):
            return own.address
    fix = "pass what p.semaphore(...) returned"
    raise bad_input("bad-argument", f"expected one of this program's semaphores, not {semaphore!r}", fix)


def _remote_semaphore(recorder: Recorder, remote: Remote) -> CoreRange:
    if not isinstance(remote, CoreRange) or remote.offset.terms:
        fix = "use get_noc_addr(x, y, semaphore)"
        raise bad_input("bad-argument", "expected the NoC address of a semaphore", fix)
    _semaphore(recorder, remote.offset.offset)
    return remote


def noc_semaphore_set(semaphore: Semaphore, value: Index) -> None:
    """Store `value` in this core's semaphore."""
    recorder = movement_kernel("noc_semaphore_set")
    address = _semaphore(recorder, semaphore)
    recorder.emit(SemaphoreSet("noc_semaphore_set", address, recorder.expr(value, "the value")))


def _wait(call: str, semaphore: Semaphore, value: Index, exact: bool) -> None:
    recorder = movement_kernel(call)
    recorder.emit(
        SemaphoreWait(call, _semaphore(recorder, semaphore), recorder.expr(value, "the value"), exact)
    )


def noc_semaphore_wait(semaphore: Semaphore, value: Index) -> None:
    """Block until this core's semaphore equals `value`."""
    _wait("noc_semaphore_wait", semaphore, value, exact=True)


def noc_semaphore_wait_min(semaphore: Semaphore, value: Index) -> None:
    """Block until this core's semaphore is at least `value`."""
    _wait("noc_semaphore_wait_min", semaphore, value, exact=False)


def noc_semaphore_inc(target: NocAddress, amount: Index, noc: int | None = None) -> None:
    """Add `amount` to a semaphore on some core. It arrives after earlier writes to that core."""
    recorder = movement_kernel("noc_semaphore_inc")
    remote = _remote_semaphore(recorder, _remote(target))
    step = recorder.expr(amount, "the amount")
    recorder.emit(SemaphoreInc("noc_semaphore_inc", remote, step, _noc(recorder, noc)))


def noc_semaphore_set_remote(semaphore: Semaphore, target: NocAddress, noc: int | None = None) -> None:
    """Start to copy this core's semaphore to a semaphore on another core. It counts as a write."""
    _send("noc_semaphore_set_remote", semaphore, target, SEMAPHORE_BYTES, None, noc)


def noc_semaphore_set_multicast(
    semaphore: Semaphore, target: NocAddress, num_dests: Index, linked: bool = False, noc: int | None = None
) -> None:
    """Start to copy this core's semaphore to a rectangle of cores. It counts as a write."""
    _send("noc_semaphore_set_multicast", semaphore, target, SEMAPHORE_BYTES, num_dests, noc)


def noc_semaphore_set_multicast_loopback_src(
    semaphore: Semaphore, target: NocAddress, num_dests: Index, linked: bool = False, noc: int | None = None
) -> None:
    """A semaphore multicast that also reaches the sender, who then counts in `num_dests`."""
    _send("noc_semaphore_set_multicast_loopback_src", semaphore, target, SEMAPHORE_BYTES, num_dests, noc)


class Noc:
    """The NoC calls spelt as methods, as newer kernels do: `tt.noc.async_read_barrier()`."""

    async_read = staticmethod(noc_async_read)
    async_write = staticmethod(noc_async_write)
    async_read_page = async_read_tile = staticmethod(noc_async_read_page)
    async_write_page = async_write_tile = staticmethod(noc_async_write_page)
    async_write_multicast = staticmethod(noc_async_write_multicast)
    async_read_barrier = staticmethod(noc_async_read_barrier)
    async_write_barrier = staticmethod(noc_async_write_barrier)
    async_writes_flushed = staticmethod(noc_async_writes_flushed)


noc = Noc()
