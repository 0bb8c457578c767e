"""`Noc` and the endpoints: the same calls as newer kernels spell them.

Where C++ has designated initialisers, `{.page_id = i}`, Python has a dictionary, `{"page_id": i}`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Flag, StrEnum, auto
from functools import partial, update_wrapper
from typing import Any, Concatenate, Generic, ParamSpec, TypeAlias

from tensix_sim.base.diagnostics import bad_input, suggest
from tensix_sim.machine.instructions import Read, Write
from tensix_sim.machine.tensor import Tensor
from tensix_sim.metal.buffers import CircularBuffer
from tensix_sim.metal.movement import semaphores, stateful, transfers
from tensix_sim.metal.movement.addresses import (
    NocAddress,
    get_noc_addr,
    get_noc_addr_from_bank_id,
    get_noc_multicast_addr,
    noc_number,
)
from tensix_sim.metal.options import option
from tensix_sim.metal.recorder import movement_kernel
from tensix_sim.metal.symbol import Index, Symbol

__all__ = [
    "AddrSelector",
    "AllocatorBank",
    "MulticastEndpoint",
    "Noc",
    "NocOptions",
    "UnicastEndpoint",
    "noc",
    "use",
]


class NocOptions(Flag):
    """The template argument of `Noc`'s methods: `opts=NocOptions.TXN_ID | NocOptions.POSTED`."""

    DEFAULT = 0
    TXN_ID = auto()
    POSTED = auto()
    CUSTOM_VC = auto()
    MCAST_INCL_SRC = auto()


class AddrSelector(StrEnum):
    """Which of a buffer's two pointers `use` takes."""

    WRITE_PTR = "write_ptr"
    READ_PTR = "read_ptr"


class UnicastEndpoint:
    """Any core's L1. Its arguments are `noc_x`, `noc_y` and `addr`."""


class MulticastEndpoint:
    """A rectangle of cores. Its arguments are `noc_{x,y}_start`, `noc_{x,y}_end` and `addr`."""


class AllocatorBank:
    """A DRAM bank. Its arguments are `bank_id` and `addr`."""


@dataclass(frozen=True)
class _View:
    cb: CircularBuffer
    selector: AddrSelector


def use(selector: AddrSelector | str, cb: CircularBuffer) -> _View:
    """A buffer at the chosen pointer. By itself, it is read at the front and filled at the back."""
    return _View(cb, option(AddrSelector, selector))


Endpoint: TypeAlias = (
    Tensor | CircularBuffer | _View | UnicastEndpoint | MulticastEndpoint | AllocatorBank | Index
)
Args: TypeAlias = Mapping[str, Any] | None
_CORNERS = ("noc_x_start", "noc_y_start", "noc_x_end", "noc_y_end")


def _fields(args: Args, *names: str) -> list[Any]:
    """The values of `names`. As in C++, one that is left out is 0."""
    if not isinstance(args, Mapping | None):
        fix = "give them as a dictionary, with any of the keys " + ", ".join(names)
        raise bad_input("bad-argument", f"expected an endpoint's arguments, not {args!r}", fix)
    for name in args or {}:
        if name not in names:
            raise bad_input(
                "bad-argument", f"this endpoint has no argument {name!r}", suggest(str(name), names)
            )
    return [(args or {}).get(name, 0) for name in names]


def _pointer(end: CircularBuffer | _View, writes: bool) -> Index:
    if isinstance(end, _View):
        return _pointer(end.cb, end.selector is AddrSelector.WRITE_PTR)
    return end.get_write_ptr() if writes else end.get_read_ptr()


def _local(end: Endpoint, args: Args, writes: bool) -> Index:
    if isinstance(end, UnicastEndpoint):
        address: Index = _fields(args, "noc_x", "noc_y", "addr")[2]
        return address
    if not isinstance(end, CircularBuffer | _View | int | Symbol):
        fix = "give a circular buffer or an L1 address, and check the order of source and destination"
        raise bad_input("bad-argument", f"{getattr(end, 'name', end)!r} is not in this core's L1", fix)
    offset: Index = _fields(args, "offset_bytes")[0]
    return (_pointer(end, writes) if isinstance(end, CircularBuffer | _View) else end) + offset


def _remote(end: Endpoint, args: Args) -> NocAddress:
    if isinstance(end, Tensor):
        page, offset = _fields(args, "page_id", "offset_bytes")
        return get_noc_addr(page, end, offset)
    if isinstance(end, UnicastEndpoint):
        return get_noc_addr(*_fields(args, "noc_x", "noc_y", "addr"))
    if isinstance(end, AllocatorBank):
        return get_noc_addr_from_bank_id(*_fields(args, "bank_id", "addr"))
    fix = "give a tensor, a UnicastEndpoint() or an AllocatorBank(), and check the order of arguments"
    raise bad_input("bad-argument", f"the NoC cannot reach {getattr(end, 'name', end)!r}", fix)


def _rectangle(end: Endpoint, args: Args) -> NocAddress:
    if isinstance(end, MulticastEndpoint):
        return get_noc_multicast_addr(*_fields(args, *_CORNERS, "addr"))
    if not isinstance(end, CircularBuffer | _View):
        fix = "give a MulticastEndpoint() or a circular buffer"
        raise bad_input("bad-argument", f"a multicast cannot go to {getattr(end, 'name', end)!r}", fix)
    x0, y0, x1, y1, offset = _fields(args, *_CORNERS, "offset_bytes")
    return get_noc_multicast_addr(x0, y0, x1, y1, _pointer(end, writes=True) + offset)


def _chosen(opts: NocOptions, noc_opts: Args) -> tuple[Index | None, Index | None]:
    """The virtual channel and the transaction id. Each counts only if `opts` asks for it."""
    vc, trid = _fields(noc_opts, "vc", "trid")
    return vc if NocOptions.CUSTOM_VC in opts else None, trid if NocOptions.TXN_ID in opts else None


Given = ParamSpec("Given")


class _AlsoPlain(Generic[Given]):
    """A method that also takes the arguments of the plain call with its name, and needs no object."""

    def __init__(self, method: Callable[Concatenate["Noc", Given], None]) -> None:
        self._method, self._plain = method, getattr(transfers, f"noc_{method.__name__}")
        self._is_barrier = self._plain.__code__.co_argcount == 1

    def __get__(self, own: "Noc | None", _: type) -> Callable[..., None]:
        described = self._plain if self._is_barrier else partial(self._method, own or noc)
        return update_wrapper(partial(self._call, own or noc), described)

    def _call(self, own: "Noc", *args: Any, **named: Any) -> None:
        given = (*args, *named.values())
        if any(isinstance(each, int if self._is_barrier else NocAddress) for each in given) or "noc" in named:
            self._plain(*args, **named)
        else:
            self._method(own, *args, **named)


class Noc:
    """One of the two NoCs, by default the kernel's own."""

    def __init__(self, noc_id: int | None = None) -> None:
        self._id = noc_id

    def get_noc_id(self) -> int:
        """0 or 1."""
        return noc_number(movement_kernel("get_noc_id"), self._id)

    @_AlsoPlain
    def async_read(
        self,
        src: Endpoint,
        dst: Endpoint,
        size_bytes: Index,
        src_args: Args = None,
        dst_args: Args = None,
        noc_opts: Args = None,
        *,
        opts: NocOptions = NocOptions.DEFAULT,
    ) -> None:
        """Start to read into this core's L1."""
        (vc, trid), l1 = _chosen(opts, noc_opts), _local(dst, dst_args, writes=True)
        transfers.read("noc_async_read", _remote(src, src_args), l1, size_bytes, self._id, vc=vc, trid=trid)

    @_AlsoPlain
    def async_write(
        self,
        src: Endpoint,
        dst: Endpoint,
        size_bytes: Index,
        src_args: Args = None,
        dst_args: Args = None,
        noc_opts: Args = None,
        *,
        opts: NocOptions = NocOptions.DEFAULT,
    ) -> None:
        """Start to write from this core's L1."""
        (vc, trid), l1 = _chosen(opts, noc_opts), _local(src, src_args, writes=False)
        target, posted = _remote(dst, dst_args), NocOptions.POSTED in opts
        transfers.write("noc_async_write", l1, target, size_bytes, self._id, vc=vc, trid=trid, posted=posted)

    @_AlsoPlain
    def async_write_multicast(
        self,
        src: Endpoint,
        dst: Endpoint,
        size_bytes: Index,
        num_dsts: Index,
        src_args: Args = None,
        dst_args: Args = None,
        linked: bool = False,
        *,
        opts: NocOptions = NocOptions.DEFAULT,
    ) -> None:
        """Start one write to a rectangle of cores. `MCAST_INCL_SRC` includes the sender."""
        loops_back = NocOptions.MCAST_INCL_SRC in opts
        send = (
            transfers.noc_async_write_multicast_loopback_src
            if loops_back
            else transfers.noc_async_write_multicast
        )
        send(
            _local(src, src_args, writes=False),
            _rectangle(dst, dst_args),
            size_bytes,
            num_dsts,
            linked,
            self._id,
        )

    def set_async_read_state(
        self,
        src: Endpoint,
        size_bytes: Index,
        src_args: Args = None,
        noc_opts: Args = None,
        *,
        opts: NocOptions = NocOptions.DEFAULT,
    ) -> None:
        """Choose the core or bank that `async_read_with_state` reads from."""
        vc, trid = _chosen(opts, noc_opts)
        stateful.set_state(Read, "set_async_read_state", _remote(src, src_args), size_bytes, self._id, vc)
        if trid is not None:
            stateful.noc_async_read_set_trid(trid, self._id)

    def async_read_with_state(
        self,
        src: Endpoint,
        dst: Endpoint,
        size_bytes: Index,
        src_args: Args = None,
        dst_args: Args = None,
        noc_opts: Args = None,
        *,
        opts: NocOptions = NocOptions.DEFAULT,
    ) -> None:
        """Start to read from the core or bank of the state, on its channel and with its transaction id."""
        there, l1 = _remote(src, src_args), _local(dst, dst_args, writes=True)
        stateful.with_state(Read, "async_read_with_state", there, l1, size_bytes, self._id)

    def set_async_write_state(
        self,
        dst: Endpoint,
        size_bytes: Index,
        dst_args: Args = None,
        noc_opts: Args = None,
        *,
        opts: NocOptions = NocOptions.DEFAULT,
    ) -> None:
        """Choose the core or bank that `async_write_with_state` writes to."""
        target, vc, posted = _remote(dst, dst_args), _chosen(opts, noc_opts)[0], NocOptions.POSTED in opts
        stateful.set_state(Write, "set_async_write_state", target, size_bytes, self._id, vc, posted)

    def async_write_with_state(
        self,
        src: Endpoint,
        dst: Endpoint,
        size_bytes: Index,
        src_args: Args = None,
        dst_args: Args = None,
        noc_opts: Args = None,
        *,
        opts: NocOptions = NocOptions.DEFAULT,
    ) -> None:
        """Start to write to the core or bank of the state, on its channel and posted if it is."""
        there, l1 = _remote(dst, dst_args), _local(src, src_args, writes=False)
        stateful.with_state(Write, "async_write_with_state", there, l1, size_bytes, self._id)

    def inline_dw_write(
        self,
        dst: Endpoint,
        val: Index,
        dst_args: Args = None,
        be: int = 0xF,
        noc_opts: Args = None,
        *,
        opts: NocOptions = NocOptions.DEFAULT,
    ) -> None:
        """Start to write one word, with no source in L1."""
        vc, posted = _chosen(opts, noc_opts)[0], NocOptions.POSTED in opts
        semaphores.noc_inline_dw_write(_remote(dst, dst_args), val, be, self._id, vc, posted=posted)

    @_AlsoPlain
    def async_read_barrier(self, noc_opts: Args = None, *, opts: NocOptions = NocOptions.DEFAULT) -> None:
        """Block until the reads have landed: all of them, or with `TXN_ID` those of one id."""
        self._wait(
            transfers.noc_async_read_barrier, transfers.noc_async_read_barrier_with_trid, opts, noc_opts
        )

    @_AlsoPlain
    def async_write_barrier(self, noc_opts: Args = None, *, opts: NocOptions = NocOptions.DEFAULT) -> None:
        """Block until the writes are acknowledged: all of them, or with `TXN_ID` those of one id."""
        self._wait(
            transfers.noc_async_write_barrier, transfers.noc_async_write_barrier_with_trid, opts, noc_opts
        )

    @_AlsoPlain
    def async_writes_flushed(self, noc_opts: Args = None, *, opts: NocOptions = NocOptions.DEFAULT) -> None:
        """Block until the writes have left the core. `POSTED` waits for the posted ones instead."""
        posted = NocOptions.POSTED in opts
        every = transfers.noc_async_posted_writes_flushed if posted else transfers.noc_async_writes_flushed
        self._wait(every, transfers.noc_async_write_flushed_with_trid, opts, noc_opts)

    def _wait(
        self, every: Callable[..., None], one_id: Callable[..., None], opts: NocOptions, noc_opts: Args
    ) -> None:
        _, trid = _chosen(opts, noc_opts)
        every(self._id) if trid is None else one_id(trid, self._id)

    def async_atomic_barrier(self) -> None:
        """Block until the increments are acknowledged."""
        transfers.noc_async_atomic_barrier(self._id)

    def async_full_barrier(self) -> None:
        """Block until reads, writes and increments are all over."""
        transfers.noc_async_full_barrier(self._id)

    async_read_page = async_read_tile = staticmethod(transfers.noc_async_read_page)
    async_write_page = async_write_tile = staticmethod(transfers.noc_async_write_page)


noc = Noc()
