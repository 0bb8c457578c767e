// Printing, as `DPRINT("page {}\n", page)`. Every kernel has it.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "tensix_sim/buffers.h"
#include "tensix_sim/call.h"

struct bf16_t {
    uint16_t bits;
    constexpr bf16_t(uint16_t bits) : bits(bits) {}
};

// Rows h0 to h1 and columns w0 to w1, without their ends, in steps of hs and ws.
struct SliceRange {
    uint8_t h0, h1, hs, w0, w1, ws;

    static constexpr SliceRange hw0_32_16() { return {0, 32, 16, 0, 32, 16}; }
    static constexpr SliceRange hw0_32_8() { return {0, 32, 8, 0, 32, 8}; }
    static constexpr SliceRange hw0_32_4() { return {0, 32, 4, 0, 32, 4}; }
    static constexpr SliceRange h0_w0_32() { return {0, 1, 1, 0, 32, 1}; }
    static constexpr SliceRange h0_32_w0() { return {0, 32, 1, 0, 1, 1}; }
    static constexpr SliceRange hw041() { return {0, 4, 1, 0, 4, 1}; }
};

#define TSLICE_INPUT_CB true
#define TSLICE_OUTPUT_CB false
#define TSLICE_RD_PTR true
#define TSLICE_WR_PTR false

// Part of a tile in a buffer. A compute thread has one pointer, and a reader or writer says which it means.
struct TileSlice {
    uint32_t cb, address;
    SliceRange range;
    bool ends_rows, untilizes;

#ifdef COMPILE_FOR_TRISC
    TT_SIM_INLINE TileSlice(
        uint32_t cb, int tile, SliceRange range, bool ends_rows = true, bool untilizes = true)
        : cb(cb),
          address(find(cb, tile, COMPILE_FOR_TRISC == 0)),
          range(range),
          ends_rows(ends_rows),
          untilizes(untilizes) {}
#else
    TT_SIM_INLINE TileSlice(
        uint32_t cb, int tile, SliceRange range, bool /*is_input*/, bool front, bool ends_rows = true,
        bool untilizes = true)
        : cb(cb), address(find(cb, tile, front)), range(range), ends_rows(ends_rows), untilizes(untilizes) {}
#endif

private:
    TT_SIM_INLINE static uint32_t find(uint32_t cb, int tile, bool front) {
        const auto& ring = get_local_cb_interface(cb);
        return ((front ? ring.fifo_rd_ptr : ring.fifo_wr_ptr) + tile * ring.fifo_page_size) << cb_addr_shift;
    }
};
#define TSLICE(...) TileSlice(__VA_ARGS__)

namespace tensix_sim {

// Hands one value to the simulator, which keeps it for the next `print_format`.
template <typename T>
TT_SIM_INLINE void print_value(const T& value) {
    if constexpr (std::is_same_v<T, TileSlice>) {
        const SliceRange& r = value.range;
        TT_SIM_CALL(
            print_tile, value.cb, value.address, r.h0, r.h1, r.hs, r.w0, r.w1, r.ws, value.ends_rows,
            value.untilizes);
    } else if constexpr (std::is_same_v<T, bf16_t>) {
        print_value(std::bit_cast<float>(uint32_t{value.bits} << 16));
    } else if constexpr (std::is_convertible_v<T, const char*>) {
        TT_SIM_CALL(print_text, static_cast<const char*>(value));
    } else if constexpr (std::is_pointer_v<T>) {
        print_value(word(value));
    } else if constexpr (std::is_enum_v<T>) {
        print_value(+static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (std::is_class_v<T>) {
        print_value(static_cast<uint32_t>(value));
    } else {
        // The letters are those of Python's `struct`.
        using Plain = std::remove_cv_t<T>;
        constexpr char letter = std::is_same_v<Plain, bool>     ? '?'
                                : std::is_same_v<Plain, char>   ? 'c'
                                : std::is_same_v<Plain, float>  ? 'f'
                                : std::is_same_v<Plain, double> ? 'd'
                                : std::is_signed_v<Plain>       ? 'q'
                                                                : 'Q';
        const Plain plain = value;
        uint64_t bits = 0;
        if constexpr (letter == 'f') {
            bits = word(plain);
        } else if constexpr (letter == 'd') {
            bits = std::bit_cast<uint64_t>(plain);
        } else {
            bits = plain;
        }
        TT_SIM_CALL(print_number, letter, bits, bits >> 32);
    }
}

template <bool prints, typename... Values>
TT_SIM_INLINE void print(const char* format, const Values&... values) {
    if constexpr (prints) {
        (print_value(values), ...);
        TT_SIM_CALL(print_format, format);
    }
}

inline constexpr int kProcessor = PROCESSOR_INDEX;  // the writer, the reader, then unpack, math and pack

}  // namespace tensix_sim

#define DEVICE_PRINT(...) ::tensix_sim::print<true>(__VA_ARGS__)
#define DEVICE_PRINT_DATA0(...) ::tensix_sim::print<::tensix_sim::kProcessor == 0>(__VA_ARGS__)
#define DEVICE_PRINT_DATA1(...) ::tensix_sim::print<::tensix_sim::kProcessor == 1>(__VA_ARGS__)
#define DEVICE_PRINT_UNPACK(...) ::tensix_sim::print<::tensix_sim::kProcessor == 2>(__VA_ARGS__)
#define DEVICE_PRINT_MATH(...) ::tensix_sim::print<::tensix_sim::kProcessor == 3>(__VA_ARGS__)
#define DEVICE_PRINT_PACK(...) ::tensix_sim::print<::tensix_sim::kProcessor == 4>(__VA_ARGS__)

#define DPRINT(...) DEVICE_PRINT(__VA_ARGS__)
#define DPRINT_DATA0(...) DEVICE_PRINT_DATA0(__VA_ARGS__)
#define DPRINT_DATA1(...) DEVICE_PRINT_DATA1(__VA_ARGS__)
#define DPRINT_UNPACK(...) DEVICE_PRINT_UNPACK(__VA_ARGS__)
#define DPRINT_MATH(...) DEVICE_PRINT_MATH(__VA_ARGS__)
#define DPRINT_PACK(...) DEVICE_PRINT_PACK(__VA_ARGS__)
