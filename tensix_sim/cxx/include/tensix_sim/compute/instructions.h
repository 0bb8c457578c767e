// Tensix instructions that a kernel writes out itself, as TTI_SFPMAD(...) and the like.
#pragma once

#include <cstdint>

#include "tensix_sim/call.h"

namespace tensix_sim {

// Those for the vector unit are collected, and run as one piece of code before the thread's next call.
[[gnu::nodebug]] TT_SIM_INLINE void issue(uint32_t instruction) {
    constexpr uint32_t kFirstOnSemaphores = 0xA3, kLastOnSemaphores = 0xA6;
    const uint32_t opcode = instruction >> 24;
    if (__builtin_constant_p(opcode) && opcode >= kFirstOnSemaphores && opcode <= kLastOnSemaphores) {
        TT_SIM_CALL(tensix_semaphore, instruction);
    } else {
        TT_SIM_CALL(tensix_instruction, instruction);
    }
}

}  // namespace tensix_sim

#ifdef TT_SIM_VENDOR

// Each of the vendor's macros for an instruction ends in one of these two.
#include "ckernel_ops.h"
#undef TTI_INSN
#undef TT_INSN
#define TTI_INSN(encoding) ::tensix_sim::issue(encoding)
#define TT_INSN(encoding) ::tensix_sim::issue(encoding)

#define DISABLE_SFPLOADMACRO 1

#include "ckernel.h"
#include "tensor_shape.h"

// Dst addresses count from the thread's own section, so these stay zero.
namespace ckernel {
[[gnu::weak]] uint32_t cfg_state_id, dest_offset_id;
namespace packer {
constexpr uint32_t get_packer_dest_offset() { return 0; }
}  // namespace packer
}  // namespace ckernel

#endif
