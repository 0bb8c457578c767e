// From 32 rows of row-major data to tiles. A block call does its own handshake on Dst.
#pragma once

#include "api/compute/common.h"

namespace ckernel {

template <bool wide = DST_ACCUM_MODE>
ALWI void tilize_init(uint32_t cb, uint32_t tiles, uint32_t cb_out, uint32_t line = 0) {
    TT_SIM_CALL(tilize_init, cb, tiles, cb_out);
}

template <bool wide = DST_ACCUM_MODE>
ALWI void tilize_init_short_with_dt(uint32_t cb_old, uint32_t cb, uint32_t tiles, uint32_t cb_out) {
    reconfig_data_format_srca(cb_old, cb);
    tilize_init(cb, tiles, cb_out);
}

template <bool wide = DST_ACCUM_MODE>
ALWI void tilize_block(uint32_t cb, uint32_t tiles, uint32_t cb_out, uint32_t index = 0, uint32_t page = 0) {
    TT_SIM_CALL(tilize_block, cb, tiles, cb_out, index, page);
}

ALWI void tilize_uninit(uint32_t cb, uint32_t cb_out) { TT_SIM_CALL(tilize_uninit, cb, cb_out); }

// The faster form, which fills a Dst section at a time.

template <bool wide = DST_ACCUM_MODE>
ALWI void fast_tilize_init(uint32_t cb, uint32_t tiles, uint32_t cb_out, uint32_t line = 0) {
    TT_SIM_CALL(fast_tilize_init, cb, tiles, cb_out);
}

template <bool wide = DST_ACCUM_MODE>
ALWI void fast_tilize_init_with_dt(uint32_t cb, uint32_t tiles, uint32_t cb_out) {
    reconfig_data_format(cb, cb);
    fast_tilize_init(cb, tiles, cb_out);
}

template <bool wide = DST_ACCUM_MODE>
ALWI void fast_tilize_block(
    uint32_t cb, uint32_t tiles, uint32_t cb_out, uint32_t index = 0, uint32_t page = 0) {
    TT_SIM_CALL(fast_tilize_block, cb, tiles, cb_out, index, page);
}

template <bool wide = DST_ACCUM_MODE>
ALWI void fast_tilize_uninit(uint32_t cb, uint32_t cb_out, uint32_t tiles) {
    TT_SIM_CALL(fast_tilize_uninit, cb, cb_out, tiles);
}

// No value depends on how Dst's rows lie in its banks.
ALWI void fast_tilize_init_skip_remap(auto... arguments) { fast_tilize_init(arguments...); }
ALWI void fast_tilize_init_with_dt_skip_remap(auto... arguments) { fast_tilize_init_with_dt(arguments...); }

}  // namespace ckernel
