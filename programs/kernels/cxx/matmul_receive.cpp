// Tells the sender when there is room for a block, and waits for it.
#include "api/dataflow/dataflow_api.h"
#include "matmul_names.h"

void kernel_main() {
    const uint64_t ready =
        get_noc_addr(get_arg_val<uint32_t>(0), get_arg_val<uint32_t>(1), get_semaphore(ready_id));
    auto* sent = reinterpret_cast<volatile tt_l1_ptr uint32_t*>(get_semaphore(sent_id));

    for (uint32_t step = 0; step < steps; ++step) {
        cb_reserve_back(cb_a, k_block);
        noc_semaphore_set(sent, 0);  // before signalling, or it might wipe out the new flag
        noc_semaphore_inc(ready, 1);
        noc_semaphore_wait(sent, 1);
        cb_push_back(cb_a, k_block);
    }
    noc_async_atomic_barrier();
}
