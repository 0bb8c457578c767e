// Swapping a tile's rows and columns, on its way to Dst or in place.
#pragma once

#include "api/compute/common.h"

namespace ckernel {

template <bool wide = DST_ACCUM_MODE>
ALWI void transpose_init(uint32_t cb, uint32_t line = 0) {
    TT_SIM_UNPACK_AND_MATH(transpose_init, cb);
}

template <bool wide = DST_ACCUM_MODE>
ALWI void transpose_tile(uint32_t cb, uint32_t index, uint32_t dst) {
    TT_SIM_UNPACK_AND_MATH(transpose_tile, cb, index, dst);
}

template <bool wide = DST_ACCUM_MODE>
ALWI void transpose_block(uint32_t cb, uint32_t index, uint32_t dst, uint32_t tiles) {
    for (uint32_t tile = 0; tile < tiles; ++tile) {
        transpose_tile(cb, index + tile, dst + tile);
    }
}

template <bool wide = false, bool swap_faces = true>
ALWI void transpose_dest_init(uint32_t cb = 0) {
    TT_SIM_UNPACK_AND_MATH(transpose_in_place_init, wide, swap_faces);
}

template <bool wide = false, bool swap_faces = true>
ALWI void transpose_dest(uint32_t dst) {
    TT_SIM_UNPACK_AND_MATH(transpose_in_place, wide, swap_faces, dst);
}

// Older spellings

ALWI void transpose_wh_init(uint32_t cb, uint32_t cb_out) { TT_SIM_CALL(transpose_wh_init, cb, cb_out); }
ALWI void transpose_wh_init_short(uint32_t cb) { transpose_init(cb); }
ALWI void transpose_wh_tile(uint32_t cb, uint32_t index, uint32_t dst) { transpose_tile(cb, index, dst); }

}  // namespace ckernel
