// The first call of a compute kernel, which latches the formats of SrcA, SrcB and the packer.
#pragma once

namespace ckernel {

// Reverse puts the first buffer in SrcB, as a matmul takes it.
enum class SrcOrder : uint8_t { Regular, Reverse };

template <SrcOrder order = SrcOrder::Regular>
ALWI void compute_kernel_hw_startup(uint32_t cb_a, uint32_t cb_b, uint32_t cb_out) {
    if constexpr (order == SrcOrder::Reverse) {
        TT_SIM_CALL(compute_kernel_hw_startup, cb_b, cb_a, cb_out);
    } else {
        TT_SIM_CALL(compute_kernel_hw_startup, cb_a, cb_b, cb_out);
    }
}

ALWI void compute_kernel_hw_startup(uint32_t cb_in, uint32_t cb_out) {
    compute_kernel_hw_startup(cb_in, cb_in, cb_out);
}

// Dst keeps the width that the host gave it.
template <bool wide>
ALWI void set_fp32_dest_acc() {
    if constexpr (wide != DST_ACCUM_MODE) {
        TT_SIM_REFUSE("changing Dst's width while a kernel runs");
    }
}

template <bool wide>
ALWI void restore_fp32_dest_acc() {}

ALWI void enable_fp32_dest_acc() { set_fp32_dest_acc<true>(); }
ALWI void disable_fp32_dest_acc() { set_fp32_dest_acc<false>(); }

}  // namespace ckernel
