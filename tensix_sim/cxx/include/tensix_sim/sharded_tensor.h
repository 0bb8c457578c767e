// A tensor cut into shards of equal shape, which are dealt out over banks in turn or in runs.
#pragma once

#include <cstdint>

#include "api/tensor/tensor_accessor_args.h"
#include "tensix_sim/addresses.h"
#include "tensix_sim/pages.h"

namespace tensor_accessor {

// Shapes are in pages. `Args` is the tensor's TensorAccessorArgs.
template <typename Args>
struct Sharded {
    static constexpr bool is_interleaved = false, is_dram = Args::is_dram;
    static constexpr bool has_static_rank = !Args::is_common(Part::kRank);
    static constexpr bool tensor_shape_static = !Args::is_common(Part::kTensorShape);
    static constexpr bool shard_shape_static = !Args::is_common(Part::kShardShape);

    template <Part part>
    struct Shape {
        Args args;
        TT_SIM_INLINE constexpr uint32_t operator[](uint32_t axis) const { return args.word(part, axis); }
        TT_SIM_INLINE constexpr uint32_t size() const { return args.get_rank(); }
    };

    Args args;

    TT_SIM_INLINE constexpr uint32_t rank() const { return args.get_rank(); }
    TT_SIM_INLINE constexpr uint32_t num_banks() const { return args.get_num_banks(); }
    constexpr Shape<Part::kTensorShape> tensor_shape() const { return {args}; }
    constexpr Shape<Part::kShardShape> shard_shape() const { return {args}; }

    TT_SIM_INLINE constexpr uint32_t shards_along(uint32_t axis) const {
        return (tensor_shape()[axis] - 1) / shard_shape()[axis] + 1;
    }
    TT_SIM_INLINE constexpr uint32_t tensor_volume() const {
        return product([&](uint32_t axis) { return tensor_shape()[axis]; });
    }
    TT_SIM_INLINE constexpr uint32_t shard_volume() const {
        return product([&](uint32_t axis) { return shard_shape()[axis]; });
    }
    TT_SIM_INLINE constexpr uint32_t num_shards() const {
        return product([&](uint32_t axis) { return shards_along(axis); });
    }

    // Calls `visit` with each axis, from the last. Unrolled, it lets constant shapes fold away.
    template <typename Visit>
    TT_SIM_INLINE constexpr void each_axis(Visit visit) const {
        if constexpr (has_static_rank) {
            constexpr uint32_t axes = Args().get_rank();
            [&]<uint32_t... passed>(std::integer_sequence<uint32_t, passed...>) {
                (visit(axes - 1 - passed), ...);
            }(std::make_integer_sequence<uint32_t, axes>());
        } else {
            for (uint32_t axis = rank(); axis-- > 0;) {
                visit(axis);
            }
        }
    }

private:
    template <typename Size>
    TT_SIM_INLINE constexpr uint32_t product(Size size) const {
        uint32_t total = 1;
        each_axis([&](uint32_t axis) { total *= size(axis); });
        return total;
    }
};

}  // namespace tensor_accessor

template <typename Spec>
class TensorAccessor {
public:
    using DSpec = Spec;
    static constexpr bool is_dram = Spec::is_dram;

    template <std::size_t first, std::size_t first_common>
    TT_SIM_INLINE TensorAccessor(
        const TensorAccessorArgs<first, first_common>& args, uint32_t address,
        uint32_t page_size = TensorAccessorArgs<first>::AlignedPageSize)
        : spec_{TensorAccessorArgs<first>(args.crta_offset())}, address_(address), page_size_(page_size) {}

    template <template <uint32_t, uint32_t> typename Token, uint32_t first, uint32_t byte>
    TT_SIM_INLINE TensorAccessor(Token<first, byte>)
        : TensorAccessor(TensorAccessorArgs<first, byte / 4 + 1>(), get_common_arg_val<uint32_t>(byte / 4)) {}

    constexpr const Spec& dspec() const { return spec_; }
    constexpr uint32_t get_aligned_page_size() const { return page_size_; }
    constexpr uint32_t get_bank_base_address() const { return address_; }

    [[gnu::flatten]] uint64_t get_noc_addr(
        uint32_t page, uint32_t offset = 0, uint8_t noc = noc_index) const {
        uint32_t shard = 0, shard_stride = 1, within = 0, page_stride = 1;
        spec_.each_axis([&](uint32_t axis) {
            const uint32_t length = spec_.tensor_shape()[axis], side = spec_.shard_shape()[axis];
            const uint32_t coordinate = page % length;
            page /= length;
            shard += coordinate / side * shard_stride;
            within += coordinate % side * page_stride;
            shard_stride *= (length - 1) / side + 1;
            page_stride *= side;
        });
        ASSERT(page == 0 && "the page lies past the end of the tensor");
        return get_shard_noc_addr(shard, within * page_size_ + offset, noc);
    }

    [[gnu::flatten]] uint64_t get_shard_noc_addr(
        uint32_t shard, uint32_t offset = 0, uint8_t noc = noc_index) const {
        const uint32_t banks = spec_.num_banks();
        uint32_t bank = shard % banks, row = shard / banks;
        if (spec_.args.resolve_shard_contiguous()) {
            const uint32_t run = spec_.num_shards() / banks;
            bank = shard / run;
            row = shard % run;
        }
        const uint32_t place =
            spec_.args.word(tensor_accessor::Part::kCoordinates, bank / 2) >> (bank % 2 * 16);
        const uint32_t x = place >> 8 & 0xFF, y = place & 0xFF;
        const uint32_t address = address_ + row * spec_.shard_volume() * page_size_ + offset;
        return is_dram ? get_noc_addr_from_bank_id<true>(x, address, noc) : ::get_noc_addr(x, y, address);
    }

    bool is_local_bank(uint32_t x, uint32_t y, uint8_t noc = noc_index) const {
        return tensix_sim::is_this_core(x, y, noc);
    }
    bool is_local_addr(uint64_t address, uint8_t noc = noc_index) const {
        return tensix_sim::is_on_this_core(address, noc);
    }
    bool is_local_page(uint32_t page, uint8_t noc = noc_index) const {
        return is_local_addr(get_noc_addr(page, 0, noc), noc);
    }
    bool is_local_shard(uint32_t shard, uint8_t noc = noc_index) const {
        return is_local_addr(get_shard_noc_addr(shard, 0, noc), noc);
    }

    auto pages(uint32_t first = 0, uint32_t end = 0, uint8_t noc = noc_index) const {
        const auto find = [this, noc](uint32_t page) {
            return tensor_accessor::Page(get_noc_addr(page, 0, noc), page);
        };
        return tensor_accessor::PageRange(find, first, end ? end : spec_.tensor_volume());
    }

    auto shard_pages(uint32_t shard, uint32_t first = 0, uint32_t end = 0, uint8_t noc = noc_index) const {
        const auto find = [this, shard, start = get_shard_noc_addr(shard, 0, noc)](uint32_t within) {
            return tensor_accessor::Page(start + within * page_size_, page_of(shard, within));
        };
        return tensor_accessor::PageRange(find, first, end ? end : spec_.shard_volume());
    }

private:
    [[gnu::flatten]] uint32_t page_of(uint32_t shard, uint32_t within) const {
        uint32_t page = 0, stride = 1;
        bool inside = true;
        spec_.each_axis([&](uint32_t axis) {
            const uint32_t length = spec_.tensor_shape()[axis], side = spec_.shard_shape()[axis];
            const uint32_t coordinate = shard % spec_.shards_along(axis) * side + within % side;
            shard /= spec_.shards_along(axis);
            within /= side;
            inside &= coordinate < length;
            page += coordinate * stride;
            stride *= length;
        });
        return inside ? page : tensor_accessor::kPadding;
    }

    Spec spec_;
    uint32_t address_, page_size_;
};
