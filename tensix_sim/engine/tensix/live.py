"""Feeds a process from a source that gives its instructions as it goes."""

from collections.abc import Callable, Iterator

from tensix_sim.engine.tensix.steps import TimedStep
from tensix_sim.engine.tensix.threads import Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine import live
from tensix_sim.machine.instructions import Execute, Load, Store
from tensix_sim.machine.live import Live, ThreadFault, Transcript


def live_steps(thread: Thread, transcript: Transcript, say: Callable[[str], None]) -> Iterator[TimedStep]:
    """Takes each step down in the transcript, and passes it on.

    The RISC-V core only hands a unit its work, so its own arithmetic goes on while the unit is busy.
    """
    stream, steps, variables = thread.cursor.stream, thread.steps, thread.variables
    source = stream.start(variables, say) if isinstance(stream, Live) else iter(thread.cursor)
    note_step, note_value, slots_of = transcript.order.append, transcript.values.append, transcript.slots
    drives_a_unit, unit_busy, taken = thread.number not in (ins.READER, ins.WRITER), 0, 0
    try:
        for instr in source:
            index: int = instr.index
            if index >= len(thread.busy):
                open_accounts(thread)
            step = steps[index]
            if step.kind is Execute:
                unit_busy = _execute(thread, step, unit_busy)
                continue
            taken += 1
            if taken > live.MAX_LIVE_INSTRUCTIONS:
                raise ThreadFault(live.endless(instr))
            note_step(index)
            for slot in slots_of[index] if index in slots_of else transcript.slots_for(instr):
                note_value(variables[slot])
            if drives_a_unit and step.uses_unit:
                unit_busy = step.cycles
            elif step.kind is Store:  # the store queue takes it after a cycle
                unit_busy = step.cycles - 1
            yield step
            if step.kind is Load:
                note_value(variables[step.instr.slot])
        transcript.ended = True
    except ThreadFault as fault:
        transcript.fault = fault.diagnostic


def _execute(thread: Thread, step: TimedStep, unit_busy: int) -> int:
    """The core's own instructions, which cost what outlasts the unit's work. Gives what is left of that."""
    cycles: int = step.instr.cycles.at(thread.variables) - unit_busy
    if cycles <= 0:
        return -cycles
    thread.now += cycles
    thread.busy[step.index] += cycles
    if thread.log:
        thread.event = thread.log.work(thread, step, cycles)
    return 0


def open_accounts(thread: Thread) -> None:
    """For the instructions that the thread's listing has gained."""
    thread.listing.catch_up()
    for account in (thread.busy, thread.stalled):
        account += [0] * (len(thread.steps) - len(account))
