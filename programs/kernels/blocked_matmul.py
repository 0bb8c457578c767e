"""A matmul on one core: Dst sums a block of the output over some of K, and the packer adds the parts."""

from typing import Any

import numpy as np

from tensix_sim import metal as tt

RT, CT = 2, 4  # an output block, in tiles: it fills one Dst section


def build(m: int = 128, k: int = 256, n: int = 256, k_block: int = 2, depth: int = 2) -> tt.Program:
    if m % (32 * RT) or n % (32 * CT) or k % (32 * k_block):
        raise ValueError(f"m, k and n must be multiples of {32 * RT}, {32 * k_block} and {32 * CT}")
    p = tt.Program(fidelity="HiFi4")
    a = p.input("a", "bf16", (m, k))
    b = p.input("b", "bf16", (k, n), default="weight")
    y = p.output("y", "bf16", (m, n))
    cb_a = p.circular_buffer("a", "bf16", depth * RT * k_block)
    cb_b = p.circular_buffer("b", "bf16", depth * k_block * CT)
    cb_out = p.circular_buffer("out", "bf16", depth * RT * CT)
    tile_bytes = tt.get_tile_size(cb_a)
    across, steps = y.tile_cols // CT, a.tile_cols // k_block
    blocks = y.tiles // (RT * CT)

    def pages(tensor: tt.Tensor, top: tt.Index, left: tt.Index, rows: int, cols: int) -> list[tt.Index]:
        return [(top + row) * tensor.tile_cols + left + col for row in range(rows) for col in range(cols)]

    @p.reader
    def reader(core: tt.Core) -> None:
        for block in tt.loop(blocks):
            for step in tt.loop(steps):
                tt.cb_reserve_back(cb_a, RT * k_block)
                for i, page in enumerate(pages(a, block // across * RT, step * k_block, RT, k_block)):
                    tt.noc_async_read_page(page, a, tt.get_write_ptr(cb_a) + i * tile_bytes)
                tt.cb_reserve_back(cb_b, k_block * CT)
                for i, page in enumerate(pages(b, step * k_block, block % across * CT, k_block, CT)):
                    tt.noc_async_read_page(page, b, tt.get_write_ptr(cb_b) + i * tile_bytes)
                tt.noc_async_read_barrier()
                tt.cb_push_back(cb_a, RT * k_block)
                tt.cb_push_back(cb_b, k_block * CT)

    def partial_product() -> None:
        tt.cb_wait_front(cb_a, RT * k_block)
        tt.cb_wait_front(cb_b, k_block * CT)
        tt.tile_regs_acquire()
        for i in range(k_block):  # matmul_block does only one K step
            tt.matmul_block(cb_a, cb_b, i, i * CT, 0, False, CT, RT, k_block)
        tt.tile_regs_commit()
        tt.cb_pop_front(cb_a, RT * k_block)
        tt.cb_pop_front(cb_b, k_block * CT)
        tt.tile_regs_wait()
        for slot in range(RT * CT):
            tt.pack_tile(True, slot, cb_out, slot)  # to the same pages each time
        tt.tile_regs_release()

    @p.compute
    def compute(core: tt.Core) -> None:
        tt.compute_kernel_hw_startup(cb_a, cb_b, cb_out, src_order="reverse")
        tt.matmul_block_init(cb_a, cb_b, False, CT, RT, k_block)
        for _block in tt.loop(blocks):
            tt.cb_reserve_back(cb_out, RT * CT)
            partial_product()  # the first overwrites the pages
            tt.pack_reconfig_l1_acc(True)
            for _ in tt.loop(steps - 1):
                partial_product()
            tt.pack_reconfig_l1_acc(False)
            tt.cb_push_back(cb_out, RT * CT)

    @p.writer
    def writer(core: tt.Core) -> None:
        for block in tt.loop(blocks):
            tt.cb_wait_front(cb_out, RT * CT)
            for i, page in enumerate(pages(y, block // across * RT, block % across * CT, RT, CT)):
                tt.noc_async_write_page(page, y, tt.get_read_ptr(cb_out) + i * tile_bytes)
            tt.noc_async_write_barrier()
            tt.cb_pop_front(cb_out, RT * CT)

    return p


def reference(inputs: dict[str, Any]) -> dict[str, Any]:
    return {"y": inputs["a"].astype(np.float64) @ inputs["b"]}
