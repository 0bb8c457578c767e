"""Arguments, assertions, zones and the RISC-V core's clock."""

from tensix_sim.cxx import accesses
from tensix_sim.cxx.calls import direct, recorded
from tensix_sim.cxx.thread import Thread
from tensix_sim.machine.instructions import Zone
from tensix_sim.metal.recorder import any_kernel

direct(accesses.argument)


@direct
def assert_failed(thread: Thread, condition: str) -> None:
    fix = "a card checks it only under the watcher, and otherwise goes on"
    raise thread.fault("assertion-failed", f"ASSERT({condition}) fails", fix)


@direct
def unsupported(thread: Thread, name: str) -> None:
    thread.refuse(name)


@direct
def riscv_wait(thread: Thread, cycles: int) -> None:
    thread.charge(cycles)


@direct
def clock_stop(thread: Thread) -> None:
    """What the core executes until `clock_start` is not on the chip, and takes no time."""
    thread.stopped_at.append(thread.cycles)


@direct
def clock_start(thread: Thread) -> None:
    if thread.stopped_at:
        thread.cycles = thread.stopped_at.pop()


@recorded
def mark_zone(name: str, begins: bool) -> None:
    any_kernel("zone").emit(Zone("zone", name, begins))
