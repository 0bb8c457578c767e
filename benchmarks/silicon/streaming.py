"""Tiles streamed through every core: relu_pipeline, exp_interleaved, dram_copy and model_eltwise."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil, prod

from benchmarks.silicon.case import (
    ROOMY_L1,
    Case,
    Row,
    grid_along_rows,
    model_card,
    open_grid,
    publish,
    resident,
    runs,
    software,
    tile_shape,
)
from tensix_sim import metal as tt
from tensix_sim.base.diagnostics import bad_input

Buffer = tt.CircularBuffer
Stream = tuple[tt.Tensor, Buffer]
_BINARY = {
    "add": (tt.add_init, tt.add_tiles),
    "sub": (tt.sub_init, tt.sub_tiles),
    "mul": (tt.mul_init, tt.mul_tiles),
}


def read_blocks(streams: Sequence[Stream], share: range, block: int) -> None:
    """Read each stream's tiles, with one barrier for a block of them all."""
    for first, blocks, size in runs(len(share), block):
        for b in tt.loop(blocks):
            for tensor, cb in streams:
                tt.cb_reserve_back(cb, size)
                address = tt.get_write_ptr(cb)
                for i in tt.loop(size):
                    page = share.start + first + b * size + i
                    tt.noc_async_read_page(page % tensor.tiles, tensor, address + i * cb.page_bytes)
            tt.noc_async_read_barrier()
            for _, cb in streams:
                tt.cb_push_back(cb, size)


def write_blocks(
    stream: Stream, share: range, block: int, settle: Callable[[], None] = tt.noc_async_write_barrier
) -> None:
    tensor, cb = stream
    for first, blocks, size in runs(len(share), block):
        for b in tt.loop(blocks):
            tt.cb_wait_front(cb, size)
            address = tt.get_read_ptr(cb)
            for i in tt.loop(size):
                tt.noc_async_write_page(
                    share.start + first + b * size + i, tensor, address + i * cb.page_bytes
                )
            settle()
            tt.cb_pop_front(cb, size)
    if share and settle is not tt.noc_async_write_barrier:
        tt.noc_async_write_barrier()


def _choose_between_scalars(slot: int) -> None:
    tt.fill_tile_init()
    tt.fill_tile(slot + 1, 1.0)
    tt.fill_tile(slot + 2, 0.0)
    tt.where_tile_init()
    tt.where_tile("bf16", slot, slot + 1, slot + 2, slot)


def _sfpu_calls(name: str) -> tuple[Callable[[], None], Callable[[int], None]]:
    """A function's init and call."""
    if name.endswith("_unary_sfpu"):
        return tt.binop_with_scalar_tile_init, partial(tt.add_unary_tile, scalar=1.0)
    if name == "where_tss":
        return tt.where_tile_init, _choose_between_scalars
    if not hasattr(tt, f"{name}_tile_init"):
        raise bad_input("no-cost", f"the simulator has no SFPU function '{name}'")
    return getattr(tt, f"{name}_tile_init"), getattr(tt, f"{name}_tile")


def _each_tile(op: str, inputs: Sequence[Buffer], out: Buffer, tiles: int) -> None:
    """ttnn's elementwise loop: one Dst round for each tile. `op` is binary, or functions joined by +."""
    if not tiles:
        return
    functions = [] if op in _BINARY else [_sfpu_calls(name) for name in op.split("+")]
    tt.compute_kernel_hw_startup(inputs[0], inputs[-1], out)
    if functions:
        tt.copy_init(inputs[0])
        functions[0][0]()
    else:
        _BINARY[op][0](*inputs)
    for _ in tt.loop(tiles):
        for cb in inputs:
            tt.cb_wait_front(cb, 1)
        tt.cb_reserve_back(out, 1)
        tt.tile_regs_acquire()
        if functions:
            tt.copy_tile(inputs[0], 0, 0)
        else:
            _BINARY[op][1](inputs[0], inputs[1], 0, 0, 0)
        for init, call in functions:
            if len(functions) > 1:
                init()
            call(0)
        tt.tile_regs_commit()
        tt.tile_regs_wait()
        tt.pack_tile(0, out)
        tt.tile_regs_release()
        for cb in inputs:
            tt.cb_pop_front(cb, 1)
        tt.cb_push_back(out, 1)


def stream_of(p: tt.Program, name: str, format: str, tiles: int, memory: str, pages: int) -> Stream:
    """An interleaved tensor with its buffer. The one named `out` is the output."""
    tensor = (p.output if name == "out" else p.input)(name, format, tile_shape(1, tiles), memory=memory)
    return tensor, p.circular_buffer(name, format, pages)


def _shares(grid: tuple[int, int], cores: int, tiles: int) -> list[range]:
    """Contiguous runs of tiles for the first `cores` cores along rows."""
    return tt.split_work_to_cores((cores, 1), tiles) + [range(0)] * (prod(grid) - cores)


def _unary_program(row: Row, p: tt.Program, op: str, shares: list[range], block: int, pages: int) -> None:
    source, result = (
        stream_of(p, name, row["format"], row.number("tiles"), row.get(f"{name}_mem") or "dram", pages)
        for name in ("in", "out")
    )
    p.reader(lambda core: read_blocks([source], shares[core.index], block))
    p.compute(lambda core: _each_tile(op, [source[1]], result[1], len(shares[core.index])))
    p.writer(lambda core: write_blocks(result, shares[core.index], block))


def relu_pipeline(row: Row) -> Case:
    cores = row.number("cores")
    p = tt.Program(grid_along_rows(cores, row.number("grid_x")), fp32_dest=row["format"] == "fp32")
    shares = _shares(p.grid, cores, row.number("tiles"))
    _unary_program(row, p, "relu", shares, row.number("tiles_per_barrier"), row.number("cb_tiles"))
    return Case(row["chip"], p, ROOMY_L1 | {"grid.x": row.number("grid_x")})


def exp_interleaved(row: Row) -> Case:
    p = tt.Program((row.number("grid_x"), row.number("grid_y")), fp32_dest=row["format"] == "fp32")
    _unary_program(row, p, "exp", tt.split_work_to_cores(p.grid, row.number("tiles"), row_wise=False), 1, 2)
    return Case(row["chip"], p, ROOMY_L1 | open_grid(*p.grid) | software(row["sweep"]))


def dram_copy(row: Row) -> Case:
    width, height, cores = row.number("grid_x"), row.number("grid_y"), row.number("cores")
    tiles, block, op = row.number("tiles"), row.number("tiles_per_barrier"), row["op"]
    places = {
        "row_major": [(k % width, k // width) for k in range(cores)],
        "column_major": [(k // height, k % height) for k in range(cores)],
        "diagonal": [(k, k) for k in range(cores)],
    }[row["placement"]]
    repeats = row.number("repeats_in_kernel")
    shares = dict(zip(places, tt.split_work_to_cores((cores, 1), tiles), strict=True))
    p = tt.Program((width, height))
    cb = (
        p.circular_buffer("tiles", "bf16", 2 * block) if op == "copy" else resident(p, "tiles", "bf16", block)
    )

    def passes(tensor: tt.Tensor, core: tt.Core) -> None:
        if share := shares.get((core.x, core.y)):
            for _ in tt.loop(repeats):
                if op == "copy":
                    _copy_pass((tensor, cb), share, block, realign=repeats > 1)
                else:
                    _one_way(tensor, cb, share, block)

    if op != "write":
        x = p.input("in", "bf16", tile_shape(1, tiles), memory=row["in_mem"])
        p.reader(partial(passes, x), noc=row.number("read_noc"))
    if op != "read":
        y = p.output("out", "bf16", tile_shape(1, tiles), memory=row["out_mem"])
        p.writer(partial(passes, y), noc=row.number("write_noc"))
    return Case(row["chip"], p, ROOMY_L1 | open_grid(width, height))


def _copy_pass(stream: Stream, share: range, block: int, realign: bool) -> None:
    """One end of a copy. To `realign` is to pass over the rest of a short last block's pages."""
    tensor, cb = stream
    if tensor.role == "input":
        read_blocks([stream], share, block)
        take, give = cb.reserve_back, cb.push_back
    else:
        write_blocks(stream, share, block)
        take, give = cb.wait_front, cb.pop_front
    if realign and (spare := -len(share) % block):
        take(spare)
        give(spare)


def _one_way(tensor: tt.Tensor, cb: Buffer, share: range, block: int) -> None:
    """Read an input or write an output, with no handshake."""
    reads = tensor.role == "input"
    move = tt.noc_async_read_page if reads else tt.noc_async_write_page
    for first, blocks, size in runs(len(share), block):
        for b in tt.loop(blocks):
            for i in tt.loop(size):
                move(share.start + first + b * size + i, tensor, cb.address + i * cb.page_bytes)
            (tt.noc_async_read_barrier if reads else tt.noc_async_write_barrier)()


def model_eltwise(row: Row) -> Case:
    grid, card = model_card(row)
    tiles, cores = prod(row.tiles("in0_shape")), row.number("cores")
    p = tt.Program(grid, fidelity=row["fidelity"] or "HiFi4", fp32_dest=row.flag("fp32_dst"))
    if row["shard_shape"]:
        each = prod(row.tiles("shard_shape"))
        shares = [range(tiles)[core * each : (core + 1) * each] for core in range(prod(grid))]
    else:
        each, shares = ceil(tiles / cores), _shares(grid, cores, tiles)
    buffers, streams = {}, {}
    for name in ["in0", *["in1"] * (row["op"] in _BINARY), "out"]:
        format, memory = row[f"{name}_format"], row.memory(f"{name}_mem")
        if memory == "sharded":
            buffers[name] = resident(p, name, format, each, output=name == "out")
        else:
            streams[name] = stream_of(p, name, format, tiles, memory, 2)
            buffers[name] = streams[name][1]
    out, result = buffers.pop("out"), streams.pop("out", None)

    @p.reader
    def reader(core: tt.Core) -> None:
        for cb in buffers.values():
            if cb.tensor and shares[core.index]:
                publish(cb)
        if streams:
            read_blocks(list(streams.values()), shares[core.index], 1)

    p.compute(lambda core: _each_tile(row["op"], list(buffers.values()), out, len(shares[core.index])))
    if result:
        p.writer(lambda core: write_blocks(result, shares[core.index], 1, tt.noc_async_writes_flushed))
    return Case(row["chip"], p, card | open_grid(*grid))
