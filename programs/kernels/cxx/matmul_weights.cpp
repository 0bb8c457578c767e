// Reads this core's columns of the weight, block by block, and then writes its part of the product.
#include "api/dataflow/dataflow_api.h"
#include "matmul_names.h"

void kernel_main() {
    constexpr auto b_args = TensorAccessorArgs<0>();
    constexpr auto y_args = TensorAccessorArgs<b_args.next_compile_time_args_offset()>();
    const auto b = TensorAccessor(b_args, get_common_arg_val<uint32_t>(0));
    const auto y = TensorAccessor(y_args, get_common_arg_val<uint32_t>(1));
    const uint32_t left = get_arg_val<uint32_t>(0);
    constexpr uint32_t size = get_tile_size(cb_b);

    for (uint32_t step = 0; step < steps; ++step) {
        cb_reserve_back(cb_b, k_block * width);
        uint32_t address = get_write_ptr(cb_b);
        for (uint32_t row = step * k_block; row < (step + 1) * k_block; ++row) {
            for (uint32_t col = left; col < left + width; ++col, address += size) {
                noc_async_read_page(row * width * cores + col, b, address);
            }
        }
        noc_async_read_barrier();
        cb_push_back(cb_b, k_block * width);
    }
    cb_wait_front(cb_y, width);
    for (uint32_t i = 0; i < width; ++i) {
        noc_async_write_page(left + i, y, get_read_ptr(cb_y) + i * size);
    }
    noc_async_write_barrier();
    cb_pop_front(cb_y, width);
}
