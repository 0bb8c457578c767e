// The far ends of transfers that are not tensors: a core, a rectangle of cores, or a bank.
#pragma once

#include <cstdint>

#include "api/dataflow/noc.h"

struct UnicastEndpoint {
    TT_SIM_INLINE uint64_t get_noc_unicast_addr(uint32_t x, uint32_t y, uint32_t address, uint8_t noc) const {
        return get_noc_addr(x, y, address, noc);
    }
};

struct MulticastEndpoint {
    TT_SIM_INLINE uint64_t get_noc_multicast_addr(
        uint32_t x_start, uint32_t y_start, uint32_t x_end, uint32_t y_end, uint32_t address,
        uint8_t noc) const {
        return ::get_noc_multicast_addr(x_start, y_start, x_end, y_end, address, noc);
    }
};

struct PrecomposedUnicastEndpoint {};

enum class AllocatorBankType { L1, DRAM };

template <AllocatorBankType type>
struct AllocatorBank {
    TT_SIM_INLINE uint64_t get_noc_addr_from_bank_id(uint32_t bank, uint32_t address, uint8_t noc) const {
        return ::get_noc_addr_from_bank_id<(type == AllocatorBankType::DRAM)>(bank, address, noc);
    }
};

namespace tensix_sim {

struct OnCore {
    uint32_t noc_x{}, noc_y{}, addr{};
};

struct InBank {
    uint32_t bank_id{}, addr{};
};

struct AtAddress {
    uint64_t noc_addr{};
};

}  // namespace tensix_sim

template <>
struct noc_traits_t<UnicastEndpoint>
    : tensix_sim::EitherEnd<noc_traits_t<UnicastEndpoint>, tensix_sim::OnCore> {
    TT_SIM_INLINE static uint64_t address(const UnicastEndpoint&, const tensix_sim::OnCore& at, uint8_t noc) {
        return get_noc_addr(at.noc_x, at.noc_y, at.addr, noc);
    }
};

template <>
struct noc_traits_t<PrecomposedUnicastEndpoint>
    : tensix_sim::EitherEnd<noc_traits_t<PrecomposedUnicastEndpoint>, tensix_sim::AtAddress> {
    TT_SIM_INLINE static uint64_t address(
        const PrecomposedUnicastEndpoint&, const tensix_sim::AtAddress& at, uint8_t) {
        return at.noc_addr;
    }
};

template <AllocatorBankType type>
struct noc_traits_t<AllocatorBank<type>>
    : tensix_sim::EitherEnd<noc_traits_t<AllocatorBank<type>>, tensix_sim::InBank> {
    TT_SIM_INLINE static uint64_t address(
        const AllocatorBank<type>& banks, const tensix_sim::InBank& at, uint8_t noc) {
        return banks.get_noc_addr_from_bank_id(at.bank_id, at.addr, noc);
    }
};

template <>
struct noc_traits_t<MulticastEndpoint> {
    struct dst_args_mcast_type {
        uint32_t noc_x_start{}, noc_y_start{}, noc_x_end{}, noc_y_end{}, addr{};
    };

    template <Noc::AddressType>
    TT_SIM_INLINE static uint64_t dst_addr_mcast(
        const MulticastEndpoint&, const Noc&, const dst_args_mcast_type& to) {
        return get_noc_multicast_addr(to.noc_x_start, to.noc_y_start, to.noc_x_end, to.noc_y_end, to.addr);
    }
};
