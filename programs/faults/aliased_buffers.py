"""Two buffers lie on one shard, and the second is filled before the first has been read."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x, y = p.input("x", "bf16", (32, 64)), p.output("y", "bf16", (32, 32))
    shard = p.scratch("shard", "bf16", (32, 32), memory="height_sharded")
    first, second = (p.circular_buffer(name, "bf16", 1, tensor=shard) for name in ("first", "second"))

    @p.reader
    def reader(core: tt.Core) -> None:
        for page, cb in enumerate((first, second)):
            tt.cb_reserve_back(cb, 1)
            tt.noc_async_read_page(page, x, tt.get_write_ptr(cb))
            tt.noc_async_read_barrier()
            tt.cb_push_back(cb, 1)

    @p.writer
    def writer(core: tt.Core) -> None:
        tt.cb_wait_front(first, 1)
        tt.cb_wait_front(second, 1)
        tt.noc_async_write_page(0, y, tt.get_read_ptr(first))  # fault: buffer-overlap
        tt.noc_async_write_barrier()

    return p
