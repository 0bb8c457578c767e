// From Dst to a circular buffer.
#pragma once

namespace tensix_sim {

static uint32_t tiles_per_pack = 1;  // only llk_pack_init makes it more

}  // namespace tensix_sim

namespace ckernel {

ALWI void pack_init(uint32_t cb) {
    PACK(TT_SIM_CALL(pack_init, cb));
    tensix_sim::tiles_per_pack = 1;
}

// To the next reserved page, or if `out_of_order` to reserved page `page`.
template <bool out_of_order = false, bool wide = DST_ACCUM_MODE>
ALWI void pack_tile(uint32_t dst, uint32_t cb, uint32_t page = 0) {
#ifdef TRISC_PACK
    for (uint32_t tile = 0; tile < tensix_sim::tiles_per_pack; ++tile) {
        if constexpr (out_of_order) {
            TT_SIM_CALL(pack_tile_to, dst + tile, cb, page + tile);
        } else if (page == 0) {
            TT_SIM_CALL(pack_next_tile, dst + tile, cb);
        } else {
            TT_SIM_CALL(pack_next_tile, dst + tile, cb, page + tile);
        }
    }
#endif
}

template <bool wide = DST_ACCUM_MODE>
ALWI void pack_block(uint32_t dst, uint32_t cb, uint32_t tiles) {
    PACK(TT_SIM_CALL(pack_block, dst, cb, tiles));
}

ALWI void pack_reconfig_l1_acc(uint32_t on) { PACK(TT_SIM_CALL(pack_reconfig_l1_acc, on)); }

ALWI void pack_relu_config(const ReluConfig& relu) {
    PACK(TT_SIM_CALL(pack_relu, relu.get_mode(), relu.get_threshold() << 16));
}

// Only a later chip needs a pack between a reserve and a push.
ALWI void dummy_pack(uint32_t) {}

// Older spelling
ALWI void pack_tile_block(uint32_t dst, uint32_t cb, uint32_t tiles) { pack_block(dst, cb, tiles); }

}  // namespace ckernel
