// TensorAccessor finds a page of a tensor, interleaved or sharded, from the arguments that the host gave.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#include "tensix_sim/address_generators.h"
#include "tensix_sim/sharded_tensor.h"

namespace tensor_accessor {

struct NullTensorBindingToken;  // Metal 2.0's token for a tensor that was left out

template <bool dram>
struct Interleaved {
    static constexpr bool is_interleaved = true, is_dram = dram;
    static constexpr bool has_static_rank = false, tensor_shape_static = false, shard_shape_static = false;
};

template <std::size_t first, typename Args = TensorAccessorArgs<first>>
using SpecAt = std::conditional_t<Args::is_sharded, Sharded<Args>, Interleaved<Args::is_dram>>;

}  // namespace tensor_accessor

template <bool dram>
class TensorAccessor<tensor_accessor::Interleaved<dram>> : public InterleavedAddrGen<dram> {
public:
    using DSpec = tensor_accessor::Interleaved<dram>;

    template <std::size_t first, std::size_t first_common>
    TT_SIM_INLINE TensorAccessor(const TensorAccessorArgs<first, first_common>& args, uint32_t address)
        : TensorAccessor(args, address, args.get_aligned_page_size()) {}

    template <std::size_t first, std::size_t first_common>
    TT_SIM_INLINE TensorAccessor(
        const TensorAccessorArgs<first, first_common>&, uint32_t address, uint32_t page_size)
        : InterleavedAddrGen<dram>{address, page_size} {}

    template <template <uint32_t, uint32_t> typename Token, uint32_t first, uint32_t byte>
    TT_SIM_INLINE TensorAccessor(Token<first, byte>)
        : TensorAccessor(TensorAccessorArgs<first, byte / 4 + 1>(), get_common_arg_val<uint32_t>(byte / 4)) {}

    explicit TensorAccessor(const tensor_accessor::NullTensorBindingToken&)
        : InterleavedAddrGen<dram>{0, 0} {}

    constexpr uint32_t get_aligned_page_size() const { return this->page_size; }
    constexpr uint32_t get_bank_base_address() const { return this->bank_base_address; }

    auto pages(uint32_t first, uint32_t end, uint8_t noc = noc_index) const {
        const auto find = [this, noc](uint32_t page) {
            return tensor_accessor::Page(this->get_noc_addr(page, 0, noc), page);
        };
        return tensor_accessor::PageRange(find, first, end);
    }
};

template <std::size_t first, std::size_t first_common, typename... Rest>
TensorAccessor(const TensorAccessorArgs<first, first_common>&, uint32_t, Rest...)
    -> TensorAccessor<tensor_accessor::SpecAt<first>>;

template <template <uint32_t, uint32_t> typename Token, uint32_t first, uint32_t byte>
TensorAccessor(Token<first, byte>) -> TensorAccessor<tensor_accessor::SpecAt<first>>;

TensorAccessor(const tensor_accessor::NullTensorBindingToken&)
    -> TensorAccessor<tensor_accessor::Interleaved<false>>;

// Several tensors at once

template <typename... Args>
auto make_tensor_accessor_tuple(const std::tuple<Args...>& args, uint32_t first_address_argument) {
    auto next = static_cast<int>(first_address_argument);
    return std::apply(
        [&](const auto&... each) {
            return std::tuple{TensorAccessor(each, get_arg_val<uint32_t>(next++))...};
        },
        args);
}

template <typename... Tokens>
auto make_tensor_accessors(const std::tuple<Tokens...>& tokens) {
    return std::apply([](const auto&... token) { return std::make_tuple(TensorAccessor(token)...); }, tokens);
}

// Refers to an accessor of any type, so that a kernel can choose among them as it runs.
class AbstractTensorAccessorWrapper {
public:
    AbstractTensorAccessorWrapper() = default;

    template <typename Spec>
    AbstractTensorAccessorWrapper(const TensorAccessor<Spec>& tensor) : tensor_(&tensor), find_(find<Spec>) {}

    uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0, uint8_t noc = noc_index) const {
        return find_(tensor_, page, offset, noc);
    }

private:
    template <typename Spec>
    static uint64_t find(const void* tensor, uint32_t page, uint32_t offset, uint8_t noc) {
        return static_cast<const TensorAccessor<Spec>*>(tensor)->get_noc_addr(page, offset, noc);
    }

    const void* tensor_ = nullptr;
    uint64_t (*find_)(const void*, uint32_t, uint32_t, uint8_t) = nullptr;
};

template <typename... Accessors>
auto make_abstract_tensor_accessor_wrappers(const std::tuple<Accessors...>& tensors) {
    using Wrappers = std::array<AbstractTensorAccessorWrapper, sizeof...(Accessors)>;
    return std::apply([](const auto&... tensor) { return Wrappers{tensor...}; }, tensors);
}

// A tensor as the end of a transfer, counted in pages or in shards.

template <typename Accessor>
struct PageView {
    const Accessor& accessor;
    explicit PageView(const Accessor& accessor) : accessor(accessor) {}
    uint64_t get_noc_addr(uint32_t page, uint32_t offset, uint8_t noc) const {
        return accessor.get_noc_addr(page, offset, noc);
    }
};

template <typename Accessor>
struct ShardView {
    const Accessor& accessor;
    explicit ShardView(const Accessor& accessor) : accessor(accessor) {}
    bool is_local_shard(uint32_t shard, uint8_t noc) const { return accessor.is_local_shard(shard, noc); }
    uint64_t get_noc_addr(uint32_t shard, uint32_t offset, uint8_t noc) const {
        return accessor.get_shard_noc_addr(shard, offset, noc);
    }
};
