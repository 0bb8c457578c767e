// From tiles to 32 rows of row-major data, each `full` tiles wide, `block` tiles at a time.
#pragma once

#include "api/compute/common.h"

namespace ckernel {

template <uint32_t block = 8, uint32_t full = block, bool wide = DST_ACCUM_MODE>
ALWI void pack_untilize_init(uint32_t cb, uint32_t cb_out, uint32_t line = 0) {
    TT_SIM_CALL(rows_init, block, full, cb, cb_out);
}

template <uint32_t block = 8, uint32_t full = block, bool wide = DST_ACCUM_MODE>
ALWI void pack_untilize_init_skip_remap(uint32_t cb, uint32_t cb_out) {
    pack_untilize_init<block, full>(cb, cb_out);
}

// It does its own handshake on Dst.
template <uint32_t block = 8, uint32_t full = block, bool wide = DST_ACCUM_MODE>
ALWI void pack_untilize_block(uint32_t cb, uint32_t tile_rows, uint32_t cb_out, uint32_t block_index = 0) {
    TT_SIM_CALL(rows_from_buffer, block, full, cb, tile_rows, cb_out, block_index);
}

// For tiles that are in Dst already.

template <
    uint32_t block = 8, uint32_t full = block, bool narrow = false, uint32_t row_length = TILE_C_DIM,
    bool dense = false, bool remap = true, bool wide = DST_ACCUM_MODE>
ALWI void pack_untilize_dest_init(uint32_t cb_out, uint32_t line = 0) {
    PACK(TT_SIM_CALL(rows_from_dst_init, block, full, narrow ? row_length : TILE_C_DIM, cb_out));
}

template <
    uint32_t block = 8, uint32_t full = block, bool diagonal = false, bool narrow = false,
    uint32_t row_length = TILE_C_DIM, uint32_t dst_column = 0, bool dense = false>
ALWI void pack_untilize_dest(
    uint32_t cb_out, uint32_t tile_rows = 1, uint32_t block_index = 0, uint32_t dst_row = 0) {
    if constexpr (diagonal || dense) {
        TT_SIM_REFUSE("pack_untilize_dest of diagonals or of dense rows");
    }
    PACK(TT_SIM_CALL(
        rows_from_dst, block, full, narrow ? row_length : TILE_C_DIM, cb_out, tile_rows, block_index,
        dst_row + dst_column));
}

template <bool wide = DST_ACCUM_MODE>
ALWI void pack_untilize_uninit(uint32_t cb_out) {
    PACK(TT_SIM_CALL(pack_untilize_uninit, cb_out));
}

// The older way, in which the unpacker rearranges.

template <bool wide = DST_ACCUM_MODE>
ALWI void untilize_init(uint32_t cb, uint32_t line = 0) {
    TT_SIM_CALL(untilize_init, cb);
}

template <uint32_t block = 1, bool wide = DST_ACCUM_MODE>
ALWI void untilize_block(uint32_t cb, uint32_t tiles, uint32_t cb_out) {
    TT_SIM_CALL(rows_through_src, block, cb, tiles, cb_out);
}

ALWI void untilize_uninit(uint32_t cb) { TT_SIM_CALL(untilize_uninit, cb); }

}  // namespace ckernel
