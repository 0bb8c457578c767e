// Attention's row maximum over a run of tiles, made here of one reduce_tile for each.
#pragma once

#include "api/compute/reduce.h"

namespace tensix_sim {

static uint32_t tiles_per_row_maximum = 1;

}  // namespace tensix_sim

namespace ckernel {

// With `triggered`, the unpacker waits for the packer's word that the tiles are there: for all of them, or
// with `overlapped` for each half.

ALWI void reduce_block_max_row_init_runtime(
    uint32_t cb_out, uint32_t tiles, uint32_t cb, uint32_t cb_scaler, bool triggered = false,
    uint32_t faces = 4) {
    tensix_sim::tiles_per_row_maximum = tiles;
    reduce_init<PoolType::MAX, ReduceDim::REDUCE_ROW>(cb, cb_scaler, cb_out);
}

ALWI void reduce_block_max_row_runtime(
    uint32_t cb, uint32_t cb_scaler, uint32_t index, uint32_t dst, bool triggered = false,
    bool overlapped = false, uint32_t faces = 4) {
    const uint32_t tiles = tensix_sim::tiles_per_row_maximum;
    tensix_sim::faces_are_transposed = false;
    for (uint32_t tile = 0; tile < tiles; ++tile) {
        if (triggered && (tile == 0 || tile == tiles / 2)) {
            const bool early = overlapped && tile < tiles / 2;
            UNPACK(
                t6_semaphore_wait_on_zero<p_stall::STALL_UNPACK>(
                    early ? semaphore::UNPACK_MATH_DONE : semaphore::FPU_SFPU));
        }
        reduce_tile<PoolType::MAX, ReduceDim::REDUCE_ROW>(cb, cb_scaler, index + tile, 0, dst);
    }
}

ALWI void reduce_block_max_row_uninit_runtime(uint32_t cb, bool triggered = false, bool overlapped = false) {
    reduce_uninit();
    if (triggered) {
        UNPACK(t6_semaphore_get(semaphore::FPU_SFPU));
    }
    if (triggered && overlapped) {
        UNPACK(t6_semaphore_get(semaphore::UNPACK_MATH_DONE));
    }
}

template <uint32_t tiles, bool triggered = false, uint32_t faces = 4>
ALWI void reduce_block_max_row_init(uint32_t cb_out) {
    reduce_block_max_row_init_runtime(cb_out, tiles, cb_out, cb_out);
}

template <uint32_t tiles, bool triggered = false, uint32_t faces = 4>
ALWI void reduce_block_max_row(uint32_t cb, uint32_t cb_scaler, uint32_t index, uint32_t dst) {
    tensix_sim::tiles_per_row_maximum = tiles;
    reduce_block_max_row_runtime(cb, cb_scaler, index, dst, triggered);
}

template <bool triggered = false>
ALWI void reduce_block_max_row_uninit(uint32_t cb) {
    reduce_block_max_row_uninit_runtime(cb, triggered);
}

}  // namespace ckernel
