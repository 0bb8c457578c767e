// The arguments that describe a tensor's place: flags, the page size, and for a sharded tensor its rank, its
// number of banks, its shape, a shard's shape and the banks' coordinates. The flags say which of them are
// common runtime arguments; the others are compile-time arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>

#include "api/compile_time_args.h"
#include "tensix_sim/arguments.h"

namespace tensor_accessor {

inline constexpr std::size_t MAX_RANK = 8, UNKNOWN = SIZE_MAX;

// In the order of the arguments.
enum class Part { kPageSize, kRank, kBanks, kTensorShape, kShardShape, kCoordinates, kEnd };

}  // namespace tensor_accessor

template <std::size_t first, std::size_t first_common = tensor_accessor::UNKNOWN>
class TensorAccessorArgs {
    using Part = tensor_accessor::Part;
    using enum Part;
    static constexpr uint32_t kFlags = get_compile_time_arg_val(first);
    static constexpr uint32_t kContiguous = 1U << 31;  // in the number of banks

public:
    static constexpr bool is_sharded = kFlags & 1, is_dram = kFlags & 2;

    constexpr TensorAccessorArgs() = default;
    constexpr explicit TensorAccessorArgs(uint32_t common) : common_(common) {}

    static constexpr bool is_common(Part part) {
        constexpr uint32_t flags[] = {128, 4, 8, 16, 32, 64};
        return kFlags & flags[std::to_underlying(part)];
    }

    TT_SIM_INLINE constexpr uint32_t word(Part part, uint32_t index = 0) const {
        if (is_common(part)) {
            return get_common_arg_val<uint32_t>(common_ + words_before(part, true) + index);
        }
        return kernel_compile_time_args[first + 1 + words_before(part, false) + index];
    }

    TT_SIM_INLINE constexpr uint32_t get_aligned_page_size() const { return word(kPageSize); }
    TT_SIM_INLINE constexpr uint32_t get_rank() const { return is_sharded ? scalar<kRank>() : 0; }
    TT_SIM_INLINE constexpr uint32_t get_num_banks() const {
        return is_sharded ? scalar<kBanks>() & ~kContiguous : 0;
    }
    TT_SIM_INLINE constexpr bool resolve_shard_contiguous() const {
        return is_sharded && (scalar<kBanks>() & kContiguous);
    }

    static constexpr uint32_t AlignedPageSize = kFlags & 128 ? 0 : kernel_compile_time_args[first + 1];

    constexpr uint32_t crta_offset() const { return common_; }
    static constexpr uint32_t num_compile_time_args() {
        return 1 + TensorAccessorArgs().words_before(kEnd, false);
    }
    static constexpr uint32_t next_compile_time_args_offset() { return first + num_compile_time_args(); }
    constexpr uint32_t num_common_runtime_args() const { return words_before(kEnd, true); }
    constexpr uint32_t next_common_runtime_args_offset() const { return common_ + num_common_runtime_args(); }

private:
    // The rank and the number of banks have only single words before them.
    template <Part part>
    TT_SIM_INLINE constexpr uint32_t scalar() const {
        constexpr bool common = is_common(part);
        constexpr uint32_t before =
            (is_common(kPageSize) == common) + (part == kBanks && is_common(kRank) == common);
        return common ? get_common_arg_val<uint32_t>(common_ + before)
                      : kernel_compile_time_args[first + 1 + before];
    }

    TT_SIM_INLINE constexpr uint32_t words_before(Part end, bool common) const {
        const auto counts = [=](Part part) {
            return part < end && is_common(part) == common && (is_sharded || part == kPageSize);
        };
        return counts(kPageSize) + counts(kRank) + counts(kBanks) + (counts(kTensorShape) ? get_rank() : 0) +
               (counts(kShardShape) ? get_rank() : 0) +
               (counts(kCoordinates) ? (get_num_banks() + 1) / 2 : 0);
    }

    uint32_t common_ = first_common == tensor_accessor::UNKNOWN ? 0 : first_common;
};

// The arguments of `count` tensors that follow one another.
template <uint32_t count, uint32_t first>
constexpr auto make_tensor_accessor_args_tuple() {
    if constexpr (count == 0) {
        return std::tuple<>();
    } else {
        using Head = TensorAccessorArgs<first>;
        return std::tuple_cat(
            std::tuple<Head>(),
            make_tensor_accessor_args_tuple<count - 1, Head::next_compile_time_args_offset()>());
    }
}
