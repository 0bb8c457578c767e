// Softmax along each row of tiles, with the maximum subtracted and the padding masked.
#include "api/compute/bcast.h"
#include "api/compute/eltwise_binary.h"
#include "api/compute/eltwise_unary/exp.h"
#include "api/compute/eltwise_unary/recip.h"
#include "api/compute/reduce.h"

constexpr uint32_t cb_in = get_named_compile_time_arg_val("in");
constexpr uint32_t cb_exp = get_named_compile_time_arg_val("exp");
constexpr uint32_t cb_scaler = get_named_compile_time_arg_val("scaler");
constexpr uint32_t cb_mask = get_named_compile_time_arg_val("mask");
constexpr uint32_t cb_edge = get_named_compile_time_arg_val("edge");
constexpr uint32_t cb_max = get_named_compile_time_arg_val("max");
constexpr uint32_t cb_recip = get_named_compile_time_arg_val("recip");
constexpr uint32_t cb_out = get_named_compile_time_arg_val("out");
constexpr uint32_t width = get_named_compile_time_arg_val("width"), last = width - 1;

// Pushes to `cb` what `work` leaves in Dst slot 0.
template <typename Work>
void tile_into(uint32_t cb, Work work) {
    tile_regs_acquire();
    work();
    tile_regs_commit();
    cb_reserve_back(cb, 1);
    tile_regs_wait();
    pack_tile(0, cb);
    tile_regs_release();
    cb_push_back(cb, 1);
}

// A row's last tile is taken from `edge`, where its padding is minus infinity.
template <typename Visit>
void masked_row(Visit visit) {
    for (uint32_t i = 0; i < last; ++i) {
        visit(cb_in, i);
    }
    visit(cb_edge, 0);
}

void row_maximum() {
    DeviceZoneScopedN("row_maximum");
    cb_wait_front(cb_in, width);
    add_tiles_init(cb_in, cb_mask);
    tile_into(cb_edge, [] { add_tiles(cb_in, cb_mask, last, 0, 0); });
    cb_wait_front(cb_edge, 1);  // unpack is another thread than pack, so compute waits for itself
    reduce_init<PoolType::MAX, ReduceDim::REDUCE_ROW>(cb_in, cb_scaler, cb_max);
    tile_into(cb_max, [] {
        masked_row([](uint32_t cb, uint32_t i) {
            reduce_tile<PoolType::MAX, ReduceDim::REDUCE_ROW>(cb, cb_scaler, i, 0, 0);
        });
    });
    reduce_uninit();
}

void exponentials() {
    DeviceZoneScopedN("exponentials");
    cb_wait_front(cb_max, 1);
    sub_bcast_cols_init_short(cb_in, cb_max);
    exp_tile_init();
    masked_row([](uint32_t cb, uint32_t i) {
        tile_into(cb_exp, [=] {
            sub_tiles_bcast_cols(cb, cb_max, i, 0, 0);
            exp_tile(0);
        });
    });
    cb_pop_front(cb_in, width);
    cb_pop_front(cb_edge, 1);
    cb_pop_front(cb_max, 1);
}

void normalise() {
    DeviceZoneScopedN("normalise");
    cb_wait_front(cb_exp, width);
    reduce_init<PoolType::SUM, ReduceDim::REDUCE_ROW>(cb_exp, cb_scaler, cb_recip);
    recip_tile_init();
    tile_into(cb_recip, [] {
        for (uint32_t i = 0; i < width; ++i) {
            reduce_tile<PoolType::SUM, ReduceDim::REDUCE_ROW>(cb_exp, cb_scaler, i, 0, 0);
        }
        recip_tile(0);
    });
    reduce_uninit();
    cb_wait_front(cb_recip, 1);
    mul_bcast_cols_init_short(cb_exp, cb_recip);
    for (uint32_t i = 0; i < width; ++i) {
        tile_into(cb_out, [=] { mul_tiles_bcast_cols(cb_exp, cb_recip, i, 0, 0); });
    }
    cb_pop_front(cb_exp, width);
    cb_pop_front(cb_recip, 1);
}

void kernel_main() {
    const uint32_t rows = get_arg_val<uint32_t>(0);
    compute_kernel_hw_startup(cb_in, cb_mask, cb_out);
    cb_wait_front(cb_scaler, 1);  // constant tiles are never popped
    cb_wait_front(cb_mask, 1);
    for (uint32_t row = 0; row < rows; ++row) {
        row_maximum();
        exponentials();
        normalise();
    }
}
