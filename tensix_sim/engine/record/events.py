"""Keeps every span of work or waiting, for a run that asked for a trace."""

import numpy as np

from tensix_sim import numerics
from tensix_sim.engine.tensix.steps import Step
from tensix_sim.engine.tensix.threads import Thread, stall_reason
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Launch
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
        self._threads: dict[Thread, tuple[int, list[int]]] = {}
        self.instructions: dict[InstructionInfo, int] = {}
        self.stall_reasons: dict[str, int] = {}
        self.hung: list[int] = []

    def begin(self, launch: Launch, number: int, start: int, threads: dict[Thread, int]) -> None:
        """Start on a launch, whose `threads` are given with the numbers of their cores."""
        self._launch, self._start = launch, start
        self._threads.clear()
        for thread, core in threads.items():
            names = variable_names(thread.cursor.stream)
            infos = [
                InstructionInfo(
                    number,
                    step.kind.__name__,
                    step.instr.call,
                    instruction_text(step.instr, names),
                    step.price.unit,
                    step.instr.site[0].file,
                    step.instr.site[0].line,
                    step.handover if step.kind is ins.Push else 0,
                )
                for step in thread.steps
            ]
            self._threads[thread] = (
                core,
                [self.instructions.setdefault(info, len(self.instructions)) for info in infos],
            )
            thread.log = self

    def work(self, thread: Thread, step: Step) -> int:
        touched = self._touched(thread, step.instr)
        details = tuple([touched.get(column, NONE) for column in _TOUCHED]) if touched else _NOTHING
        return self._add(thread, step, step.cycles, (NONE, NONE, *details))

    def stall(self, thread: Thread, step: Step, cycles: int, cause: int) -> int:
        instr = step.instr
        reason = self.stall_reasons.setdefault(stall_reason(instr), len(self.stall_reasons))
        buffer = instr.cb.number if isinstance(instr, ins.BufferOp) else NONE
        return self._add(thread, step, cycles, (reason, cause, buffer, *_NOTHING[1:]))

    def keep(self, event: int, tile: Tile | None) -> None:
        """Note the tile that `event` made, while the run is still small."""
        if tile and (id(tile) in self._kept or len(self._kept) < MAX_KEPT_TILES):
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
        distinct = {id(tile): tile for tile in self._tiles.values()}
        return [_as_float32(distinct[identity], evaluator) for identity in self._kept]

    def _add(self, thread: Thread, step: Step, cycles: int, rest: tuple[int, ...]) -> int:
        core, numbers = self._threads[thread]
        end = self._start + thread.now
        self._rows.append((core, thread.number, end - cycles, end, numbers[step.index], *rest))
        return len(self._rows) - 1

    def _touched(self, thread: Thread, instr: ins.Instr) -> dict[str, int]:
        launch, variables = self._launch, thread.cursor.variables
        section = (thread.core.dst.back if thread.number == ins.MATH else thread.core.dst.front).used
        base = section % launch.dst_sections * launch.dst_slots
        match instr:
            case ins.BufferOp():
                pages = thread.write_page if isinstance(instr, ins.Reserve | ins.Push) else thread.read_page
                return {
                    "buffer": instr.cb.number,
                    "page": pages[instr.cb.number],
                    "count": instr.pages.at(variables),
                }
            case ins.Unpack():
                touched = {"count": instr.operation.rows * instr.operation.cols}
                for operand, suffix in ((instr.src_a, ""), (instr.src_b, "_b")):
                    if operand:
                        touched["buffer" + suffix] = operand.cb.number
                        touched["page" + suffix] = thread.read_page[operand.cb.number] + operand.first.at(
                            variables
                        )
                return touched
            case ins.Fpu():
                return {
                    "slot": base + instr.dst.at(variables),
                    "count": instr.operation.rows * instr.operation.cols,
                }
            case ins.Sfpu():
                return {"slot": base + instr.dst.at(variables), "count": 1}
            case ins.Pack():
                cb = instr.cb.number
                page = thread.write_page[cb] + (
                    thread.packed[cb] if instr.page is None else instr.page.at(variables)
                )
                return {"buffer": cb, "page": page, "count": 1, "slot": base + instr.dst.at(variables)}
            case ins.Acquire() | ins.Commit() | ins.DstWait() | ins.Release():
                return {"slot": base, "count": launch.dst_slots}
            case ins.StoreTile():
                return self._pages(instr.local.at(variables), 1)
            case ins.Transfer():
                touched = self._pages(instr.local.at(variables), instr.size.at(variables))
                if isinstance(instr.remote, ins.TensorPage):
                    touched["tensor"] = launch.tensors.index(instr.remote.tensor)
                    touched["tile"] = instr.remote.page.at(variables)
                return touched
        return {}

    def _pages(self, address: int, size: int) -> dict[str, int]:
        cb = self._launch.buffer_at(address)
        if cb is None:
            return {}
        return {
            "buffer": cb.number,
            "page": (address - cb.address) // cb.page_bytes,
            "count": numerics.ceil_div(size, cb.page_bytes),
        }


def _as_float32(tile: Tile, evaluator: Evaluator) -> bytes:
    data = evaluator.value(tile)[None]
    return np.asarray(numerics.host_decode(data, tile.format) if tile.format else data, "<f4").tobytes()
