// What follows the kernel: its entry point, and the C functions that compiled code counts on.
#pragma once

#include <cstddef>
#include <cstdint>

// The vendor's ckernel.h leaves this for the firmware to define.
namespace ckernel {
volatile uint32_t* mailbox_base[4] = {
    reinterpret_cast<uint32_t*>(0xFFEC0000), reinterpret_cast<uint32_t*>(0xFFEC1000),
    reinterpret_cast<uint32_t*>(0xFFEC2000), reinterpret_cast<uint32_t*>(0xFFEC3000)};
}  // namespace ckernel

extern "C" {

extern void (*const tensix_sim_constructors[])();
extern void (*const tensix_sim_constructors_end[])();

void tensix_sim_start() {
    for (auto* constructor = tensix_sim_constructors; constructor < tensix_sim_constructors_end;
         ++constructor) {
        (*constructor)();
    }
    [[clang::always_inline]] kernel_main();
}

[[clang::no_builtin]] void* memcpy(void* __restrict target, const void* __restrict source, std::size_t size) {
    auto* to = static_cast<char*>(target);
    const auto* from = static_cast<const char*>(source);
    if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % 4 == 0) {
        for (; size >= 4; size -= 4, to += 4, from += 4) {
            *reinterpret_cast<uint32_t*>(to) = *reinterpret_cast<const uint32_t*>(from);
        }
    }
    while (size-- > 0) {
        *to++ = *from++;
    }
    return target;
}

[[clang::no_builtin]] void* memmove(void* target, const void* source, std::size_t size) {
    auto* to = static_cast<char*>(target);
    const auto* from = static_cast<const char*>(source);
    if (to + size <= from || from + size <= to) {
        return memcpy(target, source, size);
    }
    for (std::size_t done = 0; done < size; ++done) {
        const std::size_t place = to < from ? done : size - 1 - done;
        to[place] = from[place];
    }
    return target;
}

[[clang::no_builtin]] void* memset(void* target, int byte, std::size_t size) {
    auto* to = static_cast<char*>(target);
    if (reinterpret_cast<uintptr_t>(to) % 4 == 0) {
        for (; size >= 4; size -= 4, to += 4) {
            *reinterpret_cast<uint32_t*>(to) = static_cast<uint8_t>(byte) * 0x01010101U;
        }
    }
    while (size-- > 0) {
        *to++ = static_cast<char>(byte);
    }
    return target;
}

}  // extern "C"
