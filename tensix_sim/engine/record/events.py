"""Keeps every span of work or waiting, for a run that asked for a trace."""

from collections.abc import Callable

import numpy as np

from tensix_sim import numerics
from tensix_sim.engine.tensix.steps import TimedStep
from tensix_sim.engine.tensix.threads import Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.listing import instruction_text, variable_names
from tensix_sim.machine.values.handles import Evaluator, Tile
from tensix_sim.trace.model import NONE, Events, InstructionInfo

MAX_KEPT_TILES = 512
_TOUCHED = ("buffer", "page", "count", "buffer_b", "page_b", "slot", "tensor", "tile")
_NOTHING = (NONE,) * len(_TOUCHED)


class EventLog:
    def __init__(self) -> None:
        self._rows: list[tuple[int, ...]] = []
        self._tiles: dict[int, Tile] = {}  # by event
        self._kept: dict[int, int] = {}  # the number of each distinct tile, by its identity
        self._threads: dict[Thread, tuple[int, list[int]]] = {}  # its core, and its steps' instructions
        self._launch = -1
        self.instructions: dict[InstructionInfo, int] = {}
        self.stall_reasons: dict[str, int] = {}
        self.hung: list[int] = []

    def begin(self, threads: list[Thread], core_number: Callable[[Thread], int]) -> None:
        """Start on the next launch."""
        self._launch += 1
        self._threads = {thread: (core_number(thread), []) for thread in threads}
        for thread in threads:
            thread.log = self
            self._describe(thread)

    def _describe(self, thread: Thread) -> None:
        """Number the thread's instructions. A live thread gains more as it runs."""
        names, numbers = variable_names(thread.cursor.stream), self._threads[thread][1]
        for step in thread.steps[len(numbers) :]:
            instr, at = step.instr, step.instr.site[0]
            drain = step.handover if step.kind is ins.Push else 0
            what = step.kind.__name__, instr.call, instruction_text(instr, names), step.price.unit
            info = InstructionInfo(self._launch, *what, at.file, at.line, drain)
            numbers.append(self.instructions.setdefault(info, len(self.instructions)))

    def work(self, thread: Thread, step: TimedStep, cycles: int) -> int:
        touched = step.instr.touched(thread)
        details = tuple([touched.get(column, NONE) for column in _TOUCHED]) if touched else _NOTHING
        return self._add(thread, step, cycles, (NONE, NONE, *details))

    def stall(self, thread: Thread, step: TimedStep, cycles: int, cause: int) -> int:
        instr = step.instr
        reason = self.stall_reasons.setdefault(instr.waits_for(), len(self.stall_reasons))
        buffer = instr.cb.number if isinstance(instr, ins.BufferOp) else NONE
        return self._add(thread, step, cycles, (reason, cause, buffer, *_NOTHING[1:]))

    def keep(self, event: int, tile: Tile | None) -> None:
        """Note the tile that `event` made, while the run is still small."""
        if (
            tile
            and (tile.level or tile.batch is not None)
            and (id(tile) in self._kept or len(self._kept) < MAX_KEPT_TILES)
        ):
            self._kept.setdefault(id(tile), len(self._kept))
            self._tiles[event] = tile

    def events(self) -> Events:
        columns = [list(column) for column in zip(*self._rows, strict=True)]
        columns = columns or [[] for _ in Events.__struct_fields__[:-1]]
        values = [NONE] * len(self._rows)
        for event, tile in self._tiles.items():
            values[event] = self._kept[id(tile)]
        return Events(*[*columns, values])

    def tiles(self, evaluator: Evaluator) -> list[bytes]:
        if not evaluator.computes:
            return []
        distinct = {id(tile): tile for tile in self._tiles.values()}
        return [_as_float32(distinct[identity], evaluator) for identity in self._kept]

    def _add(self, thread: Thread, step: TimedStep, cycles: int, rest: tuple[int, ...]) -> int:
        core, numbers = self._threads[thread]
        if step.index >= len(numbers):
            self._describe(thread)
        end = thread.now
        self._rows.append((core, thread.number, end - cycles, end, numbers[step.index], *rest))
        return len(self._rows) - 1


def _as_float32(tile: Tile, evaluator: Evaluator) -> bytes:
    data = evaluator.value(tile)[None]
    return np.asarray(numerics.host_decode(data, tile.format) if tile.format else data, "<f4").tobytes()
