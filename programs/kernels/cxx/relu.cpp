// ReLU of each tile. This one source is built for the unpack, math and pack threads.
#include "api/compute/common.h"
#include "api/compute/eltwise_unary/relu.h"
#include "api/compute/tile_move_copy.h"

void kernel_main() {
    constexpr uint32_t in = get_compile_time_arg_val(0), out = get_compile_time_arg_val(1);
    const uint32_t tiles = get_arg_val<uint32_t>(0);

    compute_kernel_hw_startup(in, in, out);
    copy_tile_init(in);
    relu_tile_init();
    for (uint32_t tile = 0; tile < tiles; ++tile) {
        cb_wait_front(in, 1);
        cb_reserve_back(out, 1);
        tile_regs_acquire();
        copy_tile(in, 0, 0);
        relu_tile(0);
        tile_regs_commit();
        tile_regs_wait();
        pack_tile(0, out);
        tile_regs_release();
        cb_pop_front(in, 1);
        cb_push_back(out, 1);
    }
}
