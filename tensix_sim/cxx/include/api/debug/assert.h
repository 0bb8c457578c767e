// ASSERT is always checked, as it is on a card under the watcher.
#pragma once

#include "tensix_sim/call.h"

namespace tensix_sim {

[[noreturn]] TT_SIM_INLINE void assert_failed(const char* condition) {
    TT_SIM_CALL(assert_failed, condition);
    __builtin_unreachable();
}

}  // namespace tensix_sim

#define ASSERT(condition, ...) ((condition) ? void() : ::tensix_sim::assert_failed(#condition))
#define ASSERT_ENABLED 1
#define WATCHER_ASSERT_ENABLED 0
#define LIGHTWEIGHT_ASSERT_ENABLED 0
