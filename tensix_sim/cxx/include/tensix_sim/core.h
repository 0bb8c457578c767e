// Where the kernel runs, and what its RISC-V core can do by itself.
#pragma once

#include <cstdint>

#include "tensix_sim/call.h"

// The simulator fills these before the kernel starts, as the firmware does.
inline uint8_t my_x[NUM_NOCS], my_y[NUM_NOCS];
inline uint8_t my_logical_x_, my_logical_y_, my_relative_x_, my_relative_y_;

TT_SIM_INLINE uint8_t get_absolute_logical_x() { return my_logical_x_; }
TT_SIM_INLINE uint8_t get_absolute_logical_y() { return my_logical_y_; }
TT_SIM_INLINE uint8_t get_relative_logical_x() { return my_relative_x_; }
TT_SIM_INLINE uint8_t get_relative_logical_y() { return my_relative_y_; }

// A kernel of these chips is one thread.
constexpr uint32_t get_num_threads() { return 1; }
constexpr uint32_t get_my_thread_id() { return 0; }

// Loads always see L1 as it is, so there is no cache to drop or to switch.
TT_SIM_INLINE void invalidate_l1_cache() { asm volatile("" ::: "memory"); }
TT_SIM_INLINE void clobber_all_memory() { invalidate_l1_cache(); }
template <bool enable = true>
TT_SIM_INLINE void set_l1_data_cache() {}

TT_SIM_INLINE void riscv_wait(uint32_t cycles) { TT_SIM_CALL(riscv_wait, cycles); }
