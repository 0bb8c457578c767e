// Reads, writes and their barriers. A virtual channel matters only to the order of writes.
#pragma once

#include <cstdint>

#include "tensix_sim/address_generators.h"

#define NOC_UNICAST_WRITE_VC 1
#define NOC_MULTICAST_WRITE_VC 4
#define NOC_CLEAR_OUTSTANDING_REQ_MASK 0xFFFF

inline constexpr uint32_t write_cmd_buf = 0, read_cmd_buf = 1, write_reg_cmd_buf = 2, write_at_cmd_buf = 3;

namespace tensix_sim {

inline constexpr uint32_t kAnySize = NOC_MAX_BURST_SIZE + 1;

}  // namespace tensix_sim

template <uint32_t max_size = tensix_sim::kAnySize, bool traced = true>
TT_SIM_INLINE void noc_async_read(
    uint64_t source, uint32_t l1, uint32_t size, uint8_t noc = noc_index, uint32_t /*vc*/ = 0) {
    TT_SIM_CALL(read, source >> 32, source, l1, size, noc, max_size < tensix_sim::kAnySize);
}

template <bool traced = true>
TT_SIM_INLINE void noc_async_read_one_packet(
    uint64_t source, uint32_t l1, uint32_t size, uint8_t noc = noc_index, uint32_t /*vc*/ = 0) {
    noc_async_read<NOC_MAX_BURST_SIZE>(source, l1, size, noc);
}

template <uint32_t max_size = tensix_sim::kAnySize, bool traced = true, bool posted = false>
TT_SIM_INLINE void noc_async_write(
    uint32_t l1, uint64_t target, uint32_t size, uint8_t noc = noc_index,
    uint32_t vc = NOC_UNICAST_WRITE_VC) {
    TT_SIM_CALL(write, l1, target >> 32, target, size, noc, vc, max_size < tensix_sim::kAnySize, posted);
}

template <bool traced = true, bool posted = false>
TT_SIM_INLINE void noc_async_write_one_packet(
    uint32_t l1, uint64_t target, uint32_t size, uint8_t noc = noc_index,
    uint32_t vc = NOC_UNICAST_WRITE_VC) {
    noc_async_write<NOC_MAX_BURST_SIZE, traced, posted>(l1, target, size, noc, vc);
}

template <InlineWriteDst = InlineWriteDst::DEFAULT, bool posted = false, bool flush = true>
TT_SIM_INLINE void noc_inline_dw_write(
    uint64_t target, uint32_t value, uint8_t byte_enables = 0xF, uint8_t noc = noc_index, uint8_t /*vc*/ = 0,
    uint32_t /*scratch*/ = 0) {
    TT_SIM_CALL(write_word, target >> 32, target, value, byte_enables, noc, posted);
}

// Pages of tensors

template <typename Generator, bool traced = true>
TT_SIM_INLINE void noc_async_read_page(
    uint32_t page, const Generator& pages, uint32_t l1, uint32_t offset = 0, uint8_t noc = noc_index) {
    noc_async_read(pages.get_noc_addr(page, offset, noc), l1, tensix_sim::page_bytes(pages), noc);
}

template <typename Generator, bool traced = true, bool posted = false>
TT_SIM_INLINE void noc_async_write_page(
    uint32_t page, const Generator& pages, uint32_t l1, uint32_t size = 0, uint32_t offset = 0,
    uint8_t noc = noc_index) {
    const uint64_t target = pages.get_noc_addr(page, offset, noc);
    noc_async_write<tensix_sim::kAnySize, traced, posted>(
        l1, target, size ? size : tensix_sim::page_bytes(pages), noc);
}

template <typename Generator>
TT_SIM_INLINE void noc_async_read_tile(
    uint32_t page, const Generator& pages, uint32_t l1, uint32_t offset = 0, uint8_t noc = noc_index) {
    noc_async_read_page(page, pages, l1, offset, noc);
}

template <typename Generator>
TT_SIM_INLINE void noc_async_write_tile(
    uint32_t page, const Generator& pages, uint32_t l1, uint8_t noc = noc_index) {
    noc_async_write_page(page, pages, l1, 0, 0, noc);
}

template <typename Accessor>
TT_SIM_INLINE void noc_async_read_shard(
    uint32_t shard, const Accessor& tensor, uint32_t l1, uint8_t noc = noc_index) {
    const uint32_t size = tensor.get_aligned_page_size() * tensor.dspec().shard_volume();
    noc_async_read(tensor.get_shard_noc_addr(shard, 0, noc), l1, size, noc);
}

template <typename Accessor>
TT_SIM_INLINE void noc_async_write_shard(
    uint32_t shard, const Accessor& tensor, uint32_t l1, uint8_t noc = noc_index) {
    const uint32_t size = tensor.get_aligned_page_size() * tensor.dspec().shard_volume();
    noc_async_write(l1, tensor.get_shard_noc_addr(shard, 0, noc), size, noc);
}

// Multicasts

template <uint32_t max_size = tensix_sim::kAnySize>
TT_SIM_INLINE void noc_async_write_multicast(
    uint32_t l1, uint64_t targets, uint32_t size, uint32_t count, bool linked = false,
    uint8_t noc = noc_index, uint8_t /*vc*/ = 0) {
    TT_SIM_CALL(multicast, l1, targets >> 32, targets, size, count, linked, noc, false);
}

template <bool traced = true>
TT_SIM_INLINE void noc_async_write_multicast_one_packet(
    uint32_t l1, uint64_t targets, uint32_t size, uint32_t count, bool linked = false,
    uint8_t noc = noc_index) {
    noc_async_write_multicast<NOC_MAX_BURST_SIZE>(l1, targets, size, count, linked, noc);
}

TT_SIM_INLINE void noc_async_write_multicast_loopback_src(
    uint32_t l1, uint64_t targets, uint32_t size, uint32_t count, bool linked = false,
    uint8_t noc = noc_index) {
    TT_SIM_CALL(multicast, l1, targets >> 32, targets, size, count, linked, noc, true);
}

// Barriers

TT_SIM_INLINE void noc_async_read_barrier(uint8_t noc = noc_index) {
    TT_SIM_CALL(noc_async_read_barrier, noc);
}
TT_SIM_INLINE void noc_async_write_barrier(uint8_t noc = noc_index) {
    TT_SIM_CALL(noc_async_write_barrier, noc);
}
TT_SIM_INLINE void noc_async_writes_flushed(uint8_t noc = noc_index) {
    TT_SIM_CALL(noc_async_writes_flushed, noc);
}
TT_SIM_INLINE void noc_async_posted_writes_flushed(uint8_t noc = noc_index) {
    TT_SIM_CALL(noc_async_posted_writes_flushed, noc);
}
TT_SIM_INLINE void noc_async_atomic_barrier(uint8_t noc = noc_index) {
    TT_SIM_CALL(noc_async_atomic_barrier, noc);
}
TT_SIM_INLINE void noc_async_full_barrier(uint8_t noc = noc_index) {
    TT_SIM_CALL(noc_async_full_barrier, noc);
}
