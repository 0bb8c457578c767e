// What CircularBuffer and DataflowBuffer have in common: the buffer calls, as methods.
#pragma once

#include <cstdint>

#include "api/core_local_mem.h"
#include "tensix_sim/buffers.h"

#ifdef COMPILE_FOR_TRISC
#include "api/compute/common.h"
#endif

// The host generates each table for the threads that can use it.
#ifdef UCK_CHLKC_PACK
#define TT_SIM_TILE_TABLE(name) pack_##name
#define TT_SIM_FORMAT_TABLE pack_dst_format
#else
#define TT_SIM_TILE_TABLE(name) unpack_##name
#define TT_SIM_FORMAT_TABLE unpack_src_format
#endif

namespace tensix_sim {

class BufferObject {
public:
    constexpr explicit BufferObject(uint32_t index) : index_(index) {}

    TT_SIM_INLINE void reserve_back(uint32_t pages) const { cb_reserve_back(index_, pages); }
    TT_SIM_INLINE void push_back(uint32_t pages) const { cb_push_back(index_, pages); }
    TT_SIM_INLINE void wait_front(uint32_t pages) const { cb_wait_front(index_, pages); }
    TT_SIM_INLINE void pop_front(uint32_t pages) const { cb_pop_front(index_, pages); }

    TT_SIM_INLINE uint32_t get_write_ptr() const { return ring().fifo_wr_ptr; }
    TT_SIM_INLINE uint32_t get_read_ptr() const { return ring().fifo_rd_ptr; }

    constexpr DataFormat get_dataformat() const {
        return static_cast<DataFormat>(TT_SIM_FORMAT_TABLE[index_]);
    }
    constexpr uint32_t get_tile_size() const { return TT_SIM_TILE_TABLE(tile_size)[index_]; }
    constexpr uint32_t get_tile_r_dim() const { return TT_SIM_TILE_TABLE(tile_r_dim)[index_]; }
    constexpr uint32_t get_tile_c_dim() const { return TT_SIM_TILE_TABLE(tile_c_dim)[index_]; }
    constexpr uint32_t get_tile_hw() const { return get_tile_r_dim() * get_tile_c_dim(); }
    constexpr uint32_t get_tile_num_faces() const { return TT_SIM_TILE_TABLE(tile_num_faces)[index_]; }
    constexpr uint32_t get_face_r_dim() const { return TT_SIM_TILE_TABLE(tile_face_r_dim)[index_]; }

#ifdef COMPILE_FOR_TRISC
    TT_SIM_INLINE uint32_t get_tile_address(uint32_t tile) const {
        return ckernel::get_tile_address(index_, tile);
    }
    template <typename T = uint32_t>
    TT_SIM_INLINE T read_tile_value(uint32_t tile, uint32_t element) const {
        return ckernel::read_tile_value<T>(index_, tile, element);
    }
#else
    TT_SIM_INLINE bool pages_reservable_at_back(uint32_t pages) const {
        return cb_pages_reservable_at_back(index_, pages);
    }
    TT_SIM_INLINE bool pages_available_at_front(uint32_t pages) const {
        return cb_pages_available_at_front(index_, pages);
    }
#endif

protected:
    TT_SIM_INLINE LocalCBInterface& ring() const { return get_local_cb_interface(index_); }

    uint32_t index_;
};

#ifndef COMPILE_FOR_TRISC

// A transfer takes from a buffer's front and puts at its back, unless it is told which end to use.
enum class End { kUsual, kFront, kBack };

template <End end>
struct BufferTraits {
    using src_args_type = DataflowBufferArgs;
    using dst_args_type = DataflowBufferArgs;
    struct dst_args_mcast_type {
        uint32_t noc_x_start{}, noc_y_start{}, noc_x_end{}, noc_y_end{}, offset_bytes{};
    };

    template <Noc::AddressType type>
    TT_SIM_INLINE static uint32_t src_addr(const BufferObject& cb, const Noc&, const src_args_type& args) {
        static_assert(type == Noc::AddressType::LOCAL_L1, "a buffer is the local end of a transfer");
        return (end == End::kBack ? cb.get_write_ptr() : cb.get_read_ptr()) + args.offset_bytes;
    }

    template <Noc::AddressType type>
    TT_SIM_INLINE static uint32_t dst_addr(const BufferObject& cb, const Noc&, const dst_args_type& args) {
        static_assert(type == Noc::AddressType::LOCAL_L1, "a buffer is the local end of a transfer");
        return (end == End::kFront ? cb.get_read_ptr() : cb.get_write_ptr()) + args.offset_bytes;
    }

    template <Noc::AddressType>
    TT_SIM_INLINE static uint64_t dst_addr_mcast(
        const BufferObject& cb, const Noc& noc, const dst_args_mcast_type& to) {
        const uint32_t address = dst_addr<Noc::AddressType::LOCAL_L1>(cb, noc, {to.offset_bytes});
        return get_noc_multicast_addr(to.noc_x_start, to.noc_y_start, to.noc_x_end, to.noc_y_end, address);
    }
};

#endif

}  // namespace tensix_sim
