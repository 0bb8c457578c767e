#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    constexpr uint32_t cb = get_compile_time_arg_val(0);
    const auto x = TensorAccessor(TensorAccessorArgs<1>(), get_arg_val<uint32_t>(0));
    for (uint32_t tile = 0; tile < get_arg_val<uint32_t>(1); ++tile) {
        cb_reserve_back(cb, 1);
        noc_async_read_page(tile, x, get_write_ptr(cb));
        noc_async_write_barrier();
        cb_push_back(cb, 1);  // fault: read-in-flight
    }
}
