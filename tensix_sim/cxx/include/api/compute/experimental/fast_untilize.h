// Untilizes a whole row of tiles, a few to a Dst section.
#pragma once

#include "api/compute/pack_untilize.h"
#include "api/compute/tile_move_copy.h"

namespace tensix_sim {

constexpr uint32_t untilized_at_once(uint32_t full) {
    return full % 4 == 0 ? 4 : full % 3 == 0 ? 3 : full % 2 == 0 ? 2 : 1;
}

}  // namespace tensix_sim

namespace ckernel {

template <uint32_t full, bool wide = DST_ACCUM_MODE>
ALWI void fast_untilize_init(uint32_t cb, uint32_t cb_out, uint32_t line = 0) {
    pack_untilize_init<tensix_sim::untilized_at_once(full), full>(cb, cb_out);
}

template <uint32_t full, bool wide = DST_ACCUM_MODE>
ALWI void fast_untilize_init_skip_remap(uint32_t cb, uint32_t cb_out, uint32_t line = 0) {
    fast_untilize_init<full>(cb, cb_out);
}

template <uint32_t full, bool wide = DST_ACCUM_MODE>
ALWI void fast_untilize_block(uint32_t cb, uint32_t cb_out, uint32_t index = 0, uint32_t page = 0) {
    constexpr uint32_t block = tensix_sim::untilized_at_once(full);
    if (page != 0) {
        TT_SIM_REFUSE("fast_untilize_block to any but the first reserved page");
    }
    for (uint32_t number = 0; number < full / block; ++number) {
        tile_regs_acquire();
        copy_block(cb, index + number * block, 0, block);
        tile_regs_commit();
        tile_regs_wait();
        pack_untilize_dest<block, full>(cb_out, 1, number);
        tile_regs_release();
    }
}

template <uint32_t full, bool wide = DST_ACCUM_MODE>
ALWI void fast_untilize_uninit(uint32_t cb_out) {
    pack_untilize_uninit(cb_out);
}

}  // namespace ckernel
