// Metal 2.0's name for a circular buffer. The host binds it to a token: `DataflowBuffer in(dfb::in)`.
#pragma once

#include <concepts>

#include "tensix_sim/buffer_object.h"

#if __has_include("api/dataflow/dfb_binding_token.h")
#include "api/dataflow/dfb_binding_token.h"
#endif

#define DFB_DESCRIPTORS_DEFINED

template <bool writes>
class DfbScopedLock : tensix_sim::Unlocked {
public:
    explicit DfbScopedLock(uint32_t address) : address_(address) {}

    template <typename T = uint32_t>
    auto get_ptr() const {
        return CoreLocalMem<std::conditional_t<writes, T, const T>>(address_);
    }

private:
    uint32_t address_;
};

class DataflowBuffer : public tensix_sim::BufferObject {
public:
    template <std::convertible_to<uint32_t> Token>
    constexpr DataflowBuffer(Token token) : BufferObject(static_cast<uint32_t>(token)) {}

    constexpr uint16_t get_id() const { return index_; }

    TT_SIM_INLINE uint32_t get_entry_size() const { return ring().fifo_page_size << cb_addr_shift; }
    TT_SIM_INLINE uint32_t get_total_num_entries() const { return ring().fifo_num_pages; }
    TT_SIM_INLINE uint32_t get_total_size_bytes() const { return ring().fifo_size << cb_addr_shift; }

    // These differ only on later chips, where several threads share one end of a buffer.
    TT_SIM_INLINE uint32_t get_stride_size() const { return get_entry_size(); }
    TT_SIM_INLINE uint32_t get_local_num_entries() const { return get_total_num_entries(); }
    TT_SIM_INLINE uint32_t get_local_size_bytes() const { return get_total_size_bytes(); }
    TT_SIM_INLINE uint32_t get_ring_span_num_entries() const { return get_total_num_entries(); }
    TT_SIM_INLINE uint32_t get_ring_span_bytes() const { return get_total_size_bytes(); }
    void finish() const {}

    TT_SIM_INLINE void evil_set_write_ptr(uint32_t address) const { ring().fifo_wr_ptr = address; }
    TT_SIM_INLINE void evil_set_read_ptr(uint32_t address) const { ring().fifo_rd_ptr = address; }

    [[nodiscard]] auto scoped_write_lock(uint16_t /*entries*/ = 1) const {
        return DfbScopedLock<true>(get_write_ptr());
    }
    [[nodiscard]] auto scoped_read_lock(uint16_t /*entries*/ = 1) const {
        return DfbScopedLock<false>(get_read_ptr());
    }

#ifndef COMPILE_FOR_TRISC
    TT_SIM_INLINE void write_barrier(const Noc& noc) const { noc.async_write_barrier(); }
#endif
};

#ifndef COMPILE_FOR_TRISC
template <>
struct noc_traits_t<DataflowBuffer> : tensix_sim::BufferTraits<tensix_sim::End::kUsual> {};
#endif
