// The older form of printing: `DPRINT << "page " << page << ENDL()`.
#pragma once

#include <cstdint>
#include <type_traits>

#include "api/debug/device_print.h"

#define DEBUG_PRINT_ENABLED 1

using BF16 = bf16_t;
using F32 = float;
using U32 = uint32_t;

namespace tensix_sim {

// Changes how the older form prints what follows.
struct Manner {
    const char* setting;
    uint32_t value;
};

struct Stream {
    template <typename T>
    TT_SIM_INLINE const Stream& operator<<(const T& value) const {
        if constexpr (std::is_same_v<T, Manner>) {
            TT_SIM_CALL(print_manner, value.setting, value.value);
        } else {
            print_value(value);
            TT_SIM_CALL(print_streamed);
        }
        return *this;
    }
};

}  // namespace tensix_sim

inline constexpr tensix_sim::Stream DPRINT;
constexpr char ENDL() { return '\n'; }
constexpr tensix_sim::Manner DEC() { return {"base", 'd'}; }
constexpr tensix_sim::Manner HEX() { return {"base", 'x'}; }
constexpr tensix_sim::Manner OCT() { return {"base", 'o'}; }
constexpr tensix_sim::Manner FIXED() { return {"notation", 'f'}; }
constexpr tensix_sim::Manner DEFAULTFLOAT() { return {"notation", 'g'}; }
constexpr tensix_sim::Manner SETW(uint32_t width) { return {"width", width}; }
constexpr tensix_sim::Manner SETPRECISION(uint32_t digits) { return {"precision", digits}; }
