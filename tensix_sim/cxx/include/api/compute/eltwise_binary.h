// Sums, differences and products of two tiles on the FPU. A product is added to what Dst holds.
#pragma once

#include "api/compute/common.h"

namespace ckernel {

// Unless it is `full`, the unpacker keeps its set-up.
template <bool full, EltwiseBinaryType op>
ALWI void binary_tiles_init(uint32_t cb_a, uint32_t cb_b, bool accumulates = false, uint32_t line = 0) {
    if constexpr (full) {
        TT_SIM_UNPACK_AND_MATH(binary_init, op, BroadcastType::NONE, cb_a, cb_b, accumulates);
    } else {
        MATH(TT_SIM_CALL(binary_init, op, BroadcastType::NONE, cb_a, cb_b, accumulates));
    }
}

// One operand is Dst slot `dst` itself: the left one with DEST_TO_SRCA.
template <EltwiseBinaryType op, EltwiseBinaryReuseDestType side>
ALWI void binary_dest_reuse_tiles_init(uint32_t cb) {
    TT_SIM_UNPACK_AND_MATH(reuse_init, op, side, cb);
}

template <EltwiseBinaryType op, EltwiseBinaryReuseDestType side>
ALWI void binary_dest_reuse_tiles(uint32_t cb, uint32_t index, uint32_t dst) {
    TT_SIM_UNPACK_AND_MATH(reuse_tiles, op, side, cb, index, dst);
}

// add_init, add_tiles, add_block, add_reuse_dest_init, add_reuse_dest_tiles and the older add_tiles_init.
#define TT_SIM_BINARY_CALLS(name, op)                                                                  \
    ALWI void name##_init(uint32_t cb_a, uint32_t cb_b, bool accumulates = false, uint32_t line = 0) { \
        binary_tiles_init<true, op>(cb_a, cb_b, accumulates);                                          \
    }                                                                                                  \
    ALWI void name##_tiles_init(auto... arguments) { name##_init(arguments...); }                      \
    template <bool wide = DST_ACCUM_MODE>                                                              \
    ALWI void name##_tiles(uint32_t cb_a, uint32_t cb_b, uint32_t a, uint32_t b, uint32_t dst) {       \
        TT_SIM_UNPACK_AND_MATH(name##_tiles, cb_a, cb_b, a, b, dst);                                   \
    }                                                                                                  \
    template <bool wide = DST_ACCUM_MODE>                                                              \
    ALWI void name##_block(                                                                            \
        uint32_t cb_a, uint32_t cb_b, uint32_t a, uint32_t b, uint32_t dst, uint32_t tiles) {          \
        for (uint32_t tile = 0; tile < tiles; ++tile) {                                                \
            name##_tiles(cb_a, cb_b, a + tile, b + tile, dst + tile);                                  \
        }                                                                                              \
    }                                                                                                  \
    template <EltwiseBinaryReuseDestType side>                                                         \
    ALWI void name##_reuse_dest_init(uint32_t cb, uint32_t line = 0) {                                 \
        binary_dest_reuse_tiles_init<op, side>(cb);                                                    \
    }                                                                                                  \
    template <EltwiseBinaryReuseDestType side, bool wide = DST_ACCUM_MODE>                             \
    ALWI void name##_reuse_dest_tiles(uint32_t cb, uint32_t index, uint32_t dst) {                     \
        binary_dest_reuse_tiles<op, side>(cb, index, dst);                                             \
    }

TT_SIM_BINARY_CALLS(add, EltwiseBinaryType::ELWADD)
TT_SIM_BINARY_CALLS(sub, EltwiseBinaryType::ELWSUB)
TT_SIM_BINARY_CALLS(mul, EltwiseBinaryType::ELWMUL)

// ttnn's helpers reach for these.
namespace detail {

template <EltwiseBinaryType op, EltwiseBinaryReuseDestType side>
ALWI void binary_reuse_dest_init(uint32_t cb, uint32_t line) {
    binary_dest_reuse_tiles_init<op, side>(cb);
}

template <EltwiseBinaryType op, EltwiseBinaryReuseDestType side, bool wide = DST_ACCUM_MODE>
ALWI void binary_reuse_dest_tiles(uint32_t cb, uint32_t index, uint32_t dst) {
    binary_dest_reuse_tiles<op, side>(cb, index, dst);
}

}  // namespace detail

// The older start-up, after which each operation still needs its own init.
ALWI void binary_op_init_common(uint32_t cb_a, uint32_t cb_b, uint32_t cb_out) {
    TT_SIM_CALL(binary_op_init_common, cb_a, cb_b, cb_out);
}

}  // namespace ckernel
