// The two values of a semaphore that is used as a flag.
#pragma once

#include <cstdint>

inline constexpr std::uint32_t INVALID = 0, VALID = 1;
