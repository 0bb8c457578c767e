// A semaphore as an object, made from its id or from Metal 2.0's token.
#pragma once

#include <cstdint>

#if __has_include("api/dataflow/semaphore_binding_token.h")
#include "api/dataflow/semaphore_binding_token.h"
#endif

#ifndef COMPILE_FOR_TRISC

#include "api/dataflow/noc.h"

template <ProgrammableCoreType core_type = ProgrammableCoreType::TENSIX>
class Semaphore {
public:
    TT_SIM_INLINE explicit Semaphore(uint32_t id) : address_(get_semaphore(id)) {}

    template <typename Token>
        requires requires(Token token) { token.id; }
    TT_SIM_INLINE explicit Semaphore(Token token) : Semaphore(token.id) {}

    TT_SIM_INLINE uint32_t value() const { return *word(); }
    TT_SIM_INLINE void set(uint32_t value) const { noc_semaphore_set(word(), value); }
    TT_SIM_INLINE void wait(uint32_t value) const { noc_semaphore_wait(word(), value); }
    TT_SIM_INLINE void wait_min(uint32_t value) const { noc_semaphore_wait_min(word(), value); }
    TT_SIM_INLINE void up(uint32_t amount) const { TT_SIM_CALL(add_to_semaphore, address_, amount); }

    TT_SIM_INLINE void down(uint32_t amount) const {
        wait_min(amount);
        up(-amount);
    }

    TT_SIM_INLINE void up(const Noc& noc, uint32_t x, uint32_t y, uint32_t amount, uint8_t /*vc*/ = 0) const {
        noc_semaphore_inc(get_noc_addr(x, y, address_), amount, noc.get_noc_id());
    }

    TT_SIM_INLINE void inc_multicast(
        const Noc& noc, uint32_t x0, uint32_t y0, uint32_t x1, uint32_t y1, uint32_t amount,
        uint32_t count) const {
        noc_semaphore_inc_multicast(
            get_noc_multicast_addr(x0, y0, x1, y1, address_), amount, count, noc.get_noc_id());
    }

    // These copy this core's value to other cores: to `other`, or to the same semaphore.

    TT_SIM_INLINE void relay_unicast(const Noc& noc, const Semaphore& other, uint32_t x, uint32_t y) const {
        noc_semaphore_set_remote(address_, get_noc_addr(x, y, other.address_), noc.get_noc_id());
    }

    template <NocOptions options = NocOptions::DEFAULT>
    TT_SIM_INLINE void relay_multicast(
        const Noc& noc, const Semaphore& other, uint32_t x0, uint32_t y0, uint32_t x1, uint32_t y1,
        uint32_t count, bool linked = false) const {
        const uint64_t targets = get_noc_multicast_addr(x0, y0, x1, y1, other.address_);
        if constexpr (has_flag(options, NocOptions::MCAST_INCL_SRC)) {
            noc_semaphore_set_multicast_loopback_src(address_, targets, count, linked, noc.get_noc_id());
        } else {
            noc_semaphore_set_multicast(address_, targets, count, linked, noc.get_noc_id());
        }
    }

    template <NocOptions options = NocOptions::DEFAULT>
    TT_SIM_INLINE void set_multicast(
        const Noc& noc, uint32_t x0, uint32_t y0, uint32_t x1, uint32_t y1, uint32_t count,
        bool linked = false) const {
        relay_multicast<options>(noc, *this, x0, y0, x1, y1, count, linked);
    }

private:
    TT_SIM_INLINE volatile uint32_t* word() const { return reinterpret_cast<volatile uint32_t*>(address_); }

    uintptr_t address_;
};

#endif
