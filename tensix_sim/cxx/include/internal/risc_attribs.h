// The vendor's annotations. Those on pointers only tell its compiler how long a load takes.
#pragma once

#include <cstdint>

#define FORCE_INLINE inline __attribute__((always_inline))
#define tt_l1_ptr
#define tt_reg_ptr

enum class InlineWriteDst : uint8_t { DEFAULT, L1, REG };
