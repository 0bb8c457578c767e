// Circular buffers. In a compute kernel the unpack thread waits and pops, and the pack thread reserves and
// pushes: the other threads pass over those calls.
#pragma once

#include <cstdint>

#include "tensix_sim/call.h"

#ifdef ARCH_BLACKHOLE
#define NUM_CIRCULAR_BUFFERS 64
#else
#define NUM_CIRCULAR_BUFFERS 32
#endif

// One thread's view of a buffer. It may move its two pointers.
struct LocalCBInterface {
    uint32_t fifo_size, fifo_limit, fifo_page_size, fifo_num_pages, fifo_rd_ptr, fifo_wr_ptr;
    uint16_t tiles_acked, tiles_received;
    uint32_t fifo_wr_tile_ptr;
};

#ifdef COMPILE_FOR_TRISC
inline constexpr uint32_t cb_addr_shift = 4;  // compute threads count addresses in 16 bytes
#else
inline constexpr uint32_t cb_addr_shift = 0;
#endif

namespace tensix_sim {

inline constexpr uintptr_t kBufferTable = 0xFFA00000;  // the simulator answers loads and stores there

// A store sends a word to that thread, and a load waits for one from it. They count from the writer.
TT_SIM_INLINE volatile uint32_t* mailbox(uint32_t thread) {
    return reinterpret_cast<volatile uint32_t*>(0xFFEC0000 + 0x1000 * thread);
}

}  // namespace tensix_sim

TT_SIM_INLINE LocalCBInterface& get_local_cb_interface(uint32_t cb) {
    return reinterpret_cast<LocalCBInterface*>(tensix_sim::kBufferTable)[cb];
}

#ifdef COMPILE_FOR_TRISC
namespace ckernel {
#endif

TT_SIM_INLINE void cb_reserve_back(uint32_t cb, uint32_t pages) { TT_SIM_CALL(cb_reserve_back, cb, pages); }
TT_SIM_INLINE void cb_push_back(uint32_t cb, uint32_t pages) { TT_SIM_CALL(cb_push_back, cb, pages); }
TT_SIM_INLINE void cb_wait_front(uint32_t cb, uint32_t pages) { TT_SIM_CALL(cb_wait_front, cb, pages); }
TT_SIM_INLINE void cb_pop_front(uint32_t cb, uint32_t pages) { TT_SIM_CALL(cb_pop_front, cb, pages); }

#ifdef COMPILE_FOR_TRISC

// The unpack thread has the answer, and hands it to the other two through their mailboxes.
template <typename Find>
TT_SIM_INLINE uint32_t from_unpack_thread([[maybe_unused]] Find find) {
#if COMPILE_FOR_TRISC == 0
    const uint32_t answer = find();
    *tensix_sim::mailbox(2) = answer;
    *tensix_sim::mailbox(3) = answer;
    return answer;
#else
    return *tensix_sim::mailbox(1);
#endif
}

TT_SIM_INLINE uint32_t front_tile_address(uint32_t cb, uint32_t tile) {
    const auto& ring = get_local_cb_interface(cb);
    return (ring.fifo_rd_ptr + tile * ring.fifo_page_size) << cb_addr_shift;
}

TT_SIM_INLINE uint32_t get_tile_address(uint32_t cb, uint32_t tile) {
    return from_unpack_thread([=] { return front_tile_address(cb, tile); });
}

template <typename T = uint32_t>
TT_SIM_INLINE T read_tile_value(uint32_t cb, uint32_t tile, uint32_t element) {
    return from_unpack_thread(
        [=] { return reinterpret_cast<volatile T*>(front_tile_address(cb, tile))[element]; });
}

}  // namespace ckernel
using namespace ckernel;

#else

TT_SIM_INLINE uint32_t get_write_ptr(uint32_t cb) { return get_local_cb_interface(cb).fifo_wr_ptr; }
TT_SIM_INLINE uint32_t get_read_ptr(uint32_t cb) { return get_local_cb_interface(cb).fifo_rd_ptr; }

TT_SIM_INLINE bool cb_pages_reservable_at_back(uint32_t cb, uint32_t pages) {
    return TT_SIM_QUESTION(can_reserve, cb, pages);
}
TT_SIM_INLINE bool cb_pages_available_at_front(uint32_t cb, uint32_t pages) {
    return TT_SIM_QUESTION(has_pages, cb, pages);
}

#endif
