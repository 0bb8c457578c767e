"""What a run leaves behind: always a summary, and on request every event."""

from pathlib import PurePath
from typing import Any

from msgspec import Struct

from tensix_sim.base.diagnostics import Diagnostic

SCHEMA = 1
THREADS = ("reader", "unpack", "math", "pack", "writer")
MAX_KEPT_TILES = 512
NONE = -1
"""In a column of `Events`: does not apply."""


class ThreadSummary(Struct):
    """busy + stalled + idle is the run's cycles. `stalls` splits `stalled` by reason."""

    busy: int
    stalled: int
    idle: int
    stalls: dict[str, int]


class LineSummary(Struct):
    """One source line's share of one thread. `units` splits `busy`, and `stalls` splits `stalled`."""

    file: str
    line: int
    thread: str
    busy: int
    stalled: int
    units: dict[str, int]
    stalls: dict[str, int]


class CoreSummary(Struct):
    """`x` and `y` are the program's coordinates, `node` the NoC's. `active` is the time that it ran."""

    x: int
    y: int
    node: tuple[int, int]
    active: int
    busy: dict[str, int]


class LinkSummary(Struct):
    noc: int
    source: tuple[int, int]
    target: tuple[int, int]
    busy: int


class BankSummary(Struct):
    node: tuple[int, int]
    bytes: int
    busy: int


class BufferInfo(Struct):
    name: str
    format: str
    pages: int
    bytes: int


class TensorInfo(Struct):
    name: str
    role: str
    format: str
    shape: tuple[int, ...]
    memory: str
    tiles: int  # its pages, which for a row-major tensor are its rows
    layout: str = "tile"


class ThreadSpan(Struct, array_like=True):
    """A thread's kernel as the device profiler brackets it, with the launch's own start-up and finish."""

    core: int  # into Summary.cores
    thread: str
    start: int
    end: int
    buffer_waits: int  # cycles stalled on circular buffers


class LaunchSummary(Struct):
    """One launch. `thread_cycles` is, for each thread, the mean time from its start to its end."""

    name: str
    start: int
    cycles: int
    grid: tuple[int, int]
    cores: int
    settings: dict[str, Any]
    dst_slots: int
    l1_bytes: int
    buffers: list[BufferInfo]
    tensors: list[TensorInfo]
    thread_cycles: dict[str, float]
    spans: list[ThreadSpan] = []
    multiplies: bool = False  # whether it multiplies matrices
    reduces: bool = False  # whether the FPU takes sums or maxima
    computes: bool = True  # whether any core packs a result


class Summary(Struct):
    """`threads` and `lines` are those of `cores[last_core]`, which ends last."""

    cycles: int
    ns: float
    bottleneck: str
    threads: dict[str, ThreadSummary]
    lines: list[LineSummary]
    last_core: int
    cores: list[CoreSummary]
    launches: list[LaunchSummary]
    l1_bytes: int
    l1_free: int
    noc_size: tuple[int, int]
    links: list[LinkSummary]
    banks: list[BankSummary]
    skipped_cycles: int = 0

    @property
    def dram_utilisation(self) -> float:
        """The mean share of the run for which a bank was busy."""
        return sum(bank.busy for bank in self.banks) / (len(self.banks) * max(self.cycles, 1))

    @property
    def noc_utilisation(self) -> float:
        """The mean share of the run for which a link that carried anything was busy."""
        return sum(link.busy for link in self.links) / max(len(self.links) * self.cycles, 1)

    @property
    def busiest_link(self) -> LinkSummary | None:
        return max(self.links, key=lambda link: link.busy, default=None)

    @property
    def slowest_core(self) -> CoreSummary:
        """The one that ran longest. Cores start one after another, so another may end last."""
        return max((self.cores[self.last_core], *self.cores), key=lambda core: core.active)

    @property
    def imbalance(self) -> float:
        """How much longer the slowest core ran than the mean core, as a share of the mean."""
        active = [core.active for core in self.cores]
        return max(active) * len(active) / sum(active) - 1 if sum(active) else 0.0


class InstructionInfo(Struct, frozen=True):
    """A recorded instruction. `kind` is its class in `machine.instructions`, and `unit` does its work."""

    launch: int
    kind: str
    call: str
    text: str
    unit: str
    file: str
    line: int
    delay: int = 0  # cycles from its end until other threads see its effect


class Events(Struct):
    """Every span of work or waiting, in columns. Each thread's events are in order of time.

    A stall has the instruction that waited, and `cause` is the event that ended it. The columns from
    `buffer` on say what a span of work touched.
    """

    core: list[int]  # into Summary.cores
    thread: list[int]  # into THREADS
    start: list[int]
    end: list[int]
    instruction: list[int]  # into Trace.instructions
    stall: list[int]  # into Trace.stall_reasons
    cause: list[int]
    buffer: list[int]  # into the launch's buffers; for an unpack, SrcA's
    page: list[int]  # the first page touched, counted from the ring's start
    count: list[int]  # pages, or Dst slots
    buffer_b: list[int]  # SrcB's buffer and page
    page_b: list[int]
    slot: list[int]  # the first Dst slot, counted over the whole of Dst
    tensor: list[int]  # into the launch's tensors
    tile: list[int]
    value: list[int]  # into Trace.tiles: the first tile that it wrote

    def __len__(self) -> int:
        return len(self.start)

    def __repr__(self) -> str:
        return f"<{len(self):,} events>"


class Trace(Struct):
    """`notes` say how far to trust the cycles. `hung` lists the stall events that never ended.

    `tiles` are 32 x 32 little-endian float32, row by row.
    """

    config: dict[str, Any]
    sources: dict[str, str]
    summary: Summary
    diagnostics: list[Diagnostic]
    notes: list[str] = []
    events: Events | None = None
    instructions: list[InstructionInfo] = []
    stall_reasons: list[str] = []
    hung: list[int] = []
    tiles: list[bytes] = []
    schema: int = SCHEMA

    def __repr__(self) -> str:
        events = len(self.events or ())
        return f"<Trace of {self.config['program']}: {self.summary.cycles:,} cycles, {events:,} events>"

    def source_line(self, file: str, line: int) -> str:
        """The text of a line without its indentation; empty if the source is not known."""
        return "".join(self.sources.get(file, "").split("\n")[line - 1 : line]).strip()

    def line_name(self, file: str, line: int) -> str:
        """With its file, where the run has several."""
        return f"{PurePath(file).name}:{line}" if len(self.sources) > 1 else f"line {line}"
