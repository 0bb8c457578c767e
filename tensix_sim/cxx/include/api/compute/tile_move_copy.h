// From a circular buffer to Dst.
#pragma once

#include "api/compute/common.h"

namespace tensix_sim {

static bool only_unpacker_transposes = false;  // after llk_unpack_A_init, of which math knows nothing

}  // namespace tensix_sim

namespace ckernel {

// A whole transpose takes both switches.
template <bool wide = DST_ACCUM_MODE>
ALWI void copy_init(
    uint32_t cb, uint32_t swap_faces = 0, uint32_t transpose_each_face = 0, uint32_t line = 0) {
    tensix_sim::only_unpacker_transposes = false;
    TT_SIM_UNPACK_AND_MATH(copy_init, cb, swap_faces, transpose_each_face);
}

template <bool wide = DST_ACCUM_MODE>
ALWI void copy_tile(uint32_t cb, uint32_t index, uint32_t dst) {
    tensix_sim::faces_are_transposed = tensix_sim::only_unpacker_transposes;
    TT_SIM_UNPACK_AND_MATH(copy_tile, cb, index, dst);
}

template <bool wide = DST_ACCUM_MODE>
ALWI void copy_block(uint32_t cb, uint32_t index, uint32_t dst, uint32_t tiles) {
    for (uint32_t tile = 0; tile < tiles; ++tile) {
        copy_tile(cb, index + tile, dst + tile);
    }
}

// Only a later chip needs an unpack between a wait and a pop.
ALWI void dummy_unpack(uint32_t) {}

// Older spellings

template <bool wide = DST_ACCUM_MODE>
ALWI void copy_tile_init(uint32_t cb) {
    copy_init(cb);
}

template <bool wide = DST_ACCUM_MODE>
ALWI void copy_tile_to_dst_init_short(
    uint32_t cb, uint32_t swap_faces = 0, uint32_t transpose_each_face = 0) {
    copy_init(cb, swap_faces, transpose_each_face);
}

template <bool wide = DST_ACCUM_MODE>
ALWI void copy_tile_to_dst_init_short_with_dt(uint32_t cb_old, uint32_t cb_new, uint32_t swap_faces = 0) {
    reconfig_data_format_srca(cb_old, cb_new);
    copy_init(cb_new, swap_faces);
}

template <bool wide = DST_ACCUM_MODE>
ALWI void init_sfpu(uint32_t cb_in, uint32_t cb_out) {
    tensix_sim::only_unpacker_transposes = false;
    TT_SIM_CALL(init_sfpu, cb_in, cb_out);
}

template <bool wide = DST_ACCUM_MODE>
ALWI void unary_op_init_common(uint32_t cb_in, uint32_t cb_out) {
    init_sfpu(cb_in, cb_out);
}

}  // namespace ckernel
