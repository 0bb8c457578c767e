// A typed pointer into this core's L1.
#pragma once

#include <cstddef>
#include <cstdint>

#ifndef COMPILE_FOR_TRISC
#include "api/dataflow/endpoints.h"
#include "api/tensor/noc_traits.h"
#endif

namespace tensix_sim {

// The vendor's locks only mark a span for its NoC debugger. Here every access is checked anyway.
struct [[maybe_unused]] Unlocked {};

}  // namespace tensix_sim

template <typename T, typename Address = uintptr_t>
class CoreLocalMem {
public:
    CoreLocalMem(Address address) : address_(address) {}
    CoreLocalMem(T* pointer) : address_(reinterpret_cast<Address>(pointer)) {}

    Address get_address() const { return address_; }
    T* get_unsafe_ptr() const { return reinterpret_cast<T*>(address_); }
    [[nodiscard]] tensix_sim::Unlocked scoped_lock(std::size_t /*elements*/) const { return {}; }

    T& operator[](uint32_t index) const { return get_unsafe_ptr()[index]; }
    T& operator*() const { return *get_unsafe_ptr(); }
    T* operator->() const { return get_unsafe_ptr(); }
    explicit operator bool() const { return address_ != 0; }
    auto operator<=>(const CoreLocalMem&) const = default;

    CoreLocalMem operator+(std::ptrdiff_t elements) const { return get_unsafe_ptr() + elements; }
    CoreLocalMem operator-(std::ptrdiff_t elements) const { return get_unsafe_ptr() - elements; }
    std::ptrdiff_t operator-(const CoreLocalMem& other) const {
        return get_unsafe_ptr() - other.get_unsafe_ptr();
    }
    CoreLocalMem& operator+=(std::ptrdiff_t elements) { return *this = *this + elements; }
    CoreLocalMem& operator-=(std::ptrdiff_t elements) { return *this = *this - elements; }
    CoreLocalMem& operator++() { return *this += 1; }
    CoreLocalMem& operator--() { return *this -= 1; }
    CoreLocalMem operator++(int) { return std::exchange(*this, *this + 1); }
    CoreLocalMem operator--(int) { return std::exchange(*this, *this - 1); }

private:
    Address address_;
};

#ifndef COMPILE_FOR_TRISC
template <typename T, typename Address>
struct noc_traits_t<CoreLocalMem<T, Address>>
    : tensix_sim::EitherEnd<noc_traits_t<CoreLocalMem<T, Address>>, DataflowBufferArgs> {
    TT_SIM_INLINE static uint32_t address(
        const CoreLocalMem<T, Address>& memory, const DataflowBufferArgs& args, uint8_t) {
        return memory.get_address() + args.offset_bytes;
    }
};
#endif
