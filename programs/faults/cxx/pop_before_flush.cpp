#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    constexpr uint32_t cb = get_compile_time_arg_val(0);
    const auto y = TensorAccessor(TensorAccessorArgs<1>(), get_arg_val<uint32_t>(0));
    for (uint32_t tile = 0; tile < get_arg_val<uint32_t>(1); ++tile) {
        cb_wait_front(cb, 1);
        noc_async_write_page(tile, y, get_read_ptr(cb));
        cb_pop_front(cb, 1);  // fault: write-in-flight
    }
    noc_async_write_barrier();  // too late for the pages
}
