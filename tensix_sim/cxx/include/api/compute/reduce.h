// Sums and maxima along a tile's rows or columns, or of all of it, folded into a Dst slot.
#pragma once

#include "api/compute/common.h"

namespace ckernel {

// Until reduce_uninit, the packer zeroes all but the reduced row or column.
template <PoolType op, ReduceDim dim, bool wide = DST_ACCUM_MODE>
ALWI void reduce_init(uint32_t cb, uint32_t cb_scaler, uint32_t cb_out, uint32_t line = 0) {
    TT_SIM_CALL(reduction_init, op, dim, cb, cb_scaler, cb_out);
}

ALWI void reduce_uninit(uint32_t cb = 0) { TT_SIM_CALL(reduce_uninit); }

template <PoolType op, ReduceDim dim, bool wide = DST_ACCUM_MODE>
ALWI void reduce_tile(uint32_t cb, uint32_t cb_scaler, uint32_t index, uint32_t scaler, uint32_t dst) {
    TT_SIM_UNPACK_AND_MATH(reduction_tile, op, dim, cb, cb_scaler, index, scaler, dst);
}

// Each tile to a slot of its own.
template <PoolType op, ReduceDim dim, bool wide = DST_ACCUM_MODE>
ALWI void reduce_block(
    uint32_t cb, uint32_t cb_scaler, uint32_t index, uint32_t scaler, uint32_t dst, uint32_t tiles) {
    for (uint32_t tile = 0; tile < tiles; ++tile) {
        reduce_tile<op, dim>(cb, cb_scaler, index + tile, scaler, dst + tile);
    }
}

}  // namespace ckernel
