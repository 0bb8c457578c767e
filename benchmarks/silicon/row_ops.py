"""ttnn's softmax, norms and rotary embedding: passes over a whole row of tiles that is held in L1."""

from collections.abc import Callable
from functools import partial

from benchmarks.silicon.case import Case, Row, model_card, open_grid, runs
from benchmarks.silicon.compute import pack_round, reduce_pass, switch_formats
from benchmarks.silicon.streaming import read_blocks, stream_of, write_blocks
from tensix_sim import metal as tt

Buffer = tt.CircularBuffer


class _Passes:
    """Each pass fills a buffer of its own. Those that a row has used are freed when it ends."""

    def __init__(self, p: tt.Program, width: int) -> None:
        self.width, self.block = width, 4 if p.settings.fp32_dest else 8
        format = "fp32" if p.settings.fp32_dest else "bf16"
        self.rows = [p.circular_buffer(f"row{n}", format, width) for n in range(4)]
        self.columns = [p.circular_buffer(f"column{n}", format, 1) for n in range(3)]
        self.scaler, self.constant = (p.circular_buffer(name, "bf16", 1) for name in ("scaler", "constant"))
        self.filled: list[Buffer] = []

    def binary(self, op: str, a: Buffer, b: Buffer, out: Buffer, function: str = "") -> Buffer:
        """`op` is such as `mul` or `sub_bcast_cols`. A one-tile `b` meets every tile of `a`."""
        name, _, spread = op.partition("_")
        call = getattr(tt, f"{name}_tiles_{spread}".rstrip("_"))
        switch_formats(a, b, out)
        getattr(tt, f"{op}_init")(a, b)
        return self._blocks(a, b, out, lambda i, slot: call(a, b, i, i % b.pages, slot), function)

    def rotate(self, a: Buffer, out: Buffer) -> Buffer:
        switch_formats(self.constant, a, out)
        tt.matmul_init(a, self.constant)
        return self._blocks(
            a, self.constant, out, lambda i, slot: tt.matmul_tiles(a, self.constant, i, 0, slot)
        )

    def reduce(self, op: str, a: Buffer, out: Buffer, function: str = "") -> Buffer:
        tt.cb_wait_front(a, a.pages)
        tt.cb_wait_front(self.scaler, 1)
        reduce_pass(op, "row", a, self.scaler, out, partial(_apply, function, 1))
        self.filled.append(out)
        return out

    def _blocks(
        self, a: Buffer, b: Buffer, out: Buffer, call: Callable[[tt.Index, int], None], function: str = ""
    ) -> Buffer:
        for first, blocks, size in runs(min(a.pages, self.width), self.block):
            for block in tt.loop(blocks):
                start = first + block * size
                tt.cb_wait_front(a, start + size)
                tt.cb_wait_front(b, start + size if b.pages > 1 else 1)
                tt.tile_regs_acquire()
                for slot in range(size):
                    call(start + slot, slot)
                _apply(function, size)
                pack_round(out, size)
        self.filled.append(out)
        return out


def _apply(function: str, slots: int) -> None:
    if function:
        getattr(tt, f"{function}_tile_init")()
        for slot in range(slots):
            getattr(tt, f"{function}_tile")(slot)


def _softmax(on: _Passes, x: Buffer, _: list[Buffer], out: Buffer) -> None:
    powers = on.binary("sub_bcast_cols", x, on.reduce("max", x, on.columns[0]), on.rows[0], "exp")
    on.binary("mul_bcast_cols", powers, on.reduce("sum", powers, on.columns[1], "recip"), out)


def _rmsnorm(on: _Passes, x: Buffer, weights: list[Buffer], out: Buffer) -> None:
    mean = on.reduce("sum", on.binary("mul", x, x, on.rows[0]), on.columns[0])
    scale = on.binary("add", mean, on.constant, on.columns[1], "rsqrt")
    targets = [*on.rows[1 : 1 + len(weights)], out]
    for op, operand, target in zip(
        ("mul_bcast_cols", "mul_bcast_rows", "add_bcast_rows"), (scale, *weights), targets, strict=False
    ):
        x = on.binary(op, x, operand, target)


def _layernorm(on: _Passes, x: Buffer, weights: list[Buffer], out: Buffer) -> None:
    _rmsnorm(on, on.binary("sub_bcast_cols", x, on.reduce("sum", x, on.columns[2]), on.rows[3]), weights, out)


def _rotary(on: _Passes, x: Buffer, tables: list[Buffer], out: Buffer) -> None:
    turned = on.binary("mul", on.rotate(x, on.rows[0]), tables[1], on.rows[1])
    on.binary("add", on.binary("mul", x, tables[0], on.rows[2]), turned, out)


_OPERATIONS = {"softmax": _softmax, "rmsnorm": _rmsnorm, "layernorm": _layernorm, "rotary_llama": _rotary}


def row_ops(row: Row) -> Case:
    """Each core reads its weights, or one row of cos and sin, once, as whole tiles."""
    grid, card = model_card(row)
    batches, height, width = row.tiles("in0_shape")
    p = tt.Program(grid, fidelity=row["fidelity"], fp32_dest=row.flag("fp32_dst"), approx=row.flag("approx"))
    on, tiles = _Passes(p, width), batches * height * width
    source = stream_of(p, "in", row["in0_format"], tiles, _interleaved(row, "in0_mem"), width)
    result = stream_of(p, "out", row["out_format"], tiles, _interleaved(row, "out_mem"), width)
    weights = [
        stream_of(p, name, row["in1_format"], width, _interleaved(row, "in1_mem"), width)
        for name in ("in1", "in2")
        if row[f"{name}_shape"] and row["op"] != "softmax"
    ]
    shares = tt.split_work_to_cores(grid, batches * height)

    @p.reader
    def reader(core: tt.Core) -> None:
        if shares[core.index]:
            tt.generate_reduce_scaler(on.scaler, 1.0)
            tt.generate_bcast_col_scalar(on.constant, 1e-5)
        for number, index in enumerate(shares[core.index]):
            read_blocks([source], range(index * width, (index + 1) * width), on.block)
            if weights and number == 0:
                read_blocks(weights, range(width), on.block)

    @p.compute
    def compute(core: tt.Core) -> None:
        if shares[core.index]:
            tt.compute_kernel_hw_startup(source[1], source[1], result[1])
        for _ in tt.loop(len(shares[core.index])):
            on.filled = [source[1]]
            _OPERATIONS[row["op"]](on, source[1], [cb for _, cb in weights], result[1])
            for cb in on.filled[:-1]:
                tt.cb_pop_front(cb, cb.pages)

    @p.writer
    def writer(core: tt.Core) -> None:
        for index in shares[core.index]:
            write_blocks(result, range(index * width, (index + 1) * width), on.block)

    return Case(row["chip"], p, card | open_grid(*grid))


def _interleaved(row: Row, column: str) -> str:
    return "dram" if "dram" in row[column] else "l1"
