// Runs an SFPU function over the faces of a tile. The vendor's calls come here, and so may a kernel's own.
#pragma once

#include "sfpi.h"

#ifdef TT_SIM_VENDOR
#include "llk_math_eltwise_unary_sfpu.h"
#include "llk_math_eltwise_binary_sfpu.h"
#include "llk_math_eltwise_ternary_sfpu.h"
#endif

namespace tensix_sim {

TT_SIM_INLINE void set_thread_setting(uint32_t number, uint32_t value) {
    issue(0xB2000000 | number << 16 | value);
}

// On Wormhole, SFPU code has the upper four address modifiers.
TT_SIM_INLINE void use_upper_modifiers([[maybe_unused]] bool upper) {
#ifdef ARCH_WORMHOLE
    set_thread_setting(2, upper);
#endif
}

template <typename Function, typename... Arguments>
TT_SIM_INLINE void over_faces(Function&& function, uint32_t dst, VectorMode mode, Arguments&... arguments) {
    constexpr uint32_t kRowsInATile = 64, kEightRowsOn = 0x37120004, kBackToRowZero = 0x37000004;
    constexpr uint32_t kWaitForTheFpu = 0xA2000000;
    set_thread_setting(1, dst * kRowsInATile & 0xFFFF);
    use_upper_modifiers(true);
    issue(kWaitForTheFpu);
    const bool by_faces = mode == VectorMode::RC || mode == VectorMode::R || mode == VectorMode::C;
#pragma nounroll
    for (uint32_t face = 0; face < (by_faces ? 4 : 1); ++face) {
        if (!(mode == VectorMode::R && face >= 2) && !(mode == VectorMode::C && face % 2 == 1)) {
            function(arguments...);
        }
        if (by_faces) {
            issue(kEightRowsOn);
            issue(kEightRowsOn);
        }
    }
    issue(kBackToRowZero);
    use_upper_modifiers(false);
}

template <typename T>
concept Word = (std::is_arithmetic_v<T> || std::is_enum_v<T>) && sizeof(T) <= 4;

// A call that can depend on nothing but these numbers and the kernel's variables is followed only once.
template <typename Function, typename... Arguments>
TT_SIM_INLINE void sfpu_call(Function&& function, uint32_t dst, VectorMode mode, Arguments&&... arguments) {
    using Callee = std::remove_cvref_t<Function>;
    constexpr bool is_pure = (std::is_function_v<Callee> || std::is_empty_v<Callee>) &&
                             (Word<std::remove_cvref_t<Arguments>> && ...) && sizeof...(arguments) <= 8;
    uint32_t words[8] = {};
    if constexpr (is_pure) {
        uint32_t count = 0;
        ((words[count++] = word(arguments)), ...);
    }
    asm volatile("" ::: "memory");
    if (TT_SIM_VALUE(
            sfpu_call_begins, is_pure, dst, mode, words[0], words[1], words[2], words[3], words[4], words[5],
            words[6], words[7])) {
        over_faces(function, dst, mode, arguments...);
        TT_SIM_CALL(sfpu_call_ends);
    }
}

}  // namespace tensix_sim

template <typename Function, typename... Arguments>
TT_SIM_INLINE void _llk_math_eltwise_unary_sfpu_params_(
    Function&& function, uint32_t dst, VectorMode mode = VectorMode::RC, Arguments&&... arguments) {
    tensix_sim::sfpu_call(function, dst, mode, arguments...);
}

// The function is given the slots, and addresses them from the start of the Dst section.

template <typename Function, typename... Arguments>
TT_SIM_INLINE void _llk_math_eltwise_binary_sfpu_params_(
    Function&& function, uint32_t dst_a, uint32_t dst_b, uint32_t dst_out, VectorMode mode = VectorMode::RC,
    Arguments&&... arguments) {
    tensix_sim::sfpu_call(function, 0, mode, dst_a, dst_b, dst_out, arguments...);
}

// GCC lets a function template be passed without its `<>`. Clang does so only where it is given a type.
struct BinarySfpuFunction {
    constexpr BinarySfpuFunction(void (*function)(uint32_t, uint32_t, uint32_t)) : function(function) {}
    void (*function)(uint32_t, uint32_t, uint32_t);
};

TT_SIM_INLINE void _llk_math_eltwise_binary_sfpu_params_(
    BinarySfpuFunction given, uint32_t dst_a, uint32_t dst_b, uint32_t dst_out, VectorMode mode) {
    tensix_sim::sfpu_call(*given.function, 0, mode, dst_a, dst_b, dst_out);
}

template <typename Function, typename... Arguments>
TT_SIM_INLINE void _llk_math_eltwise_ternary_sfpu_params_(
    Function&& function, uint32_t dst_a, uint32_t dst_b, uint32_t dst_c, uint32_t dst_out,
    VectorMode mode = VectorMode::RC, Arguments&&... arguments) {
    tensix_sim::sfpu_call(function, 0, mode, dst_a, dst_b, dst_c, dst_out, arguments...);
}

#if defined(TT_SIM_VENDOR) && defined(TRISC_MATH)
#include "llk_math_eltwise_unary_sfpu_init.h"
#endif
