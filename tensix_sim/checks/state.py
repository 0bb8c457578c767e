"""What the checker knows as it walks the streams. The hardware's own state is the machine's.

Order is kept by vector clocks. A thread's epoch advances each time it hands something on, and its clock
holds the latest epoch of every other thread that synchronisation has made known to it.
"""

from __future__ import annotations

import sys
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tensix_sim.base.diagnostics import Severity
from tensix_sim.checks.arrivals import SIGNALS_REMEMBERED, Arrivals
from tensix_sim.checks.findings import Findings
from tensix_sim.checks.sharing import Sharing
from tensix_sim.checks.spans import WHOLE, Span
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.core import CoreState, ThreadState
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.live import Transcript
from tensix_sim.machine.placement import Home
from tensix_sim.machine.rings import Ring
from tensix_sim.machine.stream import Stream, listed

VectorClock: TypeAlias = NDArray[np.int64]
Place = tuple[int, int]
IN_FLIGHT = sys.maxsize
"""The epoch of a transfer that no barrier has finished: nobody knows it."""
UNKNOWN = -1
"""The value of a word that holds data, which the checks do not follow."""


class Act:
    """Something that a thread did. The transfers that one line starts before a barrier are one act."""

    __slots__ = ("batch", "channel", "epoch", "instr", "overtaken", "thread")

    def __init__(self, thread: Thread, epoch: int, instr: ins.Instr, batch: Batch | None = None) -> None:
        self.thread, self.epoch, self.instr = thread, epoch, instr
        self.batch = batch  # if it is a write's source or target
        self.channel = 0
        self.overtaken: tuple[int, ins.Instr, str] | None = None  # the first signal that may pass it, and why


class Batch:
    """The writes that one flush will wait for."""

    __slots__ = ("flushed", "last", "posted", "sources", "trid")

    def __init__(self, last: ins.Instr, trid: int, posted: bool) -> None:
        self.last, self.trid, self.posted, self.flushed = last, trid, posted, False
        self.sources: dict[int, Act] = {}  # by line


class Port:
    """What a thread has under way on one NoC."""

    def __init__(self) -> None:
        self.reads: dict[int, dict[int, Act]] = {}  # by transaction id, then by line
        self.batches: dict[tuple[int, bool], Batch] = {}  # by transaction id, and whether they are posted
        self.arriving: dict[Place | None, deque[Act]] = {}  # by core; None is DRAM
        self.increments: dict[Word, Change] = {}  # the latest that no barrier has followed
        self.linked: tuple[ins.Write, tuple[int, ...]] | None = None  # with its corners
        self.miscounted: set[str] = set()  # the barriers that will never return


class Page:
    """One page of a buffer, or else a tensor's page or a block of memory that no buffer covers."""

    def __init__(self, owner: str, index: int, address: int, size: int, filled: Span) -> None:
        self.owner, self.index, self.address, self.size = owner, index, address, size
        self.aliases: list[Page] = []  # the pages of other buffers that share bytes with it
        # The accesses that no later one has made irrelevant, with their bytes.
        self.writes: dict[Act, Span] = {}
        self.reads: dict[Act, Span] = {}
        self.unpacked: Act | None = None
        self.last_write: Act | None = None
        self.early_read: Act | None = None  # made while the tensor's page held nothing
        self.filled = filled  # the bytes that hold anything
        self.written: Span = 0  # in this launch
        self.fresh: Span = 0  # since it was last pushed
        self.data: Span = 0  # those that were moved or packed here, rather than cleared
        self.left_over: Span = 0  # the data from earlier laps that was pushed again with new data
        self.waits: dict[Thread, Act] = {}  # since it was last popped
        self.last_wait: Act | None = None
        self.reservation: Act | None = None
        self.stale = False  # pushed without being written
        self.unread = False
        self.overwritten: Act | None = None  # through an alias, while it was unread
        self.dropped_by: ins.Instr | None = None  # the pop that let it go unread
        self.settled_for: Thread | None = None  # who has read it soundly since its last write, push or pop

    @property
    def name(self) -> str:
        return self.owner.replace("{}", str(self.index), 1)


class WatchedBuffer:
    def __init__(self, cb: Buffer, ring: Ring[VectorClock | None], is_here: bool, strict: bool) -> None:
        self.cb, self.ring = cb, ring
        self.borrowed = cb.borrowed or cb.tensor is not None  # it holds data from the start
        # Kernels in C++ use a tensor's memory, or a ring whose pointers they move, as plain memory.
        self.is_plain = strict and self.borrowed
        owner, size, filled = f"page {{}} of '{cb.name}'", cb.page_bytes, WHOLE if self.borrowed else 0
        self.pages = [
            Page(owner, at, cb.address + at * size, size, filled) for at in range(cb.pages * is_here)
        ]
        self.last_pop: Act | None = None
        self.repeated_wait: ins.Wait | None = None  # the first to cover a page that had been read already
        self.early_pop: Act | None = None  # one that may have come before the push
        # The first push and the first pop in each thread's listing.
        self.producers: dict[Thread, ins.Instr] = {}
        self.consumers: dict[Thread, ins.Instr] = {}


@dataclass(slots=True)
class Change:
    value: int
    clock: VectorClock | None  # of this change and all before it
    act: Act | None
    sets: bool = False
    number: int = 0  # in the order of the walk


class Word:
    """A semaphore, or any other word of L1 that threads signal through."""

    def __init__(self, name: str, address: int, initial: int) -> None:
        self.name, self.address = name, address
        self.uncertain = initial == UNKNOWN  # its values may be other than those that were followed
        self.has_data = False
        self.sent: list[Act] = []  # the writes that have it as their source
        self.last_set = self.last_fall = Change(initial, None, None)  # a fall is a set or a subtraction
        self.history = deque([self.last_set], SIGNALS_REMEMBERED)  # the values that a waiter might yet see
        self.changers: dict[Thread, list[ins.Instr]] = {}  # what in each thread's listing may change it
        self.changes: dict[Thread, Change] = {}
        self.waits: dict[Thread, tuple[Act, int]] = {}  # the latest that each has passed, and for what value
        self.loads: dict[Thread, Act] = {}
        self.awaited = 0  # the number of the latest change that a wait has needed
        self.arrivals: dict[Thread, Arrivals] = {}  # if several add to it: for each that waits for a minimum


@dataclass(slots=True)
class Slot:
    """What last wrote a Dst slot, and the dimension along which its contents were reduced."""

    instr: ins.Instr
    reduced: str | None


class WatchedCore(CoreState[VectorClock | None]):
    """Every page, bank and section changes hands with the clock of the thread that gave it."""

    def __init__(self, launch: Launch, place: Place) -> None:
        super().__init__(launch, place, None)
        self.threads: dict[int, Thread] = {}
        self.words = {
            sem.address: Word(f"'{sem.name}'", sem.address, sem.initial) for sem in launch.semaphores
        }
        self.committed: dict[int, tuple[dict[int, Slot], ins.Instr]] = {}  # by the section's first slot
        self.buffers = [
            WatchedBuffer(cb, ring, cb.is_on(place), launch.strict)
            for cb, ring in zip(launch.buffers, self.rings, strict=True)
        ]
        here = [buffer for buffer in self.buffers if buffer.pages]
        # L1 in stretches: `covering[k]` has the buffers from `bounds[k - 1]` to `bounds[k]`.
        self.bounds = sorted({each.cb.address + end for each in here for end in (0, each.cb.size)})
        self.covering = [
            [each for each in here if 0 <= start - each.cb.address < each.cb.size]
            for start in (-1, *self.bounds)
        ]

    def word(self, address: int) -> Word:
        if address not in self.words:
            self.words[address] = Word(f"at {address:#x}", address, UNKNOWN)
        return self.words[address]


@dataclass
class Group:
    """Cores that may synchronise with each other, or share memory."""

    launch: Launch
    findings: Findings
    sharing: Sharing
    is_empty: Callable[[str, int], bool]  # whether a tensor's tile holds nothing when the launch begins
    cores: dict[Place, WatchedCore] = field(default_factory=dict)
    threads: list[Thread] = field(default_factory=list)
    loose_pages: dict[tuple[Home, int, int], Page] = field(default_factory=dict)  # by address and size
    held: deque[Thread] = field(default_factory=deque)  # see `semaphores.wait`
    let_go: Thread | None = None

    def __post_init__(self) -> None:
        self.l1_bytes: int = self.launch.chip["l1.bytes"]
        self.dram_alignment: int = self.launch.chip["dram.alignment"]

    @property
    def newer_rule(self) -> Severity:
        """For a rule that Python kernels were once told they need not keep."""
        return "error" if self.launch.strict else "warning"

    def core(self, place: Place) -> WatchedCore:
        if place not in self.cores:
            self.cores[place] = WatchedCore(self.launch, place)
        return self.cores[place]


class Thread(ThreadState):
    def __init__(self, group: Group, core: WatchedCore, number: int, stream: Stream, threads: int) -> None:
        self.cursor = stream.cursor()
        super().__init__(core, number, self.cursor.variables)
        self.tensix = core
        self.group, self.report, self.id = group, group.findings.add, len(group.threads)
        self.instructions = iter(self.cursor)
        self.blocked_at: ins.Instr | None = None
        self.ended = False
        self.hung = isinstance(stream, Transcript) and not stream.ended  # in the run that it is a record of
        self.epoch = 1
        self.clock: VectorClock = np.zeros(threads, np.int64)
        self.reserved, self.waited = [0] * len(core.buffers), [0] * len(core.buffers)  # pages, by buffer
        self.pointed_at: set[int] = set()  # the buffers whose pointers it has taken
        self.reached_end: dict[int, WatchedBuffer] = {}  # by instruction, if its last access ended with one
        self.waits_passed: Counter[int] = Counter()  # on words, by the instruction's index
        self.ports = (Port(), Port())
        self.own_access: dict[int, Act] = {}  # its latest loads and stores, by line
        self.reported_open: set[str] = set()  # the barriers that it has been told are missing
        self.last_barrier: ins.Barrier | None = None
        # The compute threads' set-up.
        self.started = self.told_to_start = False
        self.agreed: set[tuple[int, int]] = set()  # inits and calls whose arguments match, by their indices
        self.holding: ins.Instr | None = None  # the acquire or wait that gave it a Dst section
        self.slots: dict[int, Slot] = {}
        self.has_packed = False  # from the section that it holds
        self.slots_ever: set[int] = set()
        self.sums_from_zero: set[ins.Site] = set()  # the lines that added to a slot before any wrote it

    @property
    def name(self) -> str:
        role = ins.THREADS[self.number]
        text = f"the {role}" if self.number in (ins.READER, ins.WRITER) else f"the {role} thread"
        return f"{text} of core {self.core.place}" if self.group.launch.grid != (1, 1) else text

    @property
    def listing(self) -> list[ins.Instr]:
        """Its own instructions. A live thread's stream also lists those that only other cores came to."""
        stream = self.cursor.stream
        return (
            [instr for instr, _ in listed(stream.body)]
            if isinstance(stream, Transcript)
            else stream.instructions
        )

    def act(self, instr: ins.Instr) -> Act:
        return Act(self, self.epoch, instr)

    def knows(self, act: Act) -> bool:
        """Whether `act` is sure to be over by now."""
        return act.epoch != IN_FLIGHT if act.thread is self else self.clock.item(act.thread.id) >= act.epoch

    def hand_on(self) -> VectorClock:
        clock = self.clock.copy()
        clock[self.id] = self.epoch
        self.epoch += 1
        return clock

    def is_answered(self, act: Act) -> bool:
        """Whether it has heard back from a thread that knew of its own `act`."""
        return bool(self.clock.item(self.id) >= act.epoch)

    def may_be_sending(self, act: Act) -> bool:
        """Whether `act` is its own write's source, with no flush since and no answer to a later signal."""
        batch = act.batch
        return batch is not None and not batch.flushed and act.thread is self and not self.is_answered(act)

    def learn(self, clock: VectorClock | None) -> None:
        if clock is not None:
            np.maximum(self.clock, clock, out=self.clock)

    def has_learnt(self, clock: VectorClock | None) -> bool:
        if clock is None:
            return False
        unknown = self.clock < clock
        unknown[self.id] = False
        return not unknown.any()
