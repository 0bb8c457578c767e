// Reads each block of the rows once, and multicasts it to the other cores when all have room.
#include "api/dataflow/dataflow_api.h"
#include "api/dataflow/noc_semaphore.h"
#include "matmul_names.h"

void kernel_main() {
    const auto a = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(0));
    const uint32_t x0 = get_arg_val<uint32_t>(1), y0 = get_arg_val<uint32_t>(2);
    const uint32_t x1 = get_arg_val<uint32_t>(3), y1 = get_arg_val<uint32_t>(4);
    constexpr uint32_t size = get_tile_size(cb_a), others = cores - 1;
    Semaphore<> ready(ready_id), sent(sent_id);

    for (uint32_t step = 0; step < steps; ++step) {
        cb_reserve_back(cb_a, k_block);
        const uint32_t block = get_write_ptr(cb_a);  // the same address on every core
        for (uint32_t i = 0; i < k_block; ++i) {
            noc_async_read_page(step * k_block + i, a, block + i * size);
        }
        noc_async_read_barrier();
        if constexpr (others > 0) {
            ready.wait(others);
            ready.set(0);  // before the flag, which lets them signal again
            sent.set(1);
            const uint64_t pages = get_noc_multicast_addr(x0, y0, x1, y1, block);
            noc_async_write_multicast(block, pages, k_block * size, others, /*linked=*/true);
            sent.set_multicast(Noc(), x0, y0, x1, y1, others);
            noc_async_write_barrier();
        }
        cb_push_back(cb_a, k_block);
    }
}
