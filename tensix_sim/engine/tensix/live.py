"""Feeds a process from a source that gives its instructions as it goes."""

from collections.abc import Callable, Iterator

from tensix_sim.engine.tensix.steps import TimedStep
from tensix_sim.engine.tensix.threads import Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.live import Live, Transcript


def live_steps(thread: Thread, transcript: Transcript, say: Callable[[str], None]) -> Iterator[TimedStep]:
    """The RISC-V core only hands a unit its work, so its own arithmetic goes on while the unit is busy."""
    stream, steps, variables = thread.cursor.stream, thread.steps, thread.variables
    source = stream.start(variables, say) if isinstance(stream, Live) else iter(thread.cursor)
    drives_a_unit, unit_busy = thread.number not in (ins.READER, ins.WRITER), 0
    for instr in transcript.taken_down(source, variables):
        if instr.index >= len(thread.busy):
            open_accounts(thread)
        step = steps[instr.index]
        if step.kind is ins.Execute:
            cycles = step.instr.cycles.at(variables) - unit_busy
            unit_busy = max(-cycles, 0)
            if cycles > 0:
                thread.now += cycles
                thread.busy[step.index] += cycles
                if thread.log:
                    thread.event = thread.log.work(thread, step, cycles)
        else:
            if drives_a_unit and step.price.unit != "risc":
                unit_busy = step.cycles
            elif step.kind is ins.Store:  # the store queue takes it after a cycle
                unit_busy = step.cycles - 1
            yield step


def open_accounts(thread: Thread) -> None:
    """For the instructions that the thread's listing has gained."""
    thread.listing.catch_up()
    for account in (thread.busy, thread.stalled):
        account += [0] * (len(thread.steps) - len(account))
