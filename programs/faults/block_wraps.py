"""After one single tile, a block of eight runs past the end of an eight-page buffer."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    cb = p.circular_buffer("tiles", "bf16", pages=8)

    @p.reader
    def reader(core: tt.Core) -> None:
        for pages in (1, 8):  # 1 and then 7 would be fine
            tt.cb_reserve_back(cb, pages)
            tt.cb_push_back(cb, pages)  # fault: cb-wrap

    @p.writer
    def writer(core: tt.Core) -> None:
        tt.cb_wait_front(cb, 1)
        tt.cb_pop_front(cb, 1)

    return p
