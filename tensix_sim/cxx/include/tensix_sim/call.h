// How a kernel calls the simulator.
//
// A call is one `ecall`. A note in a section of its own names the handler (see calls.py) and says which
// register or constant holds each argument, so that a call moves nothing and costs the core nothing.
#pragma once

#include <cstdint>
#include <type_traits>

#define TT_SIM_INLINE [[gnu::always_inline]] inline

// A call with up to 12 arguments of 32 bits. It may read and change any memory.
#define TT_SIM_CALL(name, ...)                                                    \
    ({                                                                            \
        asm volatile(TT_SIM_TRAP(name, "zero", __VA_ARGS__)                       \
                     :                                                            \
                     : TT_SIM_COUNTED(TT_SIM_OPERANDS_, __VA_ARGS__)(__VA_ARGS__) \
                     : "memory");                                                 \
    })

// A call that gives a uint32_t, and touches no memory.
#define TT_SIM_VALUE(name, ...)                                                     \
    ({                                                                              \
        uint32_t tensix_sim_result;                                                 \
        asm volatile(TT_SIM_TRAP(name, "%[result]", __VA_ARGS__)                    \
                     : [result] "=r"(tensix_sim_result)                             \
                     : TT_SIM_COUNTED(TT_SIM_OPERANDS_, __VA_ARGS__)(__VA_ARGS__)); \
        tensix_sim_result;                                                          \
    })

// A call that gives a bool, after which memory may have changed.
#define TT_SIM_QUESTION(name, ...)                                   \
    ({                                                               \
        const bool tensix_sim_yes = TT_SIM_VALUE(name, __VA_ARGS__); \
        asm volatile("" ::: "memory");                               \
        tensix_sim_yes;                                              \
    })

namespace tensix_sim {

// A float goes as its bits, and a pointer as its address.
template <typename T>
[[gnu::nodebug]] TT_SIM_INLINE uint32_t word(T value) {
    if constexpr (std::is_floating_point_v<T>) {
        return __builtin_bit_cast(uint32_t, static_cast<float>(value));
    } else if constexpr (std::is_pointer_v<T>) {
        return reinterpret_cast<uint32_t>(value);
    } else {
        return static_cast<uint32_t>(value);
    }
}

}  // namespace tensix_sim

// clang-format off
#define TT_SIM_TRAP(name, result, ...)                                              \
    "1: ecall\n"                                                                    \
    ".pushsection .tensix_sim_calls, \"\"\n"                                        \
    ".4byte 1b\n"                                                                   \
    ".asciz \"" #name " " result TT_SIM_COUNTED(TT_SIM_PLACES_, __VA_ARGS__) "\"\n" \
    ".popsection"

#define TT_SIM_COUNTED(prefix, ...) \
    TT_SIM_PICK(prefix, __VA_ARGS__ __VA_OPT__(,) 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define TT_SIM_PICK(prefix, a, b, c, d, e, f, g, h, i, j, k, l, count, ...) prefix##count

#define TT_SIM_OPERANDS_0()
#define TT_SIM_OPERANDS_1(a) [w1] "rn"(::tensix_sim::word(a))
#define TT_SIM_OPERANDS_2(a, ...) [w2] "rn"(::tensix_sim::word(a)), TT_SIM_OPERANDS_1(__VA_ARGS__)
#define TT_SIM_OPERANDS_3(a, ...) [w3] "rn"(::tensix_sim::word(a)), TT_SIM_OPERANDS_2(__VA_ARGS__)
#define TT_SIM_OPERANDS_4(a, ...) [w4] "rn"(::tensix_sim::word(a)), TT_SIM_OPERANDS_3(__VA_ARGS__)
#define TT_SIM_OPERANDS_5(a, ...) [w5] "rn"(::tensix_sim::word(a)), TT_SIM_OPERANDS_4(__VA_ARGS__)
#define TT_SIM_OPERANDS_6(a, ...) [w6] "rn"(::tensix_sim::word(a)), TT_SIM_OPERANDS_5(__VA_ARGS__)
#define TT_SIM_OPERANDS_7(a, ...) [w7] "rn"(::tensix_sim::word(a)), TT_SIM_OPERANDS_6(__VA_ARGS__)
#define TT_SIM_OPERANDS_8(a, ...) [w8] "rn"(::tensix_sim::word(a)), TT_SIM_OPERANDS_7(__VA_ARGS__)
#define TT_SIM_OPERANDS_9(a, ...) [w9] "rn"(::tensix_sim::word(a)), TT_SIM_OPERANDS_8(__VA_ARGS__)
#define TT_SIM_OPERANDS_10(a, ...) [w10] "rn"(::tensix_sim::word(a)), TT_SIM_OPERANDS_9(__VA_ARGS__)
#define TT_SIM_OPERANDS_11(a, ...) [w11] "rn"(::tensix_sim::word(a)), TT_SIM_OPERANDS_10(__VA_ARGS__)
#define TT_SIM_OPERANDS_12(a, ...) [w12] "rn"(::tensix_sim::word(a)), TT_SIM_OPERANDS_11(__VA_ARGS__)

#define TT_SIM_PLACES_0 ""
#define TT_SIM_PLACES_1 " %[w1]" TT_SIM_PLACES_0
#define TT_SIM_PLACES_2 " %[w2]" TT_SIM_PLACES_1
#define TT_SIM_PLACES_3 " %[w3]" TT_SIM_PLACES_2
#define TT_SIM_PLACES_4 " %[w4]" TT_SIM_PLACES_3
#define TT_SIM_PLACES_5 " %[w5]" TT_SIM_PLACES_4
#define TT_SIM_PLACES_6 " %[w6]" TT_SIM_PLACES_5
#define TT_SIM_PLACES_7 " %[w7]" TT_SIM_PLACES_6
#define TT_SIM_PLACES_8 " %[w8]" TT_SIM_PLACES_7
#define TT_SIM_PLACES_9 " %[w9]" TT_SIM_PLACES_8
#define TT_SIM_PLACES_10 " %[w10]" TT_SIM_PLACES_9
#define TT_SIM_PLACES_11 " %[w11]" TT_SIM_PLACES_10
#define TT_SIM_PLACES_12 " %[w12]" TT_SIM_PLACES_11
// clang-format on
