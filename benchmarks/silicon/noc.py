"""Bare transfers, timed inside the kernel: noc_flows, noc_batches and dram_rate."""

from collections.abc import Callable
from math import ceil, isqrt

from benchmarks.silicon.case import Case, Row, grid_along_rows, in_cycles, open_grid, resident
from tensix_sim import metal as tt
from tensix_sim.chip import load_chip
from tensix_sim.trace.model import Summary

_NO_LAUNCH = {"launch.movement_start": 0, "launch.finish": 0, "launch.skew": 0}
_PAGE_BYTES = 4096
# dram_rate ran on the cards of noc_flows, whose coordinates leave these lines out.
_FUSED = {"wormhole": {"grid.fused_rows": [3, 11]}, "blackhole": {"grid.fused_columns": [7, 10]}}


def _areas(p: tt.Program, size: int, count: int = 2) -> list[int]:
    """The L1 addresses of `count` areas of `size` bytes."""
    return [resident(p, f"area{n}", "fp32", ceil(size / _PAGE_BYTES)).address for n in range(count)]


def _batch(
    row: Row, reads: bool, count: int, local: int, remote: Callable[[tt.Index], tt.NocAddress]
) -> None:
    for i in tt.loop(count):
        if reads:
            tt.noc_async_read(remote(i), local, row.number("bytes"))
        else:
            tt.noc_async_write(local, remote(i), row.number("bytes"))
    (tt.noc_async_read_barrier if reads else tt.noc_async_write_barrier)()


def noc_flows(row: Row) -> Case:
    chip = load_chip(row["chip"])
    columns, rows = chip.workers("columns"), chip.workers("rows")

    def place(column: str) -> tuple[int, int]:
        x, y = row.pair(column, "-")
        return columns.index(x), rows.index(y)

    flows = [
        (place(src), place(dst)) for src, dst in (("src", "dst"), ("other_src", "other_dst")) if row[src]
    ]
    p = tt.Program((len(columns), len(rows)))
    areas = _areas(p, row.number("bytes"), 2 * len(flows))

    def kernel(core: tt.Core, flow: int) -> None:
        source, target = flows[flow]
        if (core.x, core.y) == source:
            local, remote = areas[2 * flow : 2 * flow + 2]
            reads = row["direction"] == "read"
            _batch(row, reads, row.number("transfers"), local, lambda _: tt.get_noc_addr(*target, remote))

    own, other = (p.writer, p.reader) if row["risc"] == "brisc" else (p.reader, p.writer)
    own(lambda core: kernel(core, 0), noc=row.number("noc"))
    if len(flows) > 1:
        other(lambda core: kernel(core, 1), noc=row.number("noc"))

    def first_flow(summary: Summary) -> float:
        return summary.launches[0].thread_cycles["writer" if row["risc"] == "brisc" else "reader"]

    return Case(row["chip"], p, _NO_LAUNCH | open_grid(*p.grid), first_flow)


def noc_batches(row: Row) -> Case:
    if row["op"] == "multicast":
        return _multicasts(row)
    target, banks = row["target"], load_chip(row["chip"])["dram.banks"]
    p = tt.Program((2, 2))
    local, remote = _areas(p, row.number("bytes"))

    @p.writer(noc=0)
    def kernel(core: tt.Core) -> None:
        if core.index:
            return
        reads, count = row["op"] == "read", row.number("transfers")
        if target == "dram_interleaved":
            _batch(row, reads, count, local, lambda i: tt.get_noc_addr_from_bank_id(i % banks))
            return
        if target == "dram_one_bank":
            fixed = tt.get_noc_addr_from_bank_id(0)
        else:  # the latencies show that "same axis" is a column
            fixed = tt.get_noc_addr({"l1_same_axis": 0, "l1_off_axis": 1}[target], 1, remote)
        _batch(row, reads, count, local, lambda _: fixed)

    return Case(row["chip"], p, _NO_LAUNCH, in_cycles)


def _multicasts(row: Row) -> Case:
    """The rectangle is as square as fits, at the origin. The sender is its first core, or lies beside it."""
    count, inside = row.number("destinations"), row["target"] == "rectangle_including_sender"
    chip = load_chip(row["chip"])
    most = len(chip.workers("columns")), len(chip.workers("rows"))
    height = max(side for side in range(1, min(isqrt(count), most[1]) + 1) if count % side == 0)
    width = count // height
    if width > most[0]:
        width, height = height, width
    sender = (0, 0) if inside else (width, 0) if width < most[0] else (0, height)
    p = tt.Program((max(width, sender[0] + 1), max(height, sender[1] + 1)))
    local, remote = _areas(p, row.number("bytes"))
    send = tt.noc_async_write_multicast_loopback_src if inside else tt.noc_async_write_multicast

    @p.writer(noc=0)
    def kernel(core: tt.Core) -> None:
        if (core.x, core.y) == sender:
            rectangle = tt.get_noc_multicast_addr(0, 0, width - 1, height - 1, remote)
            for _ in tt.loop(row.number("transfers")):
                send(local, rectangle, row.number("bytes"), count)
            tt.noc_async_write_barrier()

    return Case(row["chip"], p, _NO_LAUNCH | open_grid(*most), in_cycles)


def dram_rate(row: Row) -> Case:
    cores, width = row.number("cores"), row.number("grid_x")
    p = tt.Program(grid_along_rows(cores, width))
    (local,) = _areas(p, row.number("bytes"), 1)

    @p.writer(noc=0)
    def kernel(core: tt.Core) -> None:
        if core.index < cores:
            bank = tt.get_noc_addr_from_bank_id(core.index % row.number("banks"))
            _batch(row, row["direction"] == "read", row.number("transfers_per_core"), local, lambda _: bank)

    return Case(row["chip"], p, {**_NO_LAUNCH, **_FUSED[row["chip"]]}, in_cycles)
