// NoC addresses. Above 36 bits of address lie x and y in 6 bits each, then a multicast's first corner.
#pragma once

#include <cstdint>

#include "tensix_sim/call.h"
#include "tensix_sim/core.h"

inline constexpr uint8_t DM_DEDICATED_NOC = 0, DM_DYNAMIC_NOC = 1;
inline constexpr uint8_t noc_index = NOC_INDEX, noc_mode = NOC_MODE;

// The simulator fills these before the kernel starts, as the firmware does.
inline uint16_t dram_bank_to_noc_xy[NUM_NOCS][NUM_DRAM_BANKS], l1_bank_to_noc_xy[NUM_NOCS][NUM_L1_BANKS];
inline int32_t bank_to_dram_offset[NUM_DRAM_BANKS], bank_to_l1_offset[NUM_L1_BANKS];

#ifdef ARCH_BLACKHOLE
#define NOC_ADDR_COORD_SHIFT 36
#else
#define NOC_ADDR_COORD_SHIFT 32
#endif

// Both NoCs use the same translated coordinates.
#define NOC_X(x) (x)
#define NOC_Y(y) (y)
#define DYNAMIC_NOC_X(noc, x) (x)
#define DYNAMIC_NOC_Y(noc, y) (y)

TT_SIM_INLINE uint64_t get_noc_addr(uint32_t x, uint32_t y, uint32_t address, uint8_t /*noc*/ = noc_index) {
    return uint64_t{y << 6 | x} << 36 | address;
}

TT_SIM_INLINE uint64_t get_noc_addr(uint32_t address, uint8_t noc = noc_index) {
    return get_noc_addr(my_x[noc], my_y[noc], address);
}

TT_SIM_INLINE uint64_t get_noc_multicast_addr(
    uint32_t x_start, uint32_t y_start, uint32_t x_end, uint32_t y_end, uint32_t address,
    uint8_t /*noc*/ = noc_index) {
    return uint64_t{y_start << 6 | x_start} << 48 | get_noc_addr(x_end, y_end, address);
}

TT_SIM_INLINE uint64_t get_noc_addr_helper(uint32_t packed_xy, uint32_t address) {
    return uint64_t{packed_xy} << NOC_ADDR_COORD_SHIFT | address;
}

template <bool dram>
TT_SIM_INLINE uint64_t get_noc_addr_from_bank_id(uint32_t bank, uint32_t address, uint8_t noc = noc_index) {
    if constexpr (dram) {
        return get_noc_addr_helper(dram_bank_to_noc_xy[noc][bank], address + bank_to_dram_offset[bank]);
    } else {
        return get_noc_addr_helper(l1_bank_to_noc_xy[noc][bank], address);
    }
}

namespace tensix_sim {

TT_SIM_INLINE bool is_this_core(uint32_t x, uint32_t y, uint8_t noc) {
    return x == my_x[noc] && y == my_y[noc];
}
TT_SIM_INLINE bool is_on_this_core(uint64_t address, uint8_t noc) {
    return is_this_core(address >> 36 & 63, address >> 42 & 63, noc);
}

}  // namespace tensix_sim
