#include "api/compute/tile_move_copy.h"

void kernel_main() {
    constexpr auto in = tt::CBIndex::c_0, out = tt::CBIndex::c_16;
    compute_kernel_hw_startup(in, in, out);
    copy_tile_init(in);
    cb_wait_front(in, 1);
    cb_reserve_back(out, 1);
    tile_regs_acquire();
    for (uint32_t slot = 0; slot < 5; ++slot) {
        copy_tile(in, 0, slot);  // fault: dst-overflow
    }
    tile_regs_commit();
    tile_regs_wait();
    pack_tile(4, out);
    tile_regs_release();
    cb_push_back(out, 1);
}
