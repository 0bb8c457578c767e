// The replay buffer, which repeats a run of Tensix instructions without the RISC-V core.
#pragma once

#include "tensix_sim/compute/instructions.h"

namespace lltt {

enum ExecBool : bool { NoExec, Exec };

constexpr uint32_t replay_insn(unsigned first, unsigned count) {
    return 0x04000000 | first << 14 | count << 4;
}

// Keeps the next `count` instructions, and with Exec executes them too.
template <ExecBool executes = NoExec>
TT_SIM_INLINE void record(unsigned first, unsigned count) {
    tensix_sim::issue(replay_insn(first, count) | executes << 1 | 1);
}

TT_SIM_INLINE void replay(unsigned first, unsigned count) { tensix_sim::issue(replay_insn(first, count)); }

}  // namespace lltt
