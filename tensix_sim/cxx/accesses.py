"""Loads and stores outside a core's own memory: L1, runtime arguments, the table of buffers, mailboxes."""

import struct
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING

from tensix_sim.cxx.places import ANSWER, FIRST_OPERAND
from tensix_sim.machine.expr import variable
from tensix_sim.machine.instructions import (
    MATH,
    PACK,
    READER,
    UNPACK,
    WRITER,
    Instr,
    Load,
    MailboxRead,
    MailboxWrite,
    MovePointer,
    Store,
    TakePointer,
)

if TYPE_CHECKING:
    from tensix_sim.cxx.thread import Thread

# These agree with arguments.h and buffers.h.
ARGUMENTS, COMMON_ARGUMENTS, BUFFER_TABLE = 0xFF900000, 0xFF980000, 0xFFA00000
_FIELDS = (
    "fifo_size",
    "fifo_limit",
    "fifo_page_size",
    "fifo_num_pages",
    "fifo_rd_ptr",
    "fifo_wr_ptr",
    "tiles_acked",
    "fifo_wr_tile_ptr",
)
_ENTRY_BYTES = 4 * len(_FIELDS)
_REGISTERS = range(0xFFB11000, 0xFFF00000)
_MAILBOXES = {0xFFEC0000 + 0x1000 * n: thread for n, thread in enumerate((WRITER, UNPACK, MATH, PACK))}
_COMPUTE_SHIFT = 4


def load(thread: "Thread", address: int, size: int) -> Generator[Instr, None, int]:
    if address < thread.l1_bytes and not address % size:
        thread.loads += 1
        yield from _access(thread, Load, size, address)
        value = thread.variables[ANSWER]
        thread.progress.last_load = thread.place, address, size, value
        return value
    if ARGUMENTS <= address < BUFFER_TABLE and not address % size:
        common, index, shift = _argument_at(address)
        return argument(thread, common, index) >> shift & (1 << 8 * size) - 1
    if 0 <= address - BUFFER_TABLE < _ENTRY_BYTES * 256 and size == 4:
        return (yield from _load_field(thread, *_field_at(address)))
    if address in _MAILBOXES and size == 4:
        thread.loads += 1
        yield from thread.made(MailboxRead, ("mailbox_read", _partner(thread, address), thread.role, ANSWER))
        return thread.variables[ANSWER]
    raise _stray(thread, "load from", address, size)


def store(thread: "Thread", address: int, size: int, value: int) -> Iterable[Instr]:
    if address < thread.l1_bytes and not address % size:
        thread.variables[FIRST_OPERAND + 1] = value
        follows_on, thread.stored_to = address == thread.stored_to, address + size
        return _access(thread, Store, size, address, follows_on)
    if ARGUMENTS <= address < BUFFER_TABLE and not address % size:
        common, index, shift = _argument_at(address)
        word = bytearray(struct.pack("<I", argument(thread, common, index)))
        word[shift // 8 : shift // 8 + size] = value.to_bytes(size, "little")
        thread.arguments[common][index] = int.from_bytes(word, "little")
        return ()
    if 0 <= address - BUFFER_TABLE < _ENTRY_BYTES * 256:
        return _store_field(thread, *_field_at(address), value)
    if address in _MAILBOXES and size == 4:
        return thread.made(MailboxWrite, ("mailbox_write", thread.role, _partner(thread, address)), value)
    raise _stray(thread, "store to", address, size)


def require_in_l1(thread: "Thread", word: int) -> int:
    if word >= thread.l1_bytes or word % 4:
        raise _stray(thread, "semaphore at", word, 4)
    return word


def argument(thread: "Thread", common: bool, index: int) -> int:
    given = thread.arguments[common]
    if index >= len(given):
        kind = "common runtime argument" if common else "runtime argument"
        message = f"this reads {kind} {index - (index >> 31 << 32)}, but the host gave {len(given)}"
        fix = "give it, or check the index; on a card it holds whatever an earlier launch left"
        raise thread.fault("argument-out-of-range", message, fix)
    thread.cycles += thread.argument_cycles
    thread.arguments_read += 1
    return given[index]


def _access(
    thread: "Thread", kind: type[Load | Store], size: int, address: int, follows_on: bool = False
) -> tuple[Instr, ...]:
    place = thread.place
    if (instrs := place.templates.get(follows_on)) is None:
        at, value = variable(FIRST_OPERAND), variable(FIRST_OPERAND + 1)
        made = Load("load", at, size, ANSWER) if kind is Load else Store("store", at, size, value, follows_on)
        instrs = place.templates[follows_on] = (place.listed(made),)
    thread.variables[FIRST_OPERAND] = address
    return thread.after_own_work(instrs)


def _partner(thread: "Thread", mailbox: int) -> int:
    if thread.role == READER:
        fix = "pass the value through a circular buffer, or send it from the writer"
        raise thread.fault("wrong-kernel", "the reader's RISC-V core has no mailboxes", fix)
    return _MAILBOXES[mailbox]


def _argument_at(address: int) -> tuple[bool, int, int]:
    common = address >= COMMON_ARGUMENTS
    index, byte = divmod(address - (COMMON_ARGUMENTS if common else ARGUMENTS), 4)
    return common, index, 8 * byte


def _field_at(address: int) -> tuple[int, str]:
    index, offset = divmod(address - BUFFER_TABLE, _ENTRY_BYTES)
    return index, _FIELDS[offset // 4]


def _shift(thread: "Thread") -> int:
    return 0 if thread.role in (READER, WRITER) else _COMPUTE_SHIFT


def _load_field(thread: "Thread", index: int, field: str) -> Generator[Instr, None, int]:
    thread.cycles += 1
    cb, place = thread.setting.buffers.get(index), thread.place
    if cb is None or thread.role == MATH:  # the firmware fills in no entry for these
        return 0
    if field in ("fifo_rd_ptr", "fifo_wr_ptr"):
        if (instrs := place.templates.get((field, index))) is None:
            write = field == "fifo_wr_ptr"
            made = TakePointer("get_write_ptr" if write else "get_read_ptr", cb, write, ANSWER)
            instrs = place.templates[field, index] = (place.listed(made),)
        yield from instrs  # it takes no time, so the core's own work can wait for the next call
        return thread.variables[ANSWER] >> _shift(thread)
    sizes = {"fifo_size": cb.size, "fifo_limit": cb.address + cb.size, "fifo_page_size": cb.page_bytes}
    if field not in (*sizes, "fifo_num_pages"):
        thread.refuse(f"reading a buffer's {field}")
    return sizes[field] >> _shift(thread) if field in sizes else cb.pages


def _store_field(thread: "Thread", index: int, field: str, value: int) -> Iterable[Instr]:
    if field not in ("fifo_rd_ptr", "fifo_wr_ptr"):
        thread.refuse(f"changing a buffer's {field}")
    thread.cycles += 1
    if thread.role == MATH:
        return ()
    place = thread.place
    if (instrs := place.templates.get((field, index))) is None:
        made = MovePointer(field, thread.buffer(index), field == "fifo_wr_ptr", variable(FIRST_OPERAND))
        instrs = place.templates[field, index] = (place.listed(made),)
    thread.variables[FIRST_OPERAND] = value << _shift(thread)
    return thread.after_own_work(instrs)


def _stray(thread: "Thread", access: str, address: int, size: int) -> Exception:
    if address in _REGISTERS:
        return thread.refusal(
            f"a {access} the hardware's register at {address:#x} is not modelled", "use the kernel API"
        )
    if address % size and (address < thread.l1_bytes or 0 <= address - thread.base < len(thread.bytes)):
        message = f"this {size}-byte {access} {address:#x} is not aligned: the core rounds the address down"
        return thread.fault("misaligned-access", message, f"use an address that is a multiple of {size}")
    message = f"this {access} {address:#x} is outside L1 (below {thread.l1_bytes:#x}) and all variables"
    return thread.fault("wild-pointer", message, "check the pointer, and the index that is added to it")
