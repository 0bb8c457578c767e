// Runtime arguments: a core's own, and those common to all cores.
#pragma once

#include <bit>
#include <cstdint>

#include "tensix_sim/call.h"

namespace tensix_sim {

// They have addresses of their own, outside L1, so that a read past the last one is found.
inline constexpr uintptr_t kArguments = 0xFF900000, kCommonArguments = 0xFF980000;

}  // namespace tensix_sim

TT_SIM_INLINE uintptr_t get_arg_addr(int index) { return tensix_sim::kArguments + 4 * index; }
TT_SIM_INLINE uintptr_t get_common_arg_addr(int index) { return tensix_sim::kCommonArguments + 4 * index; }

template <typename T>
TT_SIM_INLINE T get_arg_val(int index) {
    static_assert(sizeof(T) == 4, "a runtime argument has four bytes");
    return std::bit_cast<T>(TT_SIM_VALUE(argument, false, index));
}

template <typename T>
TT_SIM_INLINE T get_common_arg_val(int index) {
    static_assert(sizeof(T) == 4, "a runtime argument has four bytes");
    return std::bit_cast<T>(TT_SIM_VALUE(argument, true, index));
}
