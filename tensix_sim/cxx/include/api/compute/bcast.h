// Operations that spread a tile's first row, first column or first element over the whole tile.
#pragma once

#include "api/compute/common.h"

namespace ckernel {

template <EltwiseBinaryType op, BroadcastType dim>
ALWI void bcast_init(uint32_t cb_a, uint32_t cb_b, uint32_t line = 0) {
    TT_SIM_UNPACK_AND_MATH(binary_init, op, dim, cb_a, cb_b, false);
}

// The second operand is the one that is spread.
template <EltwiseBinaryType op, BroadcastType dim, bool wide = DST_ACCUM_MODE>
ALWI void any_tiles_bcast(
    uint32_t cb_a, uint32_t cb_b, uint32_t a, uint32_t b, uint32_t dst, uint32_t row = 0) {
    TT_SIM_UNPACK_AND_MATH(binary_tiles, op, dim, cb_a, cb_b, a, b, dst, row);
}

// add_bcast_rows_init, add_tiles_bcast_rows and the older add_bcast_rows_init_short.
#define TT_SIM_BROADCAST_CALLS(name, part, op, dim)                                             \
    ALWI void name##_bcast_##part##_init(uint32_t cb_a, uint32_t cb_b, uint32_t line = 0) {     \
        bcast_init<op, dim>(cb_a, cb_b);                                                        \
    }                                                                                           \
    ALWI void name##_bcast_##part##_init_short(uint32_t cb_a, uint32_t cb_b) {                  \
        bcast_init<op, dim>(cb_a, cb_b);                                                        \
    }                                                                                           \
    template <bool wide = DST_ACCUM_MODE>                                                       \
    ALWI void name##_tiles_bcast_##part(                                                        \
        uint32_t cb_a, uint32_t cb_b, uint32_t a, uint32_t b, uint32_t dst, uint32_t row = 0) { \
        any_tiles_bcast<op, dim>(cb_a, cb_b, a, b, dst, row);                                   \
    }

// Those for rows, cols and scalar, and add_tiles_bcast<dim>.
#define TT_SIM_ALL_BROADCAST_CALLS(name, op)                                                    \
    TT_SIM_BROADCAST_CALLS(name, rows, op, BroadcastType::ROW)                                  \
    TT_SIM_BROADCAST_CALLS(name, cols, op, BroadcastType::COL)                                  \
    TT_SIM_BROADCAST_CALLS(name, scalar, op, BroadcastType::SCALAR)                             \
    ALWI void name##_tiles_bcast_scalar_init_short(uint32_t cb_a, uint32_t cb_b) {              \
        name##_bcast_scalar_init(cb_a, cb_b);                                                   \
    }                                                                                           \
    template <BroadcastType dim, bool wide = DST_ACCUM_MODE>                                    \
    ALWI void name##_tiles_bcast(                                                               \
        uint32_t cb_a, uint32_t cb_b, uint32_t a, uint32_t b, uint32_t dst, uint32_t row = 0) { \
        any_tiles_bcast<op, dim>(cb_a, cb_b, a, b, dst, row);                                   \
    }

TT_SIM_ALL_BROADCAST_CALLS(add, EltwiseBinaryType::ELWADD)
TT_SIM_ALL_BROADCAST_CALLS(sub, EltwiseBinaryType::ELWSUB)
TT_SIM_ALL_BROADCAST_CALLS(mul, EltwiseBinaryType::ELWMUL)

// Attention's form: `tiles` tiles in a row, each less the same column.
ALWI void sub_bcast_cols_init_short_custom(uint32_t cb_a, uint32_t cb_b, uint32_t tiles) {
    sub_bcast_cols_init(cb_a, cb_b);
}

ALWI void sub_tiles_bcast_cols_custom(
    uint32_t cb_a, uint32_t cb_b, uint32_t a, uint32_t b, uint32_t dst, uint32_t tiles) {
    for (uint32_t tile = 0; tile < tiles; ++tile) {
        sub_tiles_bcast_cols(cb_a, cb_b, a + tile, b, dst + tile);
    }
}

// A copy that spreads.

template <BroadcastType dim, bool wide = DST_ACCUM_MODE>
ALWI void unary_bcast_init(uint32_t cb) {
    TT_SIM_UNPACK_AND_MATH(spread_init, dim, cb);
}

template <BroadcastType dim, bool wide = DST_ACCUM_MODE>
ALWI void unary_bcast(uint32_t cb, uint32_t index, uint32_t dst) {
    TT_SIM_UNPACK_AND_MATH(spread_tile, dim, cb, index, dst);
}

// It restores what the next init sets anyway.
template <BroadcastType dim>
ALWI void unary_bcast_uninit(uint32_t) {}

}  // namespace ckernel
