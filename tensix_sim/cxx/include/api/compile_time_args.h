// Compile-time arguments, by position and by name.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

template <typename T, typename... Values>
constexpr std::array<T, sizeof...(Values)> make_array(Values... values) {
    return {static_cast<T>(values)...};
}

inline constexpr auto kernel_compile_time_args = make_array<uint32_t>(KERNEL_COMPILE_TIME_ARGS);

template <uint32_t index>
constexpr uint32_t get_ct_arg() {
    static_assert(
        index < kernel_compile_time_args.size(), "the host gave no compile-time argument with this index");
    return kernel_compile_time_args[index];
}

#define get_compile_time_arg_val(index) get_ct_arg<(index)>()

namespace tensix_sim {

using NamedArgument = std::pair<std::string_view, uint32_t>;

// It is never defined: messages.py finds its name in the compiler's or the linker's error.
uint32_t a_named_argument_that_the_host_did_not_give();

}  // namespace tensix_sim

constexpr uint32_t get_named_ct_arg(std::string_view name) {
#ifdef KERNEL_COMPILE_TIME_ARG_MAP
    for (const auto& [given, value] :
         std::initializer_list<tensix_sim::NamedArgument>{KERNEL_COMPILE_TIME_ARG_MAP}) {
        if (given == name) {
            return value;
        }
    }
#endif
    return tensix_sim::a_named_argument_that_the_host_did_not_give();
}

constexpr uint32_t get_named_compile_time_arg_val(std::string_view name) { return get_named_ct_arg(name); }
