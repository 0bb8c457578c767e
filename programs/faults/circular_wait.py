"""The reader fills one buffer first, while the writer waits for the other."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 96))
    y = p.output("y", "bf16", (32, 96))
    cb_body = p.circular_buffer("body", "bf16", pages=1)
    cb_head = p.circular_buffer("head", "bf16", pages=1)

    @p.reader
    def reader(core: tt.Core) -> None:
        # The second tile finds no room, so the head is never reached.
        for i in tt.loop(2):
            tt.cb_reserve_back(cb_body, 1)
            tt.noc_async_read_tile(i + 1, x, tt.get_write_ptr(cb_body))
            tt.noc_async_read_barrier()
            tt.cb_push_back(cb_body, 1)
        tt.cb_reserve_back(cb_head, 1)
        tt.noc_async_read_tile(0, x, tt.get_write_ptr(cb_head))
        tt.noc_async_read_barrier()
        tt.cb_push_back(cb_head, 1)

    @p.writer
    def writer(core: tt.Core) -> None:
        tt.cb_wait_front(cb_head, 1)  # fault: deadlock
        tt.noc_async_write_tile(0, y, tt.get_read_ptr(cb_head))
        tt.noc_async_write_barrier()
        tt.cb_pop_front(cb_head, 1)
        for i in tt.loop(2):
            tt.cb_wait_front(cb_body, 1)
            tt.noc_async_write_tile(i + 1, y, tt.get_read_ptr(cb_body))
            tt.noc_async_write_barrier()
            tt.cb_pop_front(cb_body, 1)

    return p
