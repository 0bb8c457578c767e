"""The threads of a faulty kernel, in which it matters who comes first."""

from tensix_sim.engine.tensix.rings import End
from tensix_sim.engine.tensix.steps import Step
from tensix_sim.engine.tensix.threads import Thread
from tensix_sim.machine.instructions import Pop, Wait


class OrderedThread(Thread):
    """Two threads may consume one buffer, so a wait or a pop takes its turn on the agenda."""

    _has_turn = False

    def wait_for(self, end: End, step: Step, starts_on_one: bool = False) -> bool:
        if step.kind is Wait and not self._has_turn:
            self._has_turn, clock = True, self.core.clock
            clock.at(self.now, self.rank, lambda _, wakeup: clock.woken.append(wakeup), self.wakeup)
            return False
        self._has_turn = False
        return super().wait_for(end, step, starts_on_one)

    def hand_over(self, end: End, pointers: list[int], step: Step) -> None:
        if step.kind is not Pop:
            super().hand_over(end, pointers, step)
            return
        pages = step.instr.pages.at(self.cursor.variables)
        self.work(step)
        pointers[step.cb] = (pointers[step.cb] + pages) % end.pages
        self.core.clock.at(
            self.now, self.rank, lambda _, stamp: end.hand_over(pages, stamp), (self.now, self.event)
        )
