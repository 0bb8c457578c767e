// Rounding up.
#pragma once

#include <cstdint>

constexpr bool is_power_of_2(std::uint32_t number) { return __builtin_popcount(number) == 1; }
constexpr std::uint32_t align(std::uint32_t size, std::uint32_t to) { return (size + to - 1) / to * to; }
constexpr std::uint32_t align_power_of_2(std::uint32_t size, std::uint32_t to) {
    return (size + to - 1) & -to;
}
