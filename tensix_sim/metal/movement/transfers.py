"""Reads, writes and multicasts, and the barriers that finish them."""

from typing import Any, Literal

from tensix_sim.machine.instructions import Barrier, Read, Write
from tensix_sim.machine.tensor import Tensor
from tensix_sim.metal.movement.addresses import NocAddress, noc_number, remote_of, tensor_page
from tensix_sim.metal.movement.requests import optional, transfer
from tensix_sim.metal.recorder import movement_kernel
from tensix_sim.metal.symbol import Index, Symbol

__all__ = [
    "noc_async_atomic_barrier",
    "noc_async_full_barrier",
    "noc_async_posted_writes_flushed",
    "noc_async_read",
    "noc_async_read_barrier",
    "noc_async_read_barrier_with_trid",
    "noc_async_read_one_packet",
    "noc_async_read_page",
    "noc_async_read_tile",
    "noc_async_write",
    "noc_async_write_barrier",
    "noc_async_write_barrier_with_trid",
    "noc_async_write_flushed_with_trid",
    "noc_async_write_multicast",
    "noc_async_write_multicast_loopback_src",
    "noc_async_write_multicast_one_packet",
    "noc_async_write_one_packet",
    "noc_async_write_page",
    "noc_async_write_tile",
    "noc_async_writes_flushed",
]

Until = Literal["reads", "writes", "flushed", "posted", "atomics"]


def read(call: str, source: NocAddress, l1: Index, size: Index, noc: int | None, **options: Any) -> None:
    transfer(Read, movement_kernel(call), call, remote_of(source), l1, size, noc, **options)


def write(
    call: str,
    l1: Index,
    target: NocAddress,
    size: Index,
    noc: int | None,
    num_dests: Index | None = None,
    **options: Any,
) -> None:
    recorder = movement_kernel(call)
    remote = remote_of(target, multicast=num_dests is not None)
    receivers = optional(recorder, num_dests, "num_dests")
    transfer(Write, recorder, call, remote, l1, size, noc, num_dests=receivers, **options)


def by_page(
    kind: type[Read] | type[Write],
    call: str,
    page: Index,
    tensor: Tensor,
    l1: Index,
    size: Index,
    offset: Index,
    noc: int | None,
    **options: Any,
) -> None:
    """A `size` of 0 stands for the page's."""
    recorder = movement_kernel(call)
    remote = tensor_page(recorder, page, tensor, offset)
    count = size if isinstance(size, Symbol) or size != 0 else tensor.page_bytes
    transfer(kind, recorder, call, remote, l1, count, noc, by_page=True, **options)


def noc_async_read(
    source: NocAddress, l1_dst: Index, size: Index, noc: int | None = None, read_req_vc: Index | None = None
) -> None:
    """Start to read `size` bytes into L1. They are there only after `noc_async_read_barrier`."""
    read("noc_async_read", source, l1_dst, size, noc, vc=read_req_vc)


def noc_async_read_one_packet(
    source: NocAddress, l1_dst: Index, size: Index, noc: int | None = None, read_req_vc: Index | None = None
) -> None:
    """A read that must fit one packet."""
    read("noc_async_read_one_packet", source, l1_dst, size, noc, vc=read_req_vc, one_packet=True)


def noc_async_write(
    l1_src: Index,
    target: NocAddress,
    size: Index,
    noc: int | None = None,
    vc: Index | None = None,
    *,
    posted: bool = False,
) -> None:
    """Start to write `size` bytes from L1, which must stay as they are until a flush or a barrier.

    A `posted` write is never acknowledged: only `noc_async_posted_writes_flushed` waits for it.
    """
    write("noc_async_write", l1_src, target, size, noc, vc=vc, posted=bool(posted))


def noc_async_write_one_packet(
    l1_src: Index,
    target: NocAddress,
    size: Index,
    noc: int | None = None,
    vc: Index | None = None,
    *,
    posted: bool = False,
) -> None:
    """A write that must fit one packet."""
    call = "noc_async_write_one_packet"
    write(call, l1_src, target, size, noc, vc=vc, posted=bool(posted), one_packet=True)


def noc_async_read_page(
    page: Index, tensor: Tensor, l1_dst: Index, offset: Index = 0, noc: int | None = None
) -> None:
    """Start to read page number `page` of `tensor` into L1."""
    by_page(Read, "noc_async_read_page", page, tensor, l1_dst, 0, offset, noc)


def noc_async_write_page(
    page: Index,
    tensor: Tensor,
    l1_src: Index,
    size: Index = 0,
    offset: Index = 0,
    noc: int | None = None,
    *,
    posted: bool = False,
) -> None:
    """Start to write page number `page` of `tensor` from L1: all of it, or `size` bytes at `offset`."""
    by_page(Write, "noc_async_write_page", page, tensor, l1_src, size, offset, noc, posted=bool(posted))


def noc_async_read_tile(
    page: Index, tensor: Tensor, l1_dst: Index, offset: Index = 0, noc: int | None = None
) -> None:
    """The older name of `noc_async_read_page`."""
    by_page(Read, "noc_async_read_tile", page, tensor, l1_dst, 0, offset, noc)


def noc_async_write_tile(page: Index, tensor: Tensor, l1_src: Index, noc: int | None = None) -> None:
    """The older name of `noc_async_write_page`."""
    by_page(Write, "noc_async_write_tile", page, tensor, l1_src, 0, 0, noc)


def noc_async_write_multicast(
    l1_src: Index,
    target: NocAddress,
    size: Index,
    num_dests: Index,
    linked: bool = False,
    noc: int | None = None,
    vc: Index | None = None,
) -> None:
    """Start one write to a rectangle of cores. The sender is left out, and `num_dests` counts the rest.

    `linked` keeps the path for the next request, which must be a multicast to the same rectangle.
    """
    write("noc_async_write_multicast", l1_src, target, size, noc, num_dests, linked=bool(linked), vc=vc)


def noc_async_write_multicast_one_packet(
    l1_src: Index,
    target: NocAddress,
    size: Index,
    num_dests: Index,
    linked: bool = False,
    noc: int | None = None,
) -> None:
    """A multicast that must fit one packet."""
    call = "noc_async_write_multicast_one_packet"
    write(call, l1_src, target, size, noc, num_dests, linked=bool(linked), one_packet=True)


def noc_async_write_multicast_loopback_src(
    l1_src: Index,
    target: NocAddress,
    size: Index,
    num_dests: Index,
    linked: bool = False,
    noc: int | None = None,
) -> None:
    """A multicast that also reaches the sender, who then counts in `num_dests`."""
    call = "noc_async_write_multicast_loopback_src"
    write(call, l1_src, target, size, noc, num_dests, linked=bool(linked), loopback=True)


def _barrier(call: str, until: Until, noc: int | None, trid: Index | None = None) -> None:
    recorder = movement_kernel(call)
    only = optional(recorder, trid, "the transaction id")
    recorder.emit(Barrier(call, until, noc_number(recorder, noc), only))


def noc_async_read_barrier(noc: int | None = None) -> None:
    """Block until all of this kernel's reads have landed."""
    _barrier("noc_async_read_barrier", "reads", noc)


def noc_async_write_barrier(noc: int | None = None) -> None:
    """Block until all of this kernel's writes are acknowledged."""
    _barrier("noc_async_write_barrier", "writes", noc)


def noc_async_writes_flushed(noc: int | None = None) -> None:
    """Block until this kernel's writes have left the core, so that their source may be reused."""
    _barrier("noc_async_writes_flushed", "flushed", noc)


def noc_async_posted_writes_flushed(noc: int | None = None) -> None:
    """Block until this kernel's posted writes have left the core."""
    _barrier("noc_async_posted_writes_flushed", "posted", noc)


def noc_async_atomic_barrier(noc: int | None = None) -> None:
    """Block until all of this kernel's `noc_semaphore_inc` calls are acknowledged."""
    _barrier("noc_async_atomic_barrier", "atomics", noc)


def noc_async_full_barrier(noc: int | None = None) -> None:
    """Block until this kernel's reads, writes and increments are over, and its posted writes have left."""
    kinds: tuple[Until, ...] = ("reads", "writes", "atomics", "posted")
    for until in kinds:
        _barrier("noc_async_full_barrier", until, noc)


def noc_async_read_barrier_with_trid(trid: Index, noc: int | None = None) -> None:
    """Block until the reads with this transaction id have landed."""
    _barrier("noc_async_read_barrier_with_trid", "reads", noc, trid)


def noc_async_write_barrier_with_trid(trid: Index, noc: int | None = None) -> None:
    """Block until the writes with this transaction id are acknowledged."""
    _barrier("noc_async_write_barrier_with_trid", "writes", noc, trid)


def noc_async_write_flushed_with_trid(trid: Index, noc: int | None = None) -> None:
    """Block until the writes with this transaction id have left the core."""
    _barrier("noc_async_write_flushed_with_trid", "flushed", noc, trid)
