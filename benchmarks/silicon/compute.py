"""One core with everything in L1, timed over many repeats: compute_chains, reduce and matmul_single_core."""

from collections.abc import Callable
from functools import partial

from benchmarks.silicon.case import ROOMY_L1, Case, Row, publish, resident, runs, software
from tensix_sim import metal as tt

Buffer = tt.CircularBuffer
_DST_TILES = 8
_SFPU_BINARY = {"sfpu_add": "add_binary_tile", "sfpu_sub": "sub_binary_tile", "sfpu_mul": "mul_binary_tile"}


def _repeated(row: Row, build: Callable[[int], tt.Program]) -> Case:
    overrides = ROOMY_L1 | software(row.get("date", ""))
    return Case(row["chip"], build(2), overrides, warm_up=build(1))


def _repeat(p: tt.Program, inputs: list[Buffer], out: Buffer, repeats: int, body: Callable[[], None]) -> None:
    """Run `body` again and again. Draining its output keeps one round from overlapping the next."""

    @p.reader
    def reader(core: tt.Core) -> None:
        for cb in inputs:
            publish(cb)

    @p.compute
    def compute(core: tt.Core) -> None:
        tt.compute_kernel_hw_startup(inputs[0], inputs[-1], out)
        for cb in inputs:
            tt.cb_wait_front(cb, cb.pages)
        for _ in tt.loop(repeats):
            body()
            tt.cb_wait_front(out, out.pages)
            tt.cb_pop_front(out, out.pages)


def pack_round(out: Buffer, tiles: int, stride: int = 1) -> None:
    """End a Dst round: pack every `stride`-th slot, `tiles` in all."""
    tt.tile_regs_commit()
    tt.cb_reserve_back(out, tiles)
    tt.tile_regs_wait()
    for slot in range(tiles):
        tt.pack_tile(slot * stride, out)
    tt.tile_regs_release()
    tt.cb_push_back(out, tiles)


def switch_formats(a: Buffer, b: Buffer, out: Buffer) -> None:
    tt.reconfig_data_format(a, b)
    tt.pack_reconfig_data_format(out)


def reduce_pass(
    op: str, dim: str, source: Buffer, scaler: Buffer, out: Buffer, then: Callable[[], None] = lambda: None
) -> None:
    """Reduce all of `source` to one tile, on which `then` may work before it is packed."""
    in_src = (scaler, source) if (op, dim) == ("sum", "row") else (source, scaler)
    switch_formats(*in_src, out)
    tt.reduce_init(op, dim, source, scaler, out)
    tt.tile_regs_acquire()
    for i in tt.loop(source.pages):
        tt.reduce_tile(op, dim, source, scaler, i, 0, 0)
    then()
    pack_round(out, 1)
    tt.reduce_uninit()


def _step(name: str, a: Buffer, b: Buffer, out_slot: int) -> tuple[Callable[[], None], Callable[..., None]]:
    """A step's init, and its call on (tile, first Dst slot). A second copy lands in slot `out_slot`."""
    op = name.rpartition("_")[2]
    if name == "copy":
        return partial(tt.copy_init, a), lambda tile, slot: tt.copy_tile(a, tile, slot + out_slot)
    if name.startswith("fpu_"):
        return partial(getattr(tt, f"{op}_init"), a, b), lambda tile, slot: getattr(tt, f"{op}_tiles")(
            a, b, tile, tile, slot
        )
    if name.startswith("dst_reuse_"):
        init = partial(tt.binary_dest_reuse_tiles_init, op, "srca", b)
        return init, partial(tt.binary_dest_reuse_tiles, op, "srca", b)
    if name in _SFPU_BINARY:
        call = getattr(tt, _SFPU_BINARY[name])
        return getattr(tt, f"{_SFPU_BINARY[name]}_init"), lambda _, slot: call(slot, slot + 1, slot)
    return getattr(tt, f"{name}_tile_init"), lambda _, slot: getattr(tt, f"{name}_tile")(slot)


def _sfpu_steps(names: list[str], any_buffer: Buffer) -> None:
    for name in names:
        init, call = _step(name, any_buffer, any_buffer, 0)
        init()
        call(0, 0)


def _chain_pass(names: list[str], source: Buffer, other: Buffer, out: Buffer, block: int) -> None:
    """A unit that has one job in the pass is set up once; one that has several, before each of them."""
    slots = max(names.count("copy"), 1)
    steps = [
        (*_step(name, other if "copy" in names[:n] else source, other, names[:n].count("copy")), name)
        for n, name in enumerate(names)
    ]
    on_fpu = {name for name in names if name.startswith(("copy", "fpu_", "dst_reuse_"))}
    hoisted = {name for jobs in (on_fpu, set(names) - on_fpu) if len(jobs) == 1 for name in jobs}
    switch_formats(source, other, out)
    for init in {name: init for init, _, name in steps if name in hoisted}.values():
        init()
    for first, blocks, size in runs(source.pages, min(block, _DST_TILES // slots)):
        for b in tt.loop(blocks):
            tt.tile_regs_acquire()
            for init, call, name in steps:
                if name not in hoisted:
                    init()
                for i in range(size):
                    call(first + b * size + i, i * slots)
            pack_round(out, size, slots)


def compute_chains(row: Row) -> Case:
    passes = [text.split() for text in row["steps"].split("|")]

    def build(repeats: int) -> tt.Program:
        p, tiles = tt.Program(), row.number("tiles")
        x, other = (resident(p, name, "bf16", tiles) for name in ("x", "other"))
        buffers = [x]
        for number, names in enumerate(passes):
            tiles = 1 if names[0].startswith("reduce_") else tiles
            buffers.append(resident(p, f"pass{number}", "bf16", tiles, output=True))

        def body() -> None:
            for names, source, out in zip(passes, buffers, buffers[1:], strict=False):
                if source is not x:
                    tt.cb_wait_front(source, source.pages)
                if names[0].startswith("reduce_"):
                    _, dim, op = names[0].split("_")
                    reduce_pass(op, dim, source, other, out, partial(_sfpu_steps, names[1:], x))
                else:
                    _chain_pass(names, source, other, out, row.number("tiles_per_dst_acquire"))
                if source is not x:
                    tt.cb_pop_front(source, source.pages)

        _repeat(p, [x, other], buffers[-1], repeats, body)
        return p

    return _repeated(row, build)


def reduce_single_core(row: Row) -> Case:
    def build(repeats: int) -> tt.Program:
        p = tt.Program(fidelity=row["fidelity"], fp32_dest=row.flag("fp32_dst"))
        x, scaler = resident(p, "x", row["in_format"], row.number("tiles")), resident(p, "scaler", "bf16", 1)
        out = resident(p, "out", row["out_format"], 1, output=True)
        _repeat(p, [x, scaler], out, repeats, partial(reduce_pass, "sum", row["dim"], x, scaler, out))
        return p

    return _repeated(row, build)


def matmul_single_core(row: Row) -> Case:
    m, k, n, h, w = map(row.number, ("m_tiles", "k_tiles", "n_tiles", "subblock_h", "subblock_w"))

    def build(repeats: int) -> tt.Program:
        p = tt.Program(fidelity=row["fidelity"])
        a, b = resident(p, "a", row["format"], m * k), resident(p, "b", row["format"], k * n)
        out = resident(p, "out", row["format"], m * n, output=True)

        def body() -> None:
            switch_formats(b, a, out)
            tt.matmul_block_init(a, b, False, w, h, k)
            for down in tt.loop(m // h):
                for across in tt.loop(n // w):
                    tt.tile_regs_acquire()
                    for step in tt.loop(k):
                        tt.matmul_block(a, b, down * h * k + step, step * n + across * w, 0, False, w, h, k)
                    pack_round(out, h * w)

        _repeat(p, [b, a], out, repeats, body)
        return p

    return _repeated(row, build)
