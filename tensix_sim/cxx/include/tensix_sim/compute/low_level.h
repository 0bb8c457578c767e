// The calls under the API that kernels make themselves. Each is one thread's half of an API call.
#pragma once

#include "api/compute/bcast.h"
#include "api/compute/eltwise_binary.h"
#include "api/compute/reduce.h"
#include "api/compute/tile_move_copy.h"

enum class p_dim_stride_target { IGNORE, FACE_ROW_MAJOR };

// The unpack thread

template <
    BroadcastType dim = BroadcastType::NONE, bool accumulates = false,
    EltwiseBinaryReuseDestType reuse = EltwiseBinaryReuseDestType::NONE, bool to_dest = false>
ALWI void llk_unpack_A_init(uint32_t transpose_faces, uint32_t transpose_within_faces, uint32_t cb) {
    if (transpose_faces) {
        TT_SIM_REFUSE("llk_unpack_A_init with transposed faces");
    }
    copy_init(cb);
    tensix_sim::only_unpacker_transposes = transpose_within_faces;
}

template <BroadcastType dim = BroadcastType::NONE>
ALWI void llk_unpack_AB_init(uint32_t cb_a, uint32_t cb_b) {
    bcast_init<EltwiseBinaryType::ELWADD, dim>(cb_a, cb_b);  // the unpacker's part is the same for all three
}

template <PoolType op, ReduceDim dim>
ALWI void llk_unpack_AB_reduce_init(uint32_t cb, uint32_t cb_scaler) {
    reduce_init<op, dim>(cb, cb_scaler, cb);
}

template <bool wide = DST_ACCUM_MODE, p_dim_stride_target = p_dim_stride_target::IGNORE, typename... Buffers>
ALWI void llk_unpack_reconfig_data_format_srca(Buffers... buffers) {
    reconfig_data_format_srca(buffers...);
}

template <bool wide = DST_ACCUM_MODE, p_dim_stride_target = p_dim_stride_target::IGNORE, typename... Buffers>
ALWI void llk_unpack_reconfig_data_format(Buffers... buffers) {
    reconfig_data_format(buffers...);
}

ALWI void llk_wait_tiles(uint32_t cb, uint32_t tiles) { cb_wait_front(cb, tiles); }
ALWI void llk_pop_tiles(uint32_t cb, uint32_t tiles) { cb_pop_front(cb, tiles); }

// The math thread

template <
    DataCopyType type, bool wide, BroadcastType dim = BroadcastType::NONE, bool integers = false,
    PackMode mode = PackMode::Default>
ALWI void llk_math_eltwise_unary_datacopy_init(uint32_t cb) {
    if constexpr (type != DataCopyType::A2D || dim != BroadcastType::NONE || mode != PackMode::Default) {
        TT_SIM_REFUSE("llk_math_eltwise_unary_datacopy_init for anything but a plain copy");
    }
    copy_init(cb);
}

template <EltwiseBinaryType op, BroadcastType dim, MathFidelity fidelity>
ALWI void llk_math_eltwise_binary_init(uint32_t cb_a, uint32_t cb_b, uint32_t accumulates = 0) {
#ifdef TRISC_MATH
    if constexpr (op == EltwiseBinaryType::ELWMUL && fidelity != MATH_FIDELITY) {
        TT_SIM_REFUSE("a product at another fidelity than the kernel's");
    }
#endif
    TT_SIM_CALL(binary_init, op, dim, cb_a, cb_b, accumulates);
}

template <PoolType op, ReduceDim dim, bool wide, MathFidelity fidelity>
ALWI void llk_math_reduce_init(uint32_t cb, uint32_t cb_scaler) {
    reduce_init<op, dim>(cb, cb_scaler, cb);
}

template <bool wide = DST_ACCUM_MODE, typename... Buffers>
ALWI void llk_math_reconfig_data_format_srca(Buffers... buffers) {
    reconfig_data_format_srca(buffers...);
}

template <bool wide = DST_ACCUM_MODE, typename... Buffers>
ALWI void llk_math_reconfig_data_format(Buffers... buffers) {
    reconfig_data_format(buffers...);
}

ALWI void llk_math_wait_for_dest_available() { tile_regs_acquire(); }

ALWI uint32_t llk_math_get_compute_special_value_flags() {
    TT_SIM_REFUSE("get_compute_special_value_flags");
    return 0;
}

template <bool of_fpu>
ALWI uint32_t llk_math_extract_compute_special_value_flags(uint32_t) {
    return llk_math_get_compute_special_value_flags();
}

ALWI void llk_math_clear_compute_special_value_flags() { TT_SIM_REFUSE("clear_compute_special_value_flags"); }

// How Dst's rows lie in its banks, which no value depends on.
ALWI void llk_math_reconfig_remap(bool) {}

// The pack thread

// From here on, each pack takes `tiles` Dst slots in a row.
template <PackMode mode = PackMode::Default, bool zeros = false, bool = false, bool = false>
ALWI void llk_pack_init(uint32_t cb, uint32_t tiles = 1) {
    if constexpr (mode != PackMode::Default || zeros) {
        TT_SIM_REFUSE("llk_pack_init for anything but whole tiles");
    }
    pack_init(cb);
    tensix_sim::tiles_per_pack = tiles;
}

template <bool wide, bool out_of_order = false, PackMode mode = PackMode::Default>
ALWI void llk_pack(uint32_t dst, uint32_t cb, uint32_t page = 0) {
    if constexpr (mode != PackMode::Default) {
        TT_SIM_REFUSE("llk_pack for anything but whole tiles");
    }
    pack_tile<out_of_order>(dst, cb, page);
}

template <bool wide, bool out_of_order = false, PackMode mode = PackMode::Default>
ALWI void llk_matmul_pack(uint32_t dst, uint32_t cb, uint32_t tiles, uint32_t page = 0) {
    for (uint32_t tile = 0; tile < tiles; ++tile) {
        llk_pack<wide, out_of_order, mode>(dst + tile, cb, out_of_order ? page : 0);
    }
}

template <bool wide>
ALWI void llk_pack_reconfig_data_format(uint32_t cb) {
    pack_reconfig_data_format(cb);
}

template <ReduceDim dim, PackMode mode = PackMode::Default>
ALWI void llk_pack_reduce_mask_config(uint32_t cb) {
    reduce_init<PoolType::SUM, dim>(cb, cb, cb);
}

ALWI void llk_pack_reduce_mask_clear() { reduce_uninit(); }
ALWI void llk_pack_reconfig_l1_acc(uint32_t on) { pack_reconfig_l1_acc(on); }
ALWI void llk_pack_relu_config(const ReluConfig& relu) { pack_relu_config(relu); }
ALWI void llk_pack_relu_config(ReluType mode) { TT_SIM_CALL(pack_relu, mode, 0); }

template <bool = false, bool = false, bool = false>
ALWI void llk_wait_for_free_tiles(uint32_t cb, uint32_t tiles) {
    cb_reserve_back(cb, tiles);
}

template <bool = false, bool = false>
ALWI void llk_push_tiles(uint32_t cb, uint32_t tiles) {
    cb_push_back(cb, tiles);
}
