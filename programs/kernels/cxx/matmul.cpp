// Multiplies the blocks as they come. The sums stay in Dst for all of K.
#include "api/compute/matmul.h"
#include "matmul_names.h"

void kernel_main() {
    mm_block_init(cb_a, cb_b, cb_y, /*transpose=*/false, width, 1, k_block);
    tile_regs_acquire();
    for (uint32_t step = 0; step < steps; ++step) {
        cb_wait_front(cb_a, k_block);
        cb_wait_front(cb_b, k_block * width);
        for (uint32_t i = 0; i < k_block; ++i) {
            matmul_block(cb_a, cb_b, i, i * width, 0, /*transpose=*/false, width, 1, k_block);
        }
        cb_pop_front(cb_a, k_block);
        cb_pop_front(cb_b, k_block * width);
    }
    tile_regs_commit();
    cb_reserve_back(cb_y, width);
    tile_regs_wait();
    pack_tile_block(0, cb_y, width);
    tile_regs_release();
    cb_push_back(cb_y, width);
}
