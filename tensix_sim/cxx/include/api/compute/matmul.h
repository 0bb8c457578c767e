// Products of tiles, added to what Dst holds. The left operand goes to SrcB, and the right one to SrcA.
#pragma once

#include "api/compute/common.h"

namespace ckernel {

ALWI void matmul_init(uint32_t cb_left, uint32_t cb_right, uint32_t transpose = 0, uint32_t line = 0) {
    TT_SIM_UNPACK_AND_MATH(matmul_init, cb_left, cb_right, transpose);
}

ALWI void matmul_tiles(uint32_t cb_left, uint32_t cb_right, uint32_t left, uint32_t right, uint32_t dst) {
    TT_SIM_UNPACK_AND_MATH(matmul_tiles, cb_left, cb_right, left, right, dst);
}

ALWI void matmul_block_init(
    uint32_t cb_left, uint32_t cb_right, uint32_t transpose = 0, uint32_t ct = 1, uint32_t rt = 1,
    uint32_t kt = 1, uint32_t line = 0) {
    TT_SIM_UNPACK_AND_MATH(matmul_block_init, cb_left, cb_right, transpose, ct, rt, kt);
}

// One step of K for `rt` x `ct` Dst slots: `rt` left tiles, `kt` apart, and `ct` adjacent right tiles.
ALWI void matmul_block(
    uint32_t cb_left, uint32_t cb_right, uint32_t left, uint32_t right, uint32_t dst, uint32_t transpose,
    uint32_t ct, uint32_t rt, uint32_t kt, uint32_t line = 0) {
    TT_SIM_UNPACK_AND_MATH(matmul_block, cb_left, cb_right, left, right, dst, transpose, ct, rt, kt);
}

// These chips have nothing to undo.
ALWI void mm_uninit(uint32_t, uint32_t) {}

// The same products, issued without the macro-op expander.
ALWI void mm_no_mop_init_short(auto... arguments) { matmul_block_init(arguments...); }
ALWI void mm_no_mop_reinit_short(auto... arguments) { matmul_block_init(arguments...); }
ALWI void matmul_block_no_mop(auto... arguments) { matmul_block(arguments...); }

#define TT_SIM_AT_FIDELITY(call)                                             \
    template <MathFidelity fidelity>                                         \
    ALWI void call##_fidelity(auto... arguments) {                           \
        MATH(if (fidelity != MATH_FIDELITY) {                                \
            TT_SIM_REFUSE("a matmul at another fidelity than the kernel's"); \
        })                                                                   \
        call(arguments...);                                                  \
    }
TT_SIM_AT_FIDELITY(mm_no_mop_init_short)
TT_SIM_AT_FIDELITY(mm_no_mop_reinit_short)
TT_SIM_AT_FIDELITY(matmul_block_no_mop)

ALWI void matmul_set_in1_column_stride(uint32_t cb_right, uint32_t tiles) {
    if (tiles != 1) {
        TT_SIM_REFUSE("a matmul whose right tiles are not adjacent");
    }
}

// Older spellings. The first two are start-ups too.

ALWI void mm_init(uint32_t cb_left, uint32_t cb_right, uint32_t cb_out, uint32_t transpose = 0) {
    TT_SIM_CALL(mm_init, cb_left, cb_right, cb_out, transpose);
}

ALWI void mm_block_init(
    uint32_t cb_left, uint32_t cb_right, uint32_t cb_out, uint32_t transpose = 0, uint32_t ct = 1,
    uint32_t rt = 1, uint32_t kt = 1) {
    TT_SIM_CALL(mm_block_init, cb_left, cb_right, cb_out, transpose, ct, rt, kt);
}

ALWI void mm_init_short(auto... arguments) { matmul_init(arguments...); }
ALWI void mm_block_init_short(auto... arguments) { matmul_block_init(arguments...); }

}  // namespace ckernel
