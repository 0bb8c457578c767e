"""Two accesses to the same bytes, one of which writes: is the earlier sure to be over?"""

from tensix_sim.checks.state import IN_FLIGHT, Act, Page
from tensix_sim.machine import instructions as ins


def check_order(act: Act, earlier: dict[object, Act], page: Page) -> bool:
    """Whether all the `earlier` accesses are sure to be over. Any other that overlaps `act` is reported."""
    thread, all_over = act.thread, True
    for other in earlier.values():
        # `Thread.knows`, spelt out: this is the walk's innermost loop.
        if other.epoch == IN_FLIGHT or (
            other.thread is not thread and thread.clock.item(other.thread.id) < other.epoch
        ):
            all_over = False
            if act.span & other.span:
                _report_unordered(act, other, page)
    return all_over


def _report_unordered(act: Act, other: Act, page: Page) -> None:
    thread = act.thread
    if other.thread is not thread:
        message = f"{thread.name} and {other.thread.name} race on {page.name}: nothing orders the two"
        flying = ", and no barrier has finished it" if other.epoch == IN_FLIGHT else ""
        related = [(other.instr.site, f"the other access is {other.instr.call}{flying}")]
        thread.report("race", act.instr.site, message, related=related)
    elif not (act.writes and other.writes and _same_way(act.instr, other.instr)):
        report_in_flight(act.instr, other, f"{act.instr.call} uses {page.name}")
    elif isinstance(act.instr, ins.Read) and page.reservation:  # writes to one place keep their order
        thread.report(
            "race",
            act.instr.site,
            f"two open reads go to the same bytes of {page.name}, and either may land last",
            related=[(other.instr.site, "the other one starts here")] * (other.instr.site != act.instr.site),
            severity="warning",
            fix="add get_tile_size(cb) to the address for each tile: only a push moves the write pointer",
        )


def _same_way(one: ins.Instr, other: ins.Instr) -> bool:
    if isinstance(one, ins.Write) and isinstance(other, ins.Write):
        return one.noc == other.noc
    return type(one) is type(other)


def check_sent(page: Page, act: Act) -> None:
    """`act` may change a write's source. A signal tells the receiver that it has left, not the sender."""
    thread = act.thread
    for sent in page.reads.values():
        if thread.may_be_sending(sent) and thread.knows(sent) and act.span & sent.span:
            report_in_flight(act.instr, sent, f"{act.instr.call} changes {page.name}")


def report_in_flight(instr: ins.Instr, transfer: Act, event: str) -> None:
    thread, reading = transfer.thread, isinstance(transfer.instr, ins.Read)
    message = f"{event} while a {'read of it is still open' if reading else 'write may still be using it'}"
    barrier = thread.last_barrier
    if barrier and isinstance(transfer.instr, ins.Transfer):
        if (barrier.until == "reads") != reading:
            message += f"; a {'write' if reading else 'read'} barrier does not cover that"
        elif barrier.noc != transfer.instr.noc:
            message += f"; a barrier on NoC {barrier.noc} does not cover NoC {transfer.instr.noc}"
    related = [(transfer.instr.site, "the transfer starts here")]
    thread.reported_open.add("reads" if reading else "writes")
    thread.report("read-in-flight" if reading else "write-in-flight", instr.site, message, related=related)
