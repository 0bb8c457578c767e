// A circular buffer as an object.
#pragma once

#include "tensix_sim/buffer_object.h"

class CircularBuffer : public tensix_sim::BufferObject {
public:
    enum class AddrSelector { WRITE_PTR, READ_PTR };

    using BufferObject::BufferObject;

    constexpr uint32_t get_cb_id() const { return index_; }
    [[nodiscard]] tensix_sim::Unlocked scoped_lock() const { return {}; }
};

#ifndef COMPILE_FOR_TRISC

// `use<CircularBuffer::AddrSelector::WRITE_PTR>(cb)` says which pointer a transfer starts from.
template <CircularBuffer::AddrSelector selector>
struct CircularBufferView : CircularBuffer {
    constexpr explicit CircularBufferView(const CircularBuffer& cb) : CircularBuffer(cb) {}
};

template <CircularBuffer::AddrSelector selector>
constexpr CircularBufferView<selector> use(const CircularBuffer& cb) {
    return CircularBufferView<selector>(cb);
}

template <>
struct noc_traits_t<CircularBuffer> : tensix_sim::BufferTraits<tensix_sim::End::kUsual> {};

template <CircularBuffer::AddrSelector selector>
struct noc_traits_t<CircularBufferView<selector>>
    : tensix_sim::BufferTraits<
          selector == CircularBuffer::AddrSelector::READ_PTR ? tensix_sim::End::kFront
                                                             : tensix_sim::End::kBack> {};

#endif
