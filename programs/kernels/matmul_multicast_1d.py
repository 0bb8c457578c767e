"""A few rows against a wide weight: each core owns some columns, and core 0 multicasts the rows to all.

Every core needs all of `a`, so it is read from DRAM once instead of once a core.
"""

from typing import Any

import numpy as np

from tensix_sim import metal as tt


def build(
    k: int = 256, width: int = 2, k_block: int = 2, depth: int = 2, grid: tuple[int, int] = (4, 2)
) -> tt.Program:
    """32 rows by `k`, times `k` by `width` tiles for each core. `width` must fit Dst."""
    if k % (32 * k_block):
        raise ValueError(f"k must be a multiple of {32 * k_block}")
    p = tt.Program(grid)
    others, steps = grid[0] * grid[1] - 1, k // 32 // k_block
    n = 32 * width * (others + 1)
    a = p.input("a", "bf16", (32, k))
    b = p.input("b", "bf16", (k, n), default="weight")
    y = p.output("y", "bf16", (32, n))
    cb_a = p.circular_buffer("a", "bf16", depth * k_block)
    cb_b = p.circular_buffer("b", "bf16", depth * k_block * width)
    cb_y = p.circular_buffer("y", "bf16", width)
    ready = p.semaphore("ready")  # on the sender: how many receivers have room for the next block
    sent = p.semaphore("sent")  # on a receiver: 1 once the block is there
    size = tt.get_tile_size(cb_a)

    def send(step: tt.Index) -> None:
        block = tt.get_write_ptr(cb_a)  # the same address on every core
        for i in range(k_block):
            tt.noc_async_read_page(step * k_block + i, a, block + i * size)
        tt.noc_async_read_barrier()
        if others:
            everyone = grid[0] - 1, grid[1] - 1, 0, 0  # NoC 1 runs the other way: the high corner is first
            tt.noc_semaphore_wait(ready, others)
            tt.noc_semaphore_set(ready, 0)  # before the flag, which lets them signal again
            tt.noc_semaphore_set(sent, 1)
            pages = tt.get_noc_multicast_addr(*everyone, block)
            tt.noc_async_write_multicast(block, pages, k_block * size, others, linked=True)  # to its flag
            tt.noc_semaphore_set_multicast(sent, tt.get_noc_multicast_addr(*everyone, sent), others)
            tt.noc_async_write_barrier()

    def receive() -> None:
        tt.noc_semaphore_set(sent, 0)  # before signalling, or it might wipe out the new flag
        tt.noc_semaphore_inc(tt.get_noc_addr(0, 0, ready), 1)
        tt.noc_semaphore_wait(sent, 1)

    @p.reader(noc=1)
    def rows(core: tt.Core) -> None:
        for step in tt.loop(steps):
            tt.cb_reserve_back(cb_a, k_block)
            if core.index == 0:
                send(step)
            else:
                receive()
            tt.cb_push_back(cb_a, k_block)
        tt.noc_async_atomic_barrier()

    @p.writer(noc=0)  # the weights are most of the traffic, and DRAM reads are faster on NoC 0
    def weights_then_output(core: tt.Core) -> None:
        left = core.index * width
        for step in tt.loop(steps):
            tt.cb_reserve_back(cb_b, k_block * width)
            for i in range(k_block * width):
                page = (step * k_block + i // width) * b.tile_cols + left + i % width
                tt.noc_async_read_page(page, b, tt.get_write_ptr(cb_b) + i * size)
            tt.noc_async_read_barrier()
            tt.cb_push_back(cb_b, k_block * width)
        tt.cb_wait_front(cb_y, width)
        for i in range(width):
            tt.noc_async_write_page(left + i, y, tt.get_read_ptr(cb_y) + i * size)
        tt.noc_async_write_barrier()
        tt.cb_pop_front(cb_y, width)

    @p.compute
    def compute(core: tt.Core) -> None:
        tt.mm_block_init(cb_a, cb_b, cb_y, False, width, 1, k_block)
        tt.tile_regs_acquire()  # the sums stay in Dst for all of K
        for _ in tt.loop(steps):
            tt.cb_wait_front(cb_a, k_block)
            tt.cb_wait_front(cb_b, k_block * width)
            for i in range(k_block):
                tt.matmul_block(cb_a, cb_b, i, i * width, 0, False, width, 1, k_block)
            tt.cb_pop_front(cb_a, k_block)
            tt.cb_pop_front(cb_b, k_block * width)
        tt.tile_regs_commit()
        tt.cb_reserve_back(cb_y, width)
        tt.tile_regs_wait()
        tt.pack_block(0, cb_y, width)
        tt.tile_regs_release()
        tt.cb_push_back(cb_y, width)

    return p


def reference(inputs: dict[str, Any]) -> dict[str, Any]:
    return {"y": np.matmul(inputs["a"], inputs["b"], dtype=np.float64)}
