// Latching new formats. Given an old and a new buffer, a call does nothing if their formats are the same.
#pragma once

#include "api/compute/compute_kernel_hw_startup.h"

namespace ckernel {

template <SrcOrder order = SrcOrder::Regular>
ALWI void reconfig_data_format(uint32_t cb_a, uint32_t cb_b) {
    if constexpr (order == SrcOrder::Reverse) {
        std::swap(cb_a, cb_b);
    }
    TT_SIM_UNPACK_AND_MATH(reconfig_data_format, cb_a, cb_b);
}

template <SrcOrder order = SrcOrder::Regular>
ALWI void reconfig_data_format(uint32_t old_a, uint32_t new_a, uint32_t old_b, uint32_t new_b) {
    if constexpr (order == SrcOrder::Reverse) {
        std::swap(old_a, old_b);
        std::swap(new_a, new_b);
    }
    TT_SIM_UNPACK_AND_MATH(reconfig_pairs, old_a, new_a, old_b, new_b);
}

ALWI void reconfig_data_format_srca(uint32_t cb) { TT_SIM_UNPACK_AND_MATH(reconfig_data_format_srca, cb); }
ALWI void reconfig_data_format_srcb(uint32_t cb) { TT_SIM_UNPACK_AND_MATH(reconfig_data_format_srcb, cb); }

ALWI void reconfig_data_format_srca(uint32_t cb_old, uint32_t cb_new) {
    TT_SIM_UNPACK_AND_MATH(reconfig_pairs, cb_old, cb_new, cb_new, cb_new);
}

ALWI void reconfig_data_format_srcb(uint32_t cb_old, uint32_t cb_new) {
    TT_SIM_UNPACK_AND_MATH(reconfig_pairs, cb_new, cb_new, cb_old, cb_new);
}

template <bool also_shape = false>
ALWI void pack_reconfig_data_format(uint32_t cb) {
    PACK(TT_SIM_CALL(pack_reconfig_data_format, cb));
}

template <bool also_shape = false>
ALWI void pack_reconfig_data_format(uint32_t cb_old, uint32_t cb_new) {
    PACK(TT_SIM_CALL(pack_reconfig_pair, cb_old, cb_new));
}

// Metalium's variants also latch the tile's shape, or leave the integer mode alone. Neither is latched here.
#define TT_SIM_SAME_RECONFIGURATION(both, src_a, src_b)                         \
    template <SrcOrder order = SrcOrder::Regular, typename... Buffers>          \
    ALWI void both(Buffers... buffers) {                                        \
        reconfig_data_format<order>(buffers...);                                \
    }                                                                           \
    ALWI void src_a(auto... buffers) { reconfig_data_format_srca(buffers...); } \
    ALWI void src_b(auto... buffers) { reconfig_data_format_srcb(buffers...); }

TT_SIM_SAME_RECONFIGURATION(reconfig_full_operand, reconfig_full_operand_srca, reconfig_full_operand_srcb)
TT_SIM_SAME_RECONFIGURATION(
    reconfig_data_format_skip_int8, reconfig_data_format_srca_skip_int8, reconfig_data_format_srcb_skip_int8)

template <SrcOrder order = SrcOrder::Regular>
ALWI void reconfig_tile_shape(auto...) {}
ALWI void reconfig_tile_shape_srca(auto...) {}
ALWI void reconfig_tile_shape_srcb(auto...) {}

}  // namespace ckernel
