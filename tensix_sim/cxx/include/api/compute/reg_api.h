// The handshake on Dst: math acquires a section and commits it, and the packer waits for it and releases it.
#pragma once

namespace tensix_sim {

// A copy has transposed each face, as only `reduce_block_max_row` can take it. Kept by the unpack thread.
static bool faces_are_transposed = false;

}  // namespace tensix_sim

namespace ckernel {

ALWI void tile_regs_acquire() { MATH(TT_SIM_CALL(tile_regs_acquire)); }

template <bool wide = DST_ACCUM_MODE>
ALWI void tile_regs_commit() {
    if (tensix_sim::faces_are_transposed) {
        TT_SIM_REFUSE("llk_unpack_A_init's transposition within faces, except into reduce_block_max_row,");
    }
    MATH(TT_SIM_CALL(tile_regs_commit));
}

ALWI void tile_regs_wait() { PACK(TT_SIM_CALL(tile_regs_wait)); }

template <bool wide = DST_ACCUM_MODE>
ALWI void tile_regs_release() {
    PACK(TT_SIM_CALL(tile_regs_release));
}

// Older spellings

ALWI void acquire_dst() {
    tile_regs_acquire();
    tile_regs_wait();
}

template <bool wide = DST_ACCUM_MODE>
ALWI void release_dst() {
    tile_regs_commit();
    tile_regs_release();
}

}  // namespace ckernel
