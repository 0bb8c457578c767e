// Transfers that reuse what an earlier call left in the NoC's registers: a core, a size, a transaction id.
#pragma once

#include <cstdint>

#include "tensix_sim/transfers.h"

template <bool use_vc = false>
TT_SIM_INLINE void noc_async_read_one_packet_set_state(
    uint64_t source, uint32_t size, uint32_t /*vc*/ = 0, uint8_t noc = noc_index) {
    TT_SIM_CALL(set_state, noc, false, source >> 32, size);
}

TT_SIM_INLINE void noc_async_read_set_state(uint64_t source, uint8_t noc = noc_index) {
    TT_SIM_CALL(set_state, noc, false, source >> 32);
}

template <bool counted = true, bool use_vc = false>
TT_SIM_INLINE void noc_async_read_one_packet_with_state(
    uint32_t source, uint32_t l1, uint32_t /*vc*/ = 0, uint8_t noc = noc_index) {
    TT_SIM_CALL(read_with_state, noc, source, l1);
}

template <bool counted = true, bool unchecked = false>
TT_SIM_INLINE void noc_async_read_with_state(
    uint32_t source, uint32_t l1, uint32_t size, uint8_t noc = noc_index) {
    TT_SIM_CALL(read_with_state, noc, source, l1, size);
}

// The simulator counts every read as it is issued.
TT_SIM_INLINE void noc_async_read_inc_num_issued(uint32_t /*reads*/, uint8_t /*noc*/ = noc_index) {}

template <bool posted = false>
TT_SIM_INLINE void noc_async_write_one_packet_set_state(
    uint64_t target, uint32_t size, uint8_t noc = noc_index, uint8_t /*vc*/ = 0) {
    TT_SIM_CALL(set_state, noc, true, target >> 32, size);
}

template <bool posted = false>
TT_SIM_INLINE void noc_async_write_set_state(uint64_t target, uint8_t noc = noc_index, uint8_t /*vc*/ = 0) {
    TT_SIM_CALL(set_state, noc, true, target >> 32);
}

template <bool posted = false>
TT_SIM_INLINE void noc_async_write_one_packet_with_state(
    uint32_t l1, uint32_t target, uint8_t noc = noc_index) {
    TT_SIM_CALL(write_with_state, noc, posted, l1, target);
}

template <bool posted = false, bool counted = true, bool unchecked = false>
TT_SIM_INLINE void noc_async_write_with_state(
    uint32_t l1, uint32_t target, uint32_t size, uint8_t noc = noc_index) {
    TT_SIM_CALL(write_with_state, noc, posted, l1, target, size);
}

// Transaction ids. One that is set stays, for all later reads or writes on that NoC.

TT_SIM_INLINE void noc_async_read_set_trid(uint32_t trid = 0, uint8_t noc = noc_index) {
    TT_SIM_CALL(set_trid, noc, false, trid);
}
TT_SIM_INLINE void noc_async_write_set_trid(uint32_t trid = 0, uint8_t noc = noc_index) {
    TT_SIM_CALL(set_trid, noc, true, trid);
}

// As on the chip, the read carries the id that was last set, and not its own argument.
template <bool uncounted = false, bool unchecked = false>
TT_SIM_INLINE void noc_async_read_one_packet_with_state_with_trid(
    uint32_t base, uint32_t offset, uint32_t l1, uint32_t /*trid*/ = 0, uint8_t noc = noc_index) {
    noc_async_read_one_packet_with_state(base + offset, l1, 0, noc);
}

template <bool counted = true, bool posted = false>
TT_SIM_INLINE void noc_async_write_one_packet_with_trid(
    uint32_t l1, uint64_t target, uint32_t size, uint32_t trid, uint8_t /*cmd_buf*/ = 0,
    uint8_t noc = noc_index, uint8_t /*vc*/ = 0) {
    noc_async_write_set_trid(trid, noc);
    noc_async_write_one_packet<true, posted>(l1, target, size, noc);
}

template <bool posted = false>
TT_SIM_INLINE void noc_async_write_one_packet_with_trid_set_state(
    uint64_t target, uint8_t /*cmd_buf*/ = 0, uint8_t noc = noc_index, uint8_t /*vc*/ = 0) {
    noc_async_write_set_state<posted>(target, noc);
}

template <bool counted = true, bool posted = false>
TT_SIM_INLINE void noc_async_write_one_packet_with_trid_with_state(
    uint32_t l1, uint32_t target, uint32_t size, uint32_t trid, uint8_t /*cmd_buf*/ = 0,
    uint8_t noc = noc_index) {
    noc_async_write_set_trid(trid, noc);
    noc_async_write_with_state<posted>(l1, target, size, noc);
}

TT_SIM_INLINE void noc_async_read_barrier_with_trid(uint32_t trid, uint8_t noc = noc_index) {
    TT_SIM_CALL(noc_async_read_barrier_with_trid, trid, noc);
}

TT_SIM_INLINE void noc_async_write_barrier_with_trid(uint32_t trid, uint8_t noc = noc_index) {
    TT_SIM_CALL(noc_async_write_barrier_with_trid, trid, noc);
}

TT_SIM_INLINE void noc_async_write_flushed_with_trid(uint32_t trid, uint8_t noc = noc_index) {
    TT_SIM_CALL(noc_async_write_flushed_with_trid, trid, noc);
}

// Each launch starts with nothing outstanding, and a barrier leaves nothing, so there is no count to clear.
TT_SIM_INLINE void reset_noc_trid_barrier_counter(
    uint32_t /*mask*/ = NOC_CLEAR_OUTSTANDING_REQ_MASK, uint32_t /*noc*/ = noc_index) {}
