// The SFPU's calls where nothing of the vendor's is installed: they are those of Python kernels.
#pragma once

namespace ckernel {

#include "tensix_sim_routines.h"  // written by headers.py, from the table of routines

template <uint32_t from_format, uint32_t to_format>
ALWI void typecast_tile(uint32_t dst) {
    MATH(TT_SIM_CALL(own_typecast, from_format, to_format, dst));
}

ALWI void mask_tile(uint32_t dst, uint32_t dst_mask, DataFormat format = DataFormat::Float16_b) {
    MATH(TT_SIM_CALL(own_mask, format, dst, dst_mask));
}

ALWI void mask_posinf_tile(uint32_t dst, uint32_t dst_mask) {
    MATH(TT_SIM_CALL(own_mask_posinf, dst, dst_mask));
}

// As on the chip, it multiplies by the float with these bits.
ALWI void div_unary_tile(uint32_t dst, uint32_t reciprocal) {
    MATH(TT_SIM_CALL(own_division, dst, reciprocal));
}

template <DataFormat format = DataFormat::Float16_b>
ALWI void copy_dest_values(uint32_t dst_in, uint32_t dst_out) {
    MATH(TT_SIM_CALL(own_copy, dst_in, dst_out));
}

}  // namespace ckernel
