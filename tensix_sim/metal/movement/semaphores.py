"""Semaphores: words of L1 that one thread waits on and others change."""

from typing import Any

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.expr import Expr, constant
from tensix_sim.machine.instructions import CoreRange, SemaphoreInc, SemaphoreSet, SemaphoreWait, Write
from tensix_sim.machine.launch import Semaphore
from tensix_sim.metal.movement.addresses import NocAddress, l1_address, noc_number, remote_of
from tensix_sim.metal.movement.requests import optional, transfer
from tensix_sim.metal.recorder import Recorder, movement_kernel
from tensix_sim.metal.symbol import Index, Symbol

__all__ = [
    "get_semaphore",
    "noc_inline_dw_write",
    "noc_semaphore_inc",
    "noc_semaphore_inc_multicast",
    "noc_semaphore_set",
    "noc_semaphore_set_multicast",
    "noc_semaphore_set_multicast_loopback_src",
    "noc_semaphore_set_remote",
    "noc_semaphore_wait",
    "noc_semaphore_wait_min",
]

SEMAPHORE_BYTES = 4
Word = Semaphore | Index
"""A semaphore, or the address of any word of L1."""


def _word(recorder: Recorder, word: object) -> Expr:
    """A constant address must be a semaphore's or lie in a buffer, so that a stray number is caught."""
    program = recorder.program
    if isinstance(word, Symbol):
        return recorder.expr(word, "the semaphore's address")
    for own in program.semaphores:
        if word is own or (isinstance(word, int) and word == own.address):
            return constant(own.address)
    if isinstance(word, int) and any(
        0 <= word - cb.address < cb.pages * cb.page_bytes for cb in program.buffers
    ):
        return constant(word)
    fix = "pass what p.semaphore(...) returned"
    raise bad_input("bad-argument", f"expected one of this program's semaphores, not {word!r}", fix)


def _remote_word(recorder: Recorder, target: NocAddress, multicast: bool) -> CoreRange:
    remote = remote_of(target, multicast)
    if not isinstance(remote, CoreRange):
        fix = "use get_noc_addr(x, y, semaphore)"
        raise bad_input("bad-argument", "expected the NoC address of a semaphore", fix)
    if not remote.offset.terms:
        _word(recorder, remote.offset.offset)
    return remote


def get_semaphore(semaphore_id: Semaphore | int) -> int:
    """The L1 address of a semaphore, given as itself or by its place in the order of declaration."""
    recorder = movement_kernel("get_semaphore")
    declared = recorder.program.semaphores
    by_id = isinstance(semaphore_id, int) and 0 <= semaphore_id < len(declared)
    return _word(
        recorder, declared[semaphore_id] if isinstance(semaphore_id, int) and by_id else semaphore_id
    ).offset


def store(call: str, semaphore: Word, value: Index, adds: bool = False) -> None:
    recorder = movement_kernel(call)
    recorder.emit(SemaphoreSet(call, _word(recorder, semaphore), recorder.expr(value, "the value"), adds))


def noc_semaphore_set(semaphore: Word, value: Index) -> None:
    """Store `value` in this core's semaphore."""
    store("noc_semaphore_set", semaphore, value)


def noc_semaphore_wait(semaphore: Word, value: Index) -> None:
    """Block until this core's semaphore equals `value`."""
    recorder = movement_kernel(call := "noc_semaphore_wait")
    recorder.emit(SemaphoreWait(call, _word(recorder, semaphore), recorder.expr(value, "the value"), "equal"))


def noc_semaphore_wait_min(semaphore: Word, value: Index) -> None:
    """Block until this core's semaphore is at least `value`."""
    recorder = movement_kernel(call := "noc_semaphore_wait_min")
    recorder.emit(
        SemaphoreWait(call, _word(recorder, semaphore), recorder.expr(value, "the value"), "at_least")
    )


def _increment(
    call: str,
    target: NocAddress,
    amount: Index,
    num_dests: Index | None,
    noc: int | None,
    vc: Index | None,
    posted: bool,
) -> None:
    recorder = movement_kernel(call)
    recorder.emit(
        SemaphoreInc(
            call,
            _remote_word(recorder, target, multicast=num_dests is not None),
            recorder.expr(amount, "the amount"),
            noc_number(recorder, noc),
            num_dests=optional(recorder, num_dests, "num_dests"),
            posted=bool(posted),
            vc=optional(recorder, vc, "the virtual channel"),
        )
    )


def noc_semaphore_inc(
    target: NocAddress,
    amount: Index,
    noc: int | None = None,
    vc: Index | None = None,
    *,
    posted: bool = False,
) -> None:
    """Add `amount` to a semaphore on some core. It may overtake earlier writes, unless they are flushed."""
    _increment("noc_semaphore_inc", target, amount, None, noc, vc, posted)


def noc_semaphore_inc_multicast(
    target: NocAddress,
    amount: Index,
    num_dests: Index,
    noc: int | None = None,
    vc: Index | None = None,
    *,
    posted: bool = False,
) -> None:
    """Add `amount` to a semaphore on a rectangle of cores, which must not hold the sender."""
    _increment("noc_semaphore_inc_multicast", target, amount, num_dests, noc, vc, posted)


def _send(
    call: str, semaphore: Word, target: NocAddress, num_dests: Index | None, noc: int | None, **options: Any
) -> None:
    recorder = movement_kernel(call)
    _word(recorder, semaphore)
    remote = _remote_word(recorder, target, multicast=num_dests is not None)
    options["num_dests"] = optional(recorder, num_dests, "num_dests")
    transfer(Write, recorder, call, remote, l1_address(semaphore), SEMAPHORE_BYTES, noc, flag=True, **options)


def noc_semaphore_set_remote(semaphore: Word, target: NocAddress, noc: int | None = None) -> None:
    """Start to copy this core's semaphore to a semaphore on another core. It counts as a write."""
    _send("noc_semaphore_set_remote", semaphore, target, None, noc)


def noc_semaphore_set_multicast(
    semaphore: Word,
    target: NocAddress,
    num_dests: Index,
    linked: bool = False,
    noc: int | None = None,
    vc: Index | None = None,
) -> None:
    """Start to copy this core's semaphore to a rectangle of cores. It counts as a write."""
    _send("noc_semaphore_set_multicast", semaphore, target, num_dests, noc, linked=bool(linked), vc=vc)


def noc_semaphore_set_multicast_loopback_src(
    semaphore: Word, target: NocAddress, num_dests: Index, linked: bool = False, noc: int | None = None
) -> None:
    """A semaphore multicast that also reaches the sender, who then counts in `num_dests`."""
    call = "noc_semaphore_set_multicast_loopback_src"
    _send(call, semaphore, target, num_dests, noc, linked=bool(linked), loopback=True)


def noc_inline_dw_write(
    target: NocAddress,
    value: Index,
    be: int = 0xF,
    noc: int | None = None,
    vc: Index | None = None,
    *,
    posted: bool = False,
) -> None:
    """Start to write `value` to a word on some core, with no source in L1. It counts as a write."""
    recorder = movement_kernel(call := "noc_inline_dw_write")
    if be != 0xF:
        raise bad_input("not-modelled", f"{call} is modelled for whole words alone", "leave `be` at 0xF")
    remote, word = _remote_word(recorder, target, multicast=False), recorder.expr(value, "the value")
    transfer(
        Write,
        recorder,
        call,
        remote,
        0,
        SEMAPHORE_BYTES,
        noc,
        flag=True,
        value=word,
        vc=vc,
        posted=bool(posted),
    )
