"""Works out, before the walk, which cores meet and which memory they share. The walk follows nothing else."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from tensix_sim.checks import contention
from tensix_sim.checks.executions import Executions, executions_of, recorded_values
from tensix_sim.checks.ranges import FIRST_CORE, place_of
from tensix_sim.checks.traffic import Traffic, traffic_of
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.live import Transcript
from tensix_sim.machine.stream import listed

Place = tuple[int, int]
_WORD_BYTES = 4
_OWN_WORD = (ins.SemaphoreSet, ins.SemaphoreWait)


class Sharing:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._leader: dict[Place, Place] = {}
        self.followed: set[int] = set()
        """The transfers whose far end matters, and the loads and stores of `words`, by identity."""
        self.signals: dict[tuple[Place, int], list[tuple[ins.Instr, Place, int]]] = defaultdict(list)
        """For each core's thread, the words that its instructions may change or wait on."""
        self._words = {semaphore.address for semaphore in launch.semaphores}
        self.executions = executions_of(launch)
        self.traffic = traffic_of(launch, self.executions)
        self.by_address = list(contention.uses_by_address(self.executions))
        self._survey_recorded()
        for each in self.executions:
            self._survey_executed(each)
        self.words = sorted(self._words)
        """The addresses of the words that threads signal through, on any core."""
        for each in self.executions if self.words else ():
            self._find_word_accesses(each)
        self._find_contention()

    def words_in(self, address: int, size: int) -> Sequence[int]:
        words = self.words
        if not words or address >= words[-1] + _WORD_BYTES:
            return ()
        return words[bisect_left(words, address - _WORD_BYTES + 1) : bisect_left(words, address + size)]

    def groups(self) -> list[list[Place]]:
        """The cores that meet, with any that only lend their L1. A core that meets none is a group of one."""
        groups: dict[Place, list[Place]] = defaultdict(list)
        running = [(core.x, core.y) for core in self._launch.cores]
        for place in dict.fromkeys([*running, *self._leader]):
            groups[self._find(place)].append(place)
        return list(groups.values())

    def _find(self, place: Place) -> Place:
        leader = self._leader
        while (above := leader.setdefault(place, place)) != place:
            leader[place], place = leader[above], above
        return place

    def _join(self, place: Place, others: Iterable[Place]) -> None:
        for other in others:
            self._leader[self._find(other)] = self._find(place)

    def _survey_recorded(self) -> None:
        width, height = self._launch.grid
        for core, streams in self._launch.cores.items():
            for number in (ins.READER, ins.WRITER, ins.PACK):
                stream, seen = streams[number], set()
                if isinstance(stream, Transcript) or (number == ins.PACK and not self._words):
                    continue
                for instr, loops in listed(stream.body):
                    if not (operands := _reach(instr)):
                        continue
                    self.followed.add(id(instr))
                    values = recorded_values(stream, loops, operands)
                    if values is None:  # it may be any core
                        values = (
                            {(0, 0, width - 1, height - 1, operands[4].offset)}
                            if len(operands) > 1
                            else set()
                        )
                    for each in values:
                        if (key := (instr.site, instr.call, each)) not in seen:
                            seen.add(key)
                            self._note((core.x, core.y), number, instr, each)

    def _survey_executed(self, each: Executions) -> None:
        instr = each.instr
        if isinstance(instr, ins.Store) or not (operands := _reach(instr)):
            return
        if (
            isinstance(instr, ins.Transfer)
            and not _always_followed(instr)
            and self._all_on_grid(each, operands)
        ):
            return
        self.followed.add(id(instr))
        for core, values in each.distinct(operands):
            self._note((core.x, core.y), each.number, instr, values)

    def _all_on_grid(self, each: Executions, operands: Sequence[Expr]) -> bool:
        (width, height), x, y = self._launch.grid, each.of(operands[0]), each.of(operands[1])
        return bool(((x >= 0) & (x < width) & (y >= 0) & (y < height)).all())

    def _note(self, here: Place, number: int, instr: ins.Instr, values: tuple[int, ...]) -> None:
        """`values` are those of `_reach(instr)`."""
        if len(values) == 1:
            if not isinstance(instr, ins.Store) or values[0] in self._words:
                self._words.add(values[0])
                self.signals[here, number].append((instr, here, values[0]))
            return
        assert isinstance(instr, ins.Transfer | ins.SemaphoreInc)
        x0, y0, x1, y1 = values[:4]
        width, height = self._launch.chip.grid
        columns = range(max(min(x0, x1), 0), min(max(x0, x1) + 1, width))
        places = [(x, y) for y in range(max(min(y0, y1), 0), min(max(y0, y1) + 1, height)) for x in columns]
        self._join(here, [*places, (x0, y0), (x1, y1)])
        if _is_signal(instr):
            assert isinstance(instr, ins.Write | ins.SemaphoreInc)
            self._words.update(values[4:])
            loops_back = not instr.num_dests or (isinstance(instr, ins.Write) and instr.loopback)
            self.signals[here, number] += [
                (instr, at, values[4]) for at in places if loops_back or at != here
            ]

    def _find_word_accesses(self, each: Executions) -> None:
        instr = each.instr
        if isinstance(instr, ins.Load | ins.Store):
            addresses = each.of(instr.address)
            if np.isin(addresses - addresses % _WORD_BYTES, self.words).any():
                self.followed.add(id(instr))
                for core, values in each.distinct([instr.address]) if isinstance(instr, ins.Store) else ():
                    self._note((core.x, core.y), each.number, instr, values)

    def _find_contention(self) -> None:
        launch = self._launch
        # Outside its tensors, a Python kernel's DRAM is for timing studies, and holds nothing.
        uses = [use for use in self.by_address if launch.strict or (use.ranges.homes >= FIRST_CORE).all()]
        has_raw = bool(uses) or any(
            contention.own_end(each.instr) for each in self.executions if launch.strict
        )
        for found in contention.uses_by_page(launch, self.traffic, any_address=has_raw):
            if isinstance(found, Traffic):
                self.followed.update(map(id, found.instrs))
                self._join((found.core.x, found.core.y), [(core.x, core.y) for core in launch.cores])
            else:
                uses.append(found)
        if any((use.ranges.homes >= FIRST_CORE).any() for use in uses):
            uses += contention.uses_of_own_l1(self.executions, exact=False)
            uses += contention.uses_of_buffers(launch, self.words)
        contending, pairs = contention.contended(uses, has_ledger=bool(launch.placements))
        for one, other in pairs:
            self._join(place_of(one), [place_of(other)])
        for use in (use for use in contending if use.instrs):
            self.followed.update(map(id, use.instrs))
            for user, home in contention.ends_in_l1(use):
                self._join(place_of(user), [place_of(home)])


def _is_signal(instr: ins.Instr) -> bool:
    return isinstance(instr, ins.SemaphoreInc) or (isinstance(instr, ins.Write) and instr.flag)


def _always_followed(instr: ins.Transfer) -> bool:
    return isinstance(instr, ins.Write) and (instr.flag or instr.num_dests is not None)


def _reach(instr: ins.Instr) -> Sequence[Expr]:
    """The address of a word of its own, or else the corners that it reaches and, for a signal, its words."""
    if isinstance(instr, (*_OWN_WORD, ins.Store)):
        return [instr.address]
    if not (
        isinstance(instr, ins.Transfer | ins.SemaphoreInc)
        and isinstance(remote := instr.remote, ins.CoreRange)
    ):
        return ()
    corners = [remote.x0, remote.y0, remote.x1, remote.y1]
    if not _is_signal(instr):
        return corners
    has_source = isinstance(instr, ins.Write) and not instr.value
    return [*corners, remote.offset, *([instr.local] if isinstance(instr, ins.Write) and has_source else [])]
