"""What the checker knows as it walks the streams.

Order is kept by vector clocks. A thread's epoch advances each time it hands something on, and its clock
holds the latest epoch of every other thread that synchronisation has made known to it.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.checks.arrivals import SIGNALS_REMEMBERED, Arrivals
from tensix_sim.checks.findings import Findings
from tensix_sim.checks.spans import WHOLE, Span
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.buffers import Buffer as CircularBuffer
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.stream import Stream
from tensix_sim.numerics import Format

VectorClock = NDArray[np.int64]
Place = tuple[int, int]
IN_FLIGHT = sys.maxsize
"""The epoch of a transfer that no barrier has finished: nobody knows it."""


@dataclass(slots=True, eq=False)
class Act:
    """Something that a thread did, to the bytes `span` of a page if it was an access."""

    thread: Thread
    epoch: int
    instr: ins.Instr
    span: Span = WHOLE
    writes: bool = False
    unflushed: bool = False  # it is the source of a write that no flush or barrier has followed


@dataclass(slots=True, eq=False)
class Page:
    """One page of a buffer, a semaphore, or one tile of a tensor that a launch both writes and reads."""

    name: str
    # The latest access of each kind: by thread, and for a transfer by its direction, NoC and bytes too.
    writes: dict[object, Act] = field(default_factory=dict)
    reads: dict[object, Act] = field(default_factory=dict)
    last_write: Act | None = None
    filled: Span = 0  # the bytes that have ever been written
    waits: dict[Thread, Act] = field(default_factory=dict)  # since it was last popped
    reservation: Act | None = None
    pushed: VectorClock | None = None
    popped: VectorClock | None = None
    last_wait: Act | None = None
    fresh: Span = 0  # the bytes written since it was last pushed
    stale: bool = False  # pushed without being written
    unread: bool = False
    dropped_by: ins.Instr | None = None  # the pop that let it go unread
    settled_for: Thread | None = None  # who has read it without fault since its last write, push or pop


Flying = dict[tuple[Page, Span, bool], Act]
"""The accesses of unfinished transfers, by page, bytes and whether they write."""


class Buffer:
    def __init__(self, cb: CircularBuffer) -> None:
        self.cb = cb
        filled = WHOLE if cb.tensor else 0
        self.pages = [Page(f"page {index} of '{cb.name}'", filled=filled) for index in range(cb.pages)]
        self.pushed = self.popped = 0
        self.last_pop: Act | None = None
        self.repeated_wait: ins.Wait | None = None  # the first to cover a page that had been read already
        self.early_pop: Act | None = None  # one that may have come before the push
        # The first push and the first pop in each thread's listing.
        self.producers: dict[Thread, ins.Instr] = {}
        self.consumers: dict[Thread, ins.Instr] = {}


class Handover:
    """The Src banks or the Dst sections: the clocks of their pushes and pops, oldest first."""

    def __init__(self, size: int) -> None:
        self.full: deque[tuple[VectorClock, Any]] = deque()
        self.free: deque[VectorClock | None] = deque([None] * size)


@dataclass(slots=True)
class Change:
    value: int
    clock: VectorClock | None  # of this change and all before it
    act: Act | None
    sets: bool = False
    number: int = 0  # in the order of the walk


class Semaphore:
    def __init__(self, name: str, initial: int) -> None:
        self.name = name
        self.word = Page(f"semaphore '{name}'")  # as the source of a write
        self.last_set = self.last_fall = Change(initial, None, None)  # a fall is a set or a subtraction
        self.history = deque([self.last_set], SIGNALS_REMEMBERED)  # the values that a waiter might yet see
        self.changers: dict[Thread, ins.Instr] = {}  # the last change to it in each thread's listing
        self.changes: dict[Thread, Change] = {}
        self.last_wait: Change | None = None  # for equality
        self.arrivals: dict[Thread, Arrivals] = {}  # if several add to it: for each that waits for a minimum


class CoreState:
    def __init__(self, launch: Launch, place: Place) -> None:
        self.place = place
        self.buffers = [Buffer(cb) for cb in launch.buffers]
        self.semaphores = {sem.address: Semaphore(sem.name, sem.initial) for sem in launch.semaphores}
        self.src, self.dst = Handover(2), Handover(launch.dst_sections)
        self.threads: dict[int, Thread] = {}


@dataclass
class Group:
    """Cores that may synchronise with each other."""

    launch: Launch
    findings: Findings
    written_tensors: set[str]  # by transfers to their tiles
    shared_tensors: set[str]  # those of them that are read too
    is_empty: Callable[[str, int], bool]  # whether a tensor's tile holds nothing when the launch begins
    cores: dict[Place, CoreState] = field(default_factory=dict)
    threads: list[Thread] = field(default_factory=list)
    tensor_pages: dict[tuple[str, int], Page] = field(default_factory=dict)
    held: deque[Thread] = field(default_factory=deque)  # see `semaphores.wait`
    let_go: Thread | None = None


@dataclass(slots=True)
class Slot:
    """What last wrote a Dst slot, and the dimension along which its contents were reduced."""

    instr: ins.Instr
    reduced: str | None


class Thread:
    def __init__(self, group: Group, core: CoreState, number: int, stream: Stream, threads: int) -> None:
        self.group, self.core, self.number = group, core, number
        self.report = group.findings.add
        self.id = len(group.threads)
        self.cursor = stream.cursor()
        self.variables = self.cursor.variables
        self.instructions = iter(self.cursor)
        self.blocked_at: ins.Instr | None = None
        self.ended = False
        self.epoch = 1
        self.clock: VectorClock = np.zeros(threads, np.int64)
        # For each buffer: its two pointers, the pages held by a reservation or a wait, and the pages packed.
        self.write_page, self.read_page, self.reserved, self.waited, self.packed = (
            [0] * len(core.buffers) for _ in range(5)
        )
        # One for each NoC.
        self.landing: list[Flying] = [{}, {}]
        self.leaving: list[Flying] = [{}, {}]
        self.arriving: list[dict[Place | None, Flying]] = [{}, {}]
        self.reported_open: set[str] = set()  # the barriers that it has been told are missing
        self.open_transfers: dict[tuple[str, int], ins.Instr] = {}  # the latest, by barrier and NoC
        self.miscounted: dict[int, ins.Instr] = {}
        self.last_barrier: ins.Barrier | None = None
        # The compute threads' set-up.
        self.started = self.told_to_start = False
        self.inits: dict[str, ins.Init] = {}
        self.agreed: set[tuple[int, int]] = set()  # inits and calls whose arguments match, by their indices
        self.formats: dict[str, tuple[Format, ins.Instr]] = {}
        self.pack_modes: dict[str, ins.PackMode] = {}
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

    def may_be_sending(self, act: Act) -> bool:
        """Whether `act` is its own write's source, with no flush since and no answer to a later signal."""
        return act.unflushed and act.thread is self and self.clock.item(self.id) < act.epoch

    def finish(self, flying: Flying) -> None:
        for act in flying.values():
            if act.epoch == IN_FLIGHT:
                act.epoch = self.epoch

    def flush(self, sources: Iterable[Act]) -> None:
        """Its writes have left these sources."""
        for act in sources:
            act.epoch, act.unflushed = min(act.epoch, self.epoch), False

    def learn(self, clock: VectorClock | None) -> None:
        if clock is not None:
            np.maximum(self.clock, clock, out=self.clock)

    def has_learnt(self, clock: VectorClock | None) -> bool:
        if clock is None:
            return False
        unknown = self.clock < clock
        unknown[self.id] = False
        return not unknown.any()
