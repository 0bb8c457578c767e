// Lets tensors, their shards and their pages be the ends of a Noc's transfers.
#pragma once

#include <cstdint>

#include "api/dataflow/noc.h"
#include "api/tensor/tensor_accessor.h"

namespace tensix_sim {

struct InPage {
    uint32_t page_id{}, offset_bytes{};
};

struct InShard {
    uint32_t shard_id{}, offset_bytes{};
};

struct PagedTraits : EitherEnd<PagedTraits, InPage> {
    template <typename Pages>
    TT_SIM_INLINE static uint64_t address(const Pages& pages, const InPage& at, uint8_t noc) {
        return pages.get_noc_addr(at.page_id, at.offset_bytes, noc);
    }
};

}  // namespace tensix_sim

template <typename Spec>
struct noc_traits_t<TensorAccessor<Spec>> : tensix_sim::PagedTraits {};

template <typename Accessor>
struct noc_traits_t<PageView<Accessor>> : tensix_sim::PagedTraits {};

template <>
struct noc_traits_t<AbstractTensorAccessorWrapper> : tensix_sim::PagedTraits {};

template <typename Accessor>
struct noc_traits_t<ShardView<Accessor>>
    : tensix_sim::EitherEnd<noc_traits_t<ShardView<Accessor>>, tensix_sim::InShard> {
    TT_SIM_INLINE static uint64_t address(
        const ShardView<Accessor>& shards, const tensix_sim::InShard& at, uint8_t noc) {
        return shards.get_noc_addr(at.shard_id, at.offset_bytes, noc);
    }
};

template <>
struct noc_traits_t<tensor_accessor::Page>
    : tensix_sim::EitherEnd<noc_traits_t<tensor_accessor::Page>, DataflowBufferArgs> {
    TT_SIM_INLINE static uint64_t address(
        const tensor_accessor::Page& page, const DataflowBufferArgs& at, uint8_t) {
        return page.noc_addr() + at.offset_bytes;
    }
};
