// The compile-time arguments that the matmul's four kernels share.
#pragma once

constexpr uint32_t cb_a = get_named_compile_time_arg_val("cb_a");
constexpr uint32_t cb_b = get_named_compile_time_arg_val("cb_b");
constexpr uint32_t cb_y = get_named_compile_time_arg_val("cb_y");
constexpr uint32_t ready_id = get_named_compile_time_arg_val("ready");
constexpr uint32_t sent_id = get_named_compile_time_arg_val("sent");
constexpr uint32_t steps = get_named_compile_time_arg_val("steps");
constexpr uint32_t k_block = get_named_compile_time_arg_val("k_block");
constexpr uint32_t width = get_named_compile_time_arg_val("width");
constexpr uint32_t cores = get_named_compile_time_arg_val("cores");
