"""NoC calls. Each takes an address as its high and low words, and finds the core or bank that it names."""

from collections.abc import Iterable
from dataclasses import dataclass

from tensix_sim.cxx.calls import direct, live
from tensix_sim.cxx.noc_map import COORDINATE_BITS, Point, unpacked
from tensix_sim.cxx.thread import Thread
from tensix_sim.machine.expr import Expr, constant
from tensix_sim.machine.instructions import (
    CoreRange,
    DramBank,
    Instr,
    Read,
    Remote,
    SemaphoreInc,
    TensorPage,
    Write,
)
from tensix_sim.machine.placement import Home, Placement
from tensix_sim.machine.tensor import Tensor
from tensix_sim.metal.cxx_kernels import GUARD_BYTES

_POINT_BITS = 2 * COORDINATE_BITS
_HIGH_ADDRESS_BITS = 4
_DEFAULT_VC = 1
_WORD_BYTES = constant(4)
_ALL_BYTES = 0xF
Within = Tensor | bool
"""The tensor that an address is in, or else whether it is in DRAM."""


@dataclass
class _Command:
    """What a NoC's command buffer keeps from one read, or one write, to the next."""

    high: int | None = None
    size: int = 0
    trid: int = 0


class _Commands(dict[tuple[int, bool], _Command]):
    def __missing__(self, key: tuple[int, bool]) -> _Command:
        return self.setdefault(key, _Command())


def _command(thread: Thread, noc: int, writes: bool) -> _Command:
    return thread.state(_Commands)[thread.noc(noc), writes]


def _core(thread: Thread, point: int) -> Point:
    noc_map = thread.setting.noc_map
    if point not in noc_map.cores:
        first, core = next(iter(noc_map.workers.items()))
        fix = f"the host gives a core's coordinates with tt.worker_core(x, y): core {core} is at {first}"
        message = f"there is no worker core at the NoC coordinates {unpacked(point)}"
        raise thread.fault("no-such-core", message, fix)
    return noc_map.cores[point]


def _far(thread: Thread, high: int, low: int) -> tuple[bool, int, int, int]:
    """Whether it is in DRAM, then the bank and 0 or the core's x and y, then the address there."""
    point, beyond = divmod(high, 1 << _HIGH_ADDRESS_BITS)
    address = beyond << 32 | low
    for start, bank in thread.setting.noc_map.banks.get(point, ()):
        if address >= start:
            return True, bank, 0, address - start
    if point >> _POINT_BITS:
        message = "only a multicast can take a rectangle of cores"
        raise thread.fault("bad-argument", message, "use get_noc_addr")
    return False, *_core(thread, point), address


def _far_word(thread: Thread, high: int, low: int) -> list[int]:
    in_dram, *place = _far(thread, high, low)
    if in_dram:
        raise thread.fault("bad-argument", "a semaphore lies in a core's L1, and this address is in DRAM")
    return place


def _rectangle(thread: Thread, high: int) -> tuple[int, int, int, int]:
    start, end = divmod(high >> _HIGH_ADDRESS_BITS, 1 << _POINT_BITS)
    if not start:
        fix = "use get_noc_multicast_addr"
        raise thread.fault("bad-argument", "a multicast needs the address of a rectangle of cores", fix)
    return *_core(thread, start), *_core(thread, end)


def _reached(thread: Thread, high: int, low: int, size: int) -> tuple[Within, int, int, int]:
    """As `_far`, but bytes of a tensor's page are given as the tensor, the page, 0 and the offset."""
    far = in_dram, x, y, address = _far(thread, high, low)
    for placement in thread.setting.placements[in_dram]:
        if 0 <= address - placement.address < placement.size + GUARD_BYTES * in_dram:
            found = _page_at(placement, x if in_dram else (x, y), address)
            if found and not _is_run_of_pages(placement, found[1], size):
                return placement.tensor, found[0], 0, found[1]
    return far


def _page_at(placement: Placement, home: Home, address: int) -> tuple[int, int] | None:
    if placement.shard or not isinstance(home, int):
        return placement.page_at(home, address)
    slot, offset = divmod(address - placement.address, placement.stride)
    return slot * len(placement.homes) + home, offset  # perhaps past the last, which the checks will say


def _is_run_of_pages(placement: Placement, offset: int, size: int) -> bool:
    """Whether a transfer leaves its page on purpose: through a shard, or to the aligned end of a page."""
    end = offset + size
    return end > placement.tensor.page_bytes and (
        bool(placement.shard) or end <= placement.stride or not (offset or size % placement.stride)
    )


def _remote(within: Within, x: Expr, y: Expr, address: Expr) -> Remote:
    if isinstance(within, Tensor):
        return TensorPage(within, x, address)
    return DramBank(x, address) if within else _on_core(x, y, address)


def _on_core(x: Expr, y: Expr, address: Expr) -> CoreRange:
    return CoreRange(x, y, x, y, address)


def _unless(value: int, default: int) -> Expr | None:
    return None if value == default else constant(value)


# Reads and writes


@live
def read(thread: Thread, high: int, low: int, l1: int, size: int, noc: int, single: bool) -> Iterable[Instr]:
    command = _command(thread, noc, False)
    command.high, command.size = high, size
    within, x, y, address = _reached(thread, high, low, size)
    return thread.made(_read, (within, noc, single, command.trid), l1, size, x, y, address)


def _read(within: Within, noc: int, single: bool, trid: int, l1: Expr, size: Expr, *far: Expr) -> Instr:
    source = _remote(within, *far)
    return Read("noc_async_read", source, l1, size, noc, False, trid=_unless(trid, 0), one_packet=single)


@live
def write(
    thread: Thread, l1: int, high: int, low: int, size: int, noc: int, vc: int, single: bool, posted: bool
) -> Iterable[Instr]:
    command = _command(thread, noc, True)
    command.high, command.size = high, size
    within, x, y, address = _reached(thread, high, low, size)
    return thread.made(_write, (within, noc, single, command.trid, vc, posted), l1, size, x, y, address)


def _write(
    within: Within, noc: int, single: bool, trid: int, vc: int, posted: bool, l1: Expr, size: Expr, *far: Expr
) -> Instr:
    made = Write("noc_async_write", _remote(within, *far), l1, size, noc, False, posted=posted)
    made.trid, made.vc, made.one_packet = _unless(trid, 0), _unless(vc, _DEFAULT_VC), single
    return made


@direct
def set_state(thread: Thread, noc: int, writes: bool, high: int, size: int = 0) -> None:
    command = _command(thread, noc, writes)
    command.high, command.size = high, size or command.size


@direct
def set_trid(thread: Thread, noc: int, writes: bool, trid: int) -> None:
    _command(thread, noc, writes).trid = trid


def _state(thread: Thread, noc: int, writes: bool) -> tuple[int, int]:
    command = _command(thread, noc, writes)
    if command.high is None:
        fix = f"call noc_async_{'write' if writes else 'read'}_set_state first"
        raise thread.fault("bad-argument", f"this transfer uses a state that was never set on NoC {noc}", fix)
    return command.high, command.size


@live
def read_with_state(thread: Thread, noc: int, low: int, l1: int, size: int | None = None) -> Iterable[Instr]:
    high, kept = _state(thread, noc, writes=False)
    return read(thread, high, low, l1, kept if size is None else size, noc, size is None)


@live
def write_with_state(
    thread: Thread, noc: int, posted: bool, l1: int, low: int, size: int | None = None
) -> Iterable[Instr]:
    high, kept = _state(thread, noc, writes=True)
    return write(
        thread, l1, high, low, kept if size is None else size, noc, _DEFAULT_VC, size is None, posted
    )


@live
def multicast(
    thread: Thread, l1: int, high: int, low: int, size: int, count: int, linked: bool, noc: int, loops: bool
) -> Iterable[Instr]:
    fixed = linked, thread.noc(noc), loops
    return thread.made(_multicast, fixed, l1, size, count, *_rectangle(thread, high), low)


def _multicast(linked: bool, noc: int, loops: bool, l1: Expr, size: Expr, count: Expr, *far: Expr) -> Instr:
    call = "noc_async_write_multicast" + "_loopback_src" * loops
    return Write(call, CoreRange(*far), l1, size, noc, False, count, loops, linked=linked)


# Semaphores


@live
def increment(thread: Thread, high: int, low: int, amount: int, noc: int, posted: bool) -> Iterable[Instr]:
    return thread.made(_increment, (thread.noc(noc), posted), amount, *_far_word(thread, high, low))


def _increment(noc: int, posted: bool, amount: Expr, *far: Expr) -> Instr:
    return SemaphoreInc("noc_semaphore_inc", _on_core(*far), amount, noc, posted=posted)


@live
def increment_multicast(
    thread: Thread, high: int, low: int, amount: int, count: int, noc: int, posted: bool
) -> Iterable[Instr]:
    fixed = thread.noc(noc), posted
    return thread.made(_increment_multicast, fixed, amount, count, *_rectangle(thread, high), low)


def _increment_multicast(noc: int, posted: bool, amount: Expr, count: Expr, *far: Expr) -> Instr:
    return SemaphoreInc("noc_semaphore_inc_multicast", CoreRange(*far), amount, noc, count, posted)


@live
def write_word(
    thread: Thread, high: int, low: int, value: int, byte_enables: int, noc: int, posted: bool
) -> Iterable[Instr]:
    if byte_enables != _ALL_BYTES:
        thread.refuse("noc_inline_dw_write of part of a word")
    return thread.made(_write_word, (thread.noc(noc), posted), value, *_far_word(thread, high, low))


def _write_word(noc: int, posted: bool, value: Expr, *far: Expr) -> Instr:
    made = Write("noc_inline_dw_write", _on_core(*far), constant(0), _WORD_BYTES, noc, False, flag=True)
    made.value, made.posted = value, posted
    return made


@live
def send_semaphore(thread: Thread, l1: int, high: int, low: int, noc: int) -> Iterable[Instr]:
    return thread.made(_send_semaphore, (thread.noc(noc),), l1, *_far_word(thread, high, low))


def _send_semaphore(noc: int, l1: Expr, *far: Expr) -> Instr:
    return Write("noc_semaphore_set_remote", _on_core(*far), l1, _WORD_BYTES, noc, False, flag=True)


@live
def multicast_semaphore(
    thread: Thread, l1: int, high: int, low: int, count: int, linked: bool, noc: int, loops: bool
) -> Iterable[Instr]:
    fixed = linked, thread.noc(noc), loops
    return thread.made(_multicast_semaphore, fixed, l1, count, *_rectangle(thread, high), low)


def _multicast_semaphore(linked: bool, noc: int, loops: bool, l1: Expr, count: Expr, *far: Expr) -> Instr:
    call = "noc_semaphore_set_multicast" + "_loopback_src" * loops
    return Write(call, CoreRange(*far), l1, _WORD_BYTES, noc, False, count, loops, flag=True, linked=linked)
