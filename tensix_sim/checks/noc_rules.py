"""What the NoC asks of each request by itself: its size, alignment, rectangle, count and link."""

from tensix_sim.checks.findings import Findings, plural
from tensix_sim.checks.state import Place, Port, Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.placement import L1_ALIGNMENT
from tensix_sim.machine.stream import Stream, listed

_TRANSACTION_IDS = 16
_Request = ins.Transfer | ins.SemaphoreInc


def check_own_nocs(launch: Launch, findings: Findings) -> None:
    """A kernel counts a NoC's requests and answers as if it were alone there."""
    first: dict[Stream, dict[int, _Request]] = {}
    for streams in () if launch.dynamic_noc else launch.cores.values():
        for stream in {streams[ins.READER], streams[ins.WRITER]} - first.keys():
            requests = [instr for instr, _ in listed(stream.body) if isinstance(instr, _Request)]
            first[stream] = {instr.noc: instr for instr in reversed(requests)}
        reader, writer = first[streams[ins.READER]], first[streams[ins.WRITER]]
        for noc in sorted(reader.keys() & writer.keys()):
            guest, owner = (reader, writer) if noc else (writer, reader)
            findings.add(
                "shared-noc",
                guest[noc].site,
                f"the reader and the writer both use NoC {noc}, so neither's barriers can count its answers",
                related=[(owner[noc].site, "the other uses it here")],
                severity="error" if launch.strict else "warning",
            )


def is_sound(thread: Thread, instr: ins.Transfer, local: int, offset: int, size: int) -> bool:
    """Whether the transfer moves anything. `offset` is its remote one."""
    remote, group = instr.remote, thread.group
    if not 0 < size <= group.l1_bytes:
        thread.report("bad-count", instr.site, f"{instr.call} is given a size of {size:,} bytes")
        return False
    if (local - offset) % group.dram_alignment:
        _check_alignment(thread, instr, local, offset)
    if instr.one_packet and size > (most := group.launch.chip["noc.packet_bytes"]):
        message = f"{instr.call} is given {size:,} bytes, but one packet holds {most:,}"
        thread.report("bad-count", instr.site, message, fix="use the plain call, which sends several packets")
    if instr.trid and not 0 <= (trid := instr.trid.at(thread.variables)) < _TRANSACTION_IDS:
        message = f"{instr.call} has the transaction id {trid}, but they go from 0 to {_TRANSACTION_IDS - 1}"
        thread.report("bad-count", instr.site, message)
    if type(remote) is ins.TensorPage and not 0 <= offset <= remote.tensor.page_bytes - size:
        tensor = remote.tensor
        if offset < 0 or not group.launch.placements[tensor.name].shard:  # a shard's pages adjoin
            message = (
                f"bytes {offset} to {offset + size - 1} run out of a tile of '{tensor.name}', which has "
                f"{tensor.page_bytes}; the next tile lies elsewhere"
            )
            thread.report("bad-address", instr.site, message, fix="move one tile with each call")
    return True


def _check_alignment(thread: Thread, instr: ins.Transfer, local: int, offset: int) -> None:
    remote = instr.remote
    if isinstance(instr, ins.Write) and instr.value:  # it has no source in L1
        return
    in_dram = (
        remote.tensor.in_dram if isinstance(remote, ins.TensorPage) else isinstance(remote, ins.DramBank)
    )
    from_dram = in_dram and isinstance(instr, ins.Read)
    alignment = thread.group.dram_alignment if from_dram else L1_ALIGNMENT
    if (local - offset) % alignment:
        message = (
            f"L1 address {local:#x} is {local % alignment} bytes past a multiple of {alignment}, and the "
            f"remote one {offset % alignment}; {'a DRAM read' if from_dram else 'the NoC'} needs them alike"
        )
        thread.report("misaligned", instr.site, message)


def reached(thread: Thread, instr: _Request, remote: ins.CoreRange) -> list[Place]:
    """The cores that the request goes to."""
    launch, variables = thread.group.launch, thread.variables
    corners = (
        remote.x0.at(variables),
        remote.y0.at(variables),
        remote.x1.at(variables),
        remote.y1.at(variables),
    )
    width, height = launch.grid
    for x, y in (corners[:2], corners[2:]):
        on_grid = 0 <= x < width and 0 <= y < height
        if not (on_grid or launch.tensor_page_at((x, y), remote.offset.at(variables))):
            message = f"there is no core {(x, y)} in the program's {width}x{height} grid"
            thread.report("no-such-core", instr.site, message)
            return []
    if not isinstance(instr, ins.Write | ins.SemaphoreInc) or not instr.num_dests:
        return [(corners[0], corners[1])]
    receivers = instr.receivers(thread)
    _check_corners(thread, instr, corners)
    _check_receivers(thread, instr, receivers, instr.num_dests.at(variables), remote)
    return receivers


def _check_corners(thread: Thread, instr: _Request, corners: tuple[int, int, int, int]) -> None:
    (x0, y0, x1, y1), sign = corners, -1 if instr.noc else 1
    if sign * (x1 - x0) < 0 or sign * (y1 - y0) < 0:
        (x0, x1), (y0, y1) = sorted((x0, x1))[::sign], sorted((y0, y1))[::sign]
        thread.report(
            "multicast-corners",
            instr.site,
            f"on NoC {instr.noc}, a rectangle from {corners[:2]} to {corners[2:]} wraps around the chip",
            severity=thread.group.newer_rule,
            fix=f"name the {'high' if instr.noc else 'low'} corner first: from {(x0, y0)} to {(x1, y1)}",
        )


def _check_receivers(
    thread: Thread,
    instr: ins.Write | ins.SemaphoreInc,
    receivers: list[Place],
    declared: int,
    remote: ins.CoreRange,
) -> None:
    here, adds = thread.core.place, isinstance(instr, ins.SemaphoreInc)
    leaves_out = here not in receivers and here in remote.cores(thread.variables)
    if declared != len(receivers):
        message = f"num_dests is {declared}, but the rectangle has {plural(len(receivers), 'receiver')}"
        message += " (the sender is left out)" * leaves_out
        if not instr.posted:
            message += f", so the next {'atomic' if adds else 'write'} barrier never returns"
            thread.ports[instr.noc].miscounted.add("atomics" if adds else "writes")
        thread.report("multicast-count", instr.site, message, severity="warning" if instr.posted else "error")
    elif receivers in ([], [here]):
        thread.report(
            "multicast-count",
            instr.site,
            "the rectangle holds only the sender, and such a multicast may hang or do nothing",
            severity="warning" if receivers else thread.group.newer_rule,
            fix="leave it out when the sender is alone, or copy with noc_async_write",
        )
    elif adds and leaves_out:
        message = "the rectangle of a multicast increment must not hold the sender"
        thread.report("multicast-count", instr.site, message, fix="leave the sender out of the rectangle")


def keep_link(thread: Thread, instr: _Request) -> None:
    """After a linked multicast the NoC takes only multicasts to that rectangle, until one is not linked."""
    port, remote, corners = thread.ports[instr.noc], instr.remote, tuple[int, ...]()
    if isinstance(instr, ins.Write) and instr.num_dests and isinstance(remote, ins.CoreRange):
        corners = tuple(each.at(thread.variables) for each in (remote.x0, remote.y0, remote.x1, remote.y1))
    if port.linked and port.linked[1] != corners:
        what = "a multicast to another rectangle" if corners else instr.call
        _report_link(thread, port, instr, f"{what} follows a linked multicast, so the NoC hangs")
    port.linked = (instr, corners) if isinstance(instr, ins.Write) and instr.linked else None


def check_barrier_is_unlinked(thread: Thread, instr: ins.Barrier) -> None:
    message = f"{instr.call} hangs: a linked multicast is not acknowledged until its link is closed"
    _report_link(thread, thread.ports[instr.noc], instr, message)


def check_link_is_closed(thread: Thread, port: Port) -> None:
    if port.linked:
        message = f"{thread.name} ends with this multicast's link open, so the next launch hangs"
        _report_link(thread, port, port.linked[0], message)


def _report_link(thread: Thread, port: Port, instr: ins.Instr, message: str) -> None:
    assert port.linked
    related = [(port.linked[0].site, "the link is opened here")] * (instr is not port.linked[0])
    thread.report("open-link", instr.site, message, related=related, severity=thread.group.newer_rule)
    port.linked = None
