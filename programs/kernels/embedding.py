"""An embedding lookup: the reader loads each token's id from L1, and fetches that row of the table."""

from typing import Any

import numpy as np

from tensix_sim import metal as tt

ROWS_AT_ONCE = 8


def build(tokens: int = 64, vocabulary: int = 1000, width: int = 256) -> tt.Program:
    p = tt.Program()
    some_ids = np.random.default_rng(0).integers(vocabulary, size=(1, tokens))
    ids = p.input("ids", "uint32", (1, tokens), layout="row_major", default=some_ids)
    table = p.input("table", "bf16", (vocabulary, width), layout="row_major")
    y = p.output("y", "bf16", (tokens, width), layout="row_major")
    cb_ids = p.circular_buffer("ids", "uint32", pages=1, page_size=4 * tokens)
    cb_rows = p.circular_buffer("rows", "bf16", pages=2 * ROWS_AT_ONCE, page_size=2 * width)
    batches = [(first, min(ROWS_AT_ONCE, tokens - first)) for first in range(0, tokens, ROWS_AT_ONCE)]

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.cb_reserve_back(cb_ids, 1)
        id_list = tt.get_write_ptr(cb_ids)
        tt.noc_async_read_page(0, ids, id_list)
        tt.noc_async_read_barrier()  # without it, the loads below would race with the ids' arrival
        for first, rows in batches:
            tt.cb_reserve_back(cb_rows, rows)
            for row in tt.loop(rows):
                token = tt.l1_read(id_list + 4 * (first + row), "uint32")
                tt.noc_async_read_page(token, table, tt.get_write_ptr(cb_rows) + 2 * width * row)
            tt.noc_async_read_barrier()
            tt.cb_push_back(cb_rows, rows)

    @p.writer
    def writer(core: tt.Core) -> None:
        for first, rows in batches:
            tt.cb_wait_front(cb_rows, rows)
            for row in tt.loop(rows):
                tt.noc_async_write_page(first + row, y, tt.get_read_ptr(cb_rows) + 2 * width * row)
            tt.noc_async_write_barrier()
            tt.cb_pop_front(cb_rows, rows)

    return p


def reference(inputs: dict[str, Any]) -> dict[str, Any]:
    return {"y": inputs["table"][inputs["ids"][0]]}
