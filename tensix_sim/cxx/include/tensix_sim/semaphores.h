// Semaphores: words of L1 that cores set, add to and wait on.
#pragma once

#include <cstdint>

#include "tensix_sim/addresses.h"

inline uint32_t tensix_sim_first_semaphore;  // filled before the kernel starts

template <ProgrammableCoreType = ProgrammableCoreType::TENSIX>
TT_SIM_INLINE uintptr_t get_semaphore(uint32_t id) {
    return tensix_sim_first_semaphore + id * L1_ALIGNMENT;
}

TT_SIM_INLINE void noc_semaphore_set(volatile uint32_t* word, uint32_t value) {
    TT_SIM_CALL(noc_semaphore_set, word, value);
}
TT_SIM_INLINE void noc_semaphore_wait(volatile uint32_t* word, uint32_t value) {
    TT_SIM_CALL(noc_semaphore_wait, word, value);
}
TT_SIM_INLINE void noc_semaphore_wait_min(volatile uint32_t* word, uint32_t value) {
    TT_SIM_CALL(noc_semaphore_wait_min, word, value);
}

template <bool posted = false>
TT_SIM_INLINE void noc_semaphore_inc(
    uint64_t target, uint32_t amount, uint8_t noc = noc_index, uint8_t /*vc*/ = 0) {
    TT_SIM_CALL(increment, target >> 32, target, amount, noc, posted);
}

template <bool posted = false>
TT_SIM_INLINE void noc_semaphore_inc_multicast(
    uint64_t targets, uint32_t amount, uint32_t count, uint8_t noc = noc_index, uint8_t /*vc*/ = 0) {
    TT_SIM_CALL(increment_multicast, targets >> 32, targets, amount, count, noc, posted);
}

TT_SIM_INLINE void noc_semaphore_set_remote(uint32_t l1, uint64_t target, uint8_t noc = noc_index) {
    TT_SIM_CALL(send_semaphore, l1, target >> 32, target, noc);
}

TT_SIM_INLINE void noc_semaphore_set_multicast(
    uint32_t l1, uint64_t targets, uint32_t count, bool linked = false, uint8_t noc = noc_index,
    uint8_t /*vc*/ = 0) {
    TT_SIM_CALL(multicast_semaphore, l1, targets >> 32, targets, count, linked, noc, false);
}

TT_SIM_INLINE void noc_semaphore_set_multicast_loopback_src(
    uint32_t l1, uint64_t targets, uint32_t count, bool linked = false, uint8_t noc = noc_index) {
    TT_SIM_CALL(multicast_semaphore, l1, targets >> 32, targets, count, linked, noc, true);
}
