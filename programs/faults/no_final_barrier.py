"""The writer ends while its writes may not have left, so the next launch can change their source."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 128))
    y = p.output("y", "bf16", (32, 128))
    cb = p.circular_buffer("tiles", "bf16", pages=4)

    @p.reader
    def reader(core: tt.Core) -> None:
        for i in tt.loop(4):
            tt.cb_reserve_back(cb, 1)
            tt.noc_async_read_tile(i, x, tt.get_write_ptr(cb))
            tt.noc_async_read_barrier()
            tt.cb_push_back(cb, 1)

    @p.writer
    def writer(core: tt.Core) -> None:
        tt.cb_wait_front(cb, 4)
        for i in tt.loop(4):
            tt.noc_async_write_tile(i, y, tt.get_read_ptr(cb) + i * cb.page_bytes)  # fault: exit-in-flight

    return p
