"""Transfers that leave their core or bank, their size or their transaction id in the NoC's registers."""

from dataclasses import replace
from typing import Any, NamedTuple

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.expr import Expr, constant
from tensix_sim.machine.instructions import Read, Remote, TensorPage, Write
from tensix_sim.metal.movement.addresses import NocAddress, remote_of
from tensix_sim.metal.movement.requests import latch, latched, optional, transfer, trid_of
from tensix_sim.metal.movement.transfers import write
from tensix_sim.metal.recorder import movement_kernel
from tensix_sim.metal.symbol import Index, Symbol

__all__ = [
    "noc_async_read_one_packet_set_state",
    "noc_async_read_one_packet_with_state",
    "noc_async_read_one_packet_with_state_with_trid",
    "noc_async_read_set_state",
    "noc_async_read_set_trid",
    "noc_async_read_with_state",
    "noc_async_write_one_packet_set_state",
    "noc_async_write_one_packet_with_state",
    "noc_async_write_one_packet_with_trid",
    "noc_async_write_one_packet_with_trid_set_state",
    "noc_async_write_one_packet_with_trid_with_state",
    "noc_async_write_set_state",
    "noc_async_write_set_trid",
    "noc_async_write_with_state",
]

Kind = type[Read] | type[Write]


class _State(NamedTuple):
    remote: Remote
    size: Expr | None
    vc: Expr | None
    posted: bool


def set_state(
    kind: Kind,
    call: str,
    address: NocAddress,
    size: Index | None,
    noc: int | None,
    vc: Index | None = None,
    posted: bool = False,
) -> None:
    recorder = movement_kernel(call)
    sized, channel = optional(recorder, size, "the size"), optional(recorder, vc, "the virtual channel")
    state = _State(remote_of(address), sized, channel, bool(posted))
    latch(recorder, f"{kind.__name__.lower()} state", noc, state)


def with_state(
    kind: Kind,
    call: str,
    there: Index | NocAddress,
    l1: Index,
    size: Index | None,
    noc: int | None,
    **options: Any,
) -> None:
    """Of a `NocAddress`, only the part within its core or bank counts, as in a C++ cast to 32 bits."""
    recorder, name = movement_kernel(call), kind.__name__.lower()
    state: _State | None = latched(recorder, f"{name} state", noc)
    count = Symbol(state.size) if size is None and state and state.size else size
    if state is None or count is None:
        wanted = f"noc_async_{name}{'_one_packet' * (size is None)}_set_state"
        message = f"{call} needs the state that {wanted} sets, on the same NoC"
        raise bad_input("bad-argument", message, f"call it first, and again after any other {name}")
    given = remote_of(there) if isinstance(there, NocAddress) else None
    if TensorPage in (type(given), type(state.remote)) and not _same_page(given, state.remote):
        message = f"{call} stays in the bank or core of its state, and a tensor's next page lies in another"
        raise bad_input("bad-argument", message, "give get_noc_addr of the same page, or set the state anew")
    offset = remote_of(there).offset if isinstance(there, NocAddress) else recorder.expr(there, "the address")
    options |= {"posted": state.posted} if kind is Write else {}
    options.setdefault("one_packet", size is None)
    remote, vc = replace(state.remote, offset=offset), Symbol(state.vc) if state.vc else None
    transfer(kind, recorder, call, remote, l1, count, noc, vc=vc, keeps_state=True, **options)


def _same_page(given: Remote | None, state: Remote) -> bool:
    return given is not None and replace(given, offset=constant(0)) == replace(state, offset=constant(0))


def noc_async_read_set_state(source: NocAddress, noc: int | None = None) -> None:
    """Choose the core or bank that `noc_async_read_with_state` reads from."""
    set_state(Read, "noc_async_read_set_state", source, None, noc)


def noc_async_read_with_state(
    address: Index | NocAddress, l1_dst: Index, size: Index, noc: int | None = None
) -> None:
    """Start to read from `address` on the core or bank of the state."""
    with_state(Read, "noc_async_read_with_state", address, l1_dst, size, noc)


def noc_async_read_one_packet_set_state(
    source: NocAddress, size: Index, vc: Index = 0, noc: int | None = None, *, use_vc: bool = False
) -> None:
    """Choose the core or bank, and the size, for `noc_async_read_one_packet_with_state`."""
    set_state(Read, "noc_async_read_one_packet_set_state", source, size, noc, vc if use_vc else None)


def noc_async_read_one_packet_with_state(
    address: Index | NocAddress, l1_dst: Index, vc: Index = 0, noc: int | None = None, *, use_vc: bool = False
) -> None:
    """Start to read one packet from `address` on the core or bank of the state, on the state's channel."""
    with_state(Read, "noc_async_read_one_packet_with_state", address, l1_dst, None, noc)


def noc_async_read_one_packet_with_state_with_trid(
    base: Index | NocAddress, offset: Index, l1_dst: Index, trid: Index = 0, noc: int | None = None
) -> None:
    """Likewise from `base + offset`. Its id is from `noc_async_read_set_trid`, whatever `trid` says."""
    with_state(Read, "noc_async_read_one_packet_with_state_with_trid", base + offset, l1_dst, None, noc)


def noc_async_read_set_trid(trid: Index = 0, noc: int | None = None) -> None:
    """Give later reads this transaction id, from 0 to 15."""
    recorder = movement_kernel("noc_async_read_set_trid")
    latch(recorder, "read transaction id", noc, trid_of(recorder, trid))


def noc_async_write_set_trid(trid: Index = 0, noc: int | None = None) -> None:
    """Give later writes this transaction id, from 0 to 15."""
    recorder = movement_kernel("noc_async_write_set_trid")
    latch(recorder, "write transaction id", noc, trid_of(recorder, trid))


def noc_async_write_set_state(
    target: NocAddress, noc: int | None = None, vc: Index | None = None, *, posted: bool = False
) -> None:
    """Choose the core or bank that `noc_async_write_with_state` writes to."""
    set_state(Write, "noc_async_write_set_state", target, None, noc, vc, posted)


def noc_async_write_with_state(
    l1_src: Index, address: Index | NocAddress, size: Index, noc: int | None = None, *, posted: bool = False
) -> None:
    """Start to write to `address` on the core or bank of the state, posted if the state is."""
    with_state(Write, "noc_async_write_with_state", address, l1_src, size, noc)


def noc_async_write_one_packet_set_state(
    target: NocAddress, size: Index, noc: int | None = None, vc: Index | None = None, *, posted: bool = False
) -> None:
    """Choose the core or bank, and the size, for `noc_async_write_one_packet_with_state`."""
    set_state(Write, "noc_async_write_one_packet_set_state", target, size, noc, vc, posted)


def noc_async_write_one_packet_with_state(
    l1_src: Index, address: Index | NocAddress, noc: int | None = None, *, posted: bool = False
) -> None:
    """Start to write one packet to `address` on the core or bank of the state, posted if the state is."""
    with_state(Write, "noc_async_write_one_packet_with_state", address, l1_src, None, noc)


def noc_async_write_one_packet_with_trid(
    l1_src: Index,
    target: NocAddress,
    size: Index,
    trid: Index,
    cmd_buf: int = 0,
    noc: int | None = None,
    vc: Index | None = None,
    *,
    posted: bool = False,
) -> None:
    """Start to write one packet with a transaction id."""
    _require_write_buffer(cmd_buf)
    call = "noc_async_write_one_packet_with_trid"
    write(call, l1_src, target, size, noc, trid=trid, vc=vc, posted=bool(posted), one_packet=True)


def noc_async_write_one_packet_with_trid_set_state(
    target: NocAddress,
    cmd_buf: int = 0,
    noc: int | None = None,
    vc: Index | None = None,
    *,
    posted: bool = False,
) -> None:
    """Choose the core or bank for `noc_async_write_one_packet_with_trid_with_state`."""
    _require_write_buffer(cmd_buf)
    set_state(Write, "noc_async_write_one_packet_with_trid_set_state", target, None, noc, vc, posted)


def noc_async_write_one_packet_with_trid_with_state(
    l1_src: Index,
    address: Index | NocAddress,
    size: Index,
    trid: Index,
    cmd_buf: int = 0,
    noc: int | None = None,
    *,
    posted: bool = False,
) -> None:
    """Start to write one packet with a transaction id, to `address` on the core or bank of the state."""
    _require_write_buffer(cmd_buf)
    call = "noc_async_write_one_packet_with_trid_with_state"
    with_state(Write, call, address, l1_src, size, noc, trid=trid, one_packet=True)


def _require_write_buffer(cmd_buf: int) -> None:
    if cmd_buf != 0:
        message = f"writes are modelled on command buffer 0 alone, not on {cmd_buf!r}"
        raise bad_input("not-modelled", message, "leave cmd_buf out, and give the NoC as noc=")
