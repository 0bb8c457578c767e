// Tensix instructions that a kernel writes out itself, as TTI_SFPMAD(...) and the like.
#pragma once

#include <cstdint>

#include "tensix_sim/call.h"

namespace tensix_sim {

// Those for the vector unit are collected, and run as one piece of code before the thread's next call.
[[gnu::nodebug]] TT_SIM_INLINE void issue(uint32_t instruction) {
    TT_SIM_CALL(tensix_instruction, instruction);
}

}  // namespace tensix_sim

#ifdef TT_SIM_VENDOR

// Each of the vendor's macros for an instruction ends in one of these two.
#include "ckernel_ops.h"
#undef TTI_INSN
#undef TT_INSN
#define TTI_INSN(encoding) ::tensix_sim::issue(encoding)
#define TT_INSN(encoding) ::tensix_sim::issue(encoding)

// Those on semaphores may wait, so they are calls of their own.
#undef TTI_SEMINIT
#undef TTI_SEMPOST
#undef TTI_SEMWAIT
#undef TTI_SEMGET
#define TTI_SEMINIT(most, value, selected) TT_SIM_CALL(tensix_semaphore_init, value, selected)
#define TTI_SEMPOST(selected) TT_SIM_CALL(tensix_semaphore_post, selected)
#define TTI_SEMWAIT(stalled, selected, condition) TT_SIM_CALL(tensix_semaphore_wait, selected, condition)
#define TTI_SEMGET(selected) TT_SIM_CALL(tensix_semaphore_get, selected)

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
