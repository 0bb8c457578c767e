// The older ways to find a page of an interleaved tensor: page i is in bank i mod n, in row i div n.
#pragma once

#include <algorithm>
#include <cstdint>

#include "tensix_sim/addresses.h"

template <typename T>
inline constexpr bool has_get_aligned_page_size_v = requires(T pages) { pages.get_aligned_page_size(); };
template <typename T>
inline constexpr bool has_page_size_v = requires(T pages) { pages.page_size; };

namespace tensix_sim {

template <bool dram>
inline constexpr uint32_t kAlignment = dram ? DRAM_ALIGNMENT : L1_ALIGNMENT;

template <bool dram>
TT_SIM_INLINE uint64_t interleaved_page(uint32_t page, uint32_t base, uint32_t stride, uint8_t noc) {
    constexpr uint32_t banks = dram ? NUM_DRAM_BANKS : NUM_L1_BANKS;
    const uint32_t bank = page % banks, address = base + page / banks * stride;
    return get_noc_addr_from_bank_id<dram>(bank, dram ? address : address + bank_to_l1_offset[bank], noc);
}

constexpr uint32_t tile_bytes(DataFormat format, uint32_t elements) {
    const uint32_t exponents = std::max<uint32_t>(elements / 16, 16);
    switch (format) {
        case DataFormat::Float32:
        case DataFormat::Int32:
        case DataFormat::UInt32:
            return 4 * elements;
        case DataFormat::Float16:
        case DataFormat::Float16_b:
        case DataFormat::UInt16:
            return 2 * elements;
        case DataFormat::UInt8:
            return elements;
        case DataFormat::Bfp4:
        case DataFormat::Bfp4_b:
            return elements / 2 + exponents;
        case DataFormat::Bfp2:
        case DataFormat::Bfp2_b:
            return elements / 4 + exponents;
        default:
            return elements + exponents;
    }
}

template <typename Generator>
concept FindsPages = requires(const Generator& pages) { pages.get_noc_addr(0U, 0U, uint8_t{0}); };

template <FindsPages Generator>
TT_SIM_INLINE uint32_t page_bytes(const Generator& pages) {
    if constexpr (has_get_aligned_page_size_v<Generator>) {
        return pages.get_aligned_page_size();
    } else if constexpr (has_page_size_v<Generator>) {
        return pages.page_size;
    } else {
        return 1 << pages.log_base_2_of_page_size;
    }
}

}  // namespace tensix_sim

template <bool dram>
struct InterleavedAddrGen {
    static constexpr bool is_dram = dram;
    uint32_t bank_base_address;
    const uint32_t page_size;
    const uint32_t aligned_page_size = align_power_of_2(page_size, tensix_sim::kAlignment<dram>);

    TT_SIM_INLINE uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0, uint8_t noc = noc_index) const {
        return tensix_sim::interleaved_page<dram>(page, bank_base_address + offset, aligned_page_size, noc);
    }
};

template <bool dram, uint32_t tile_elements = 1024>
struct InterleavedAddrGenFast {
    static constexpr bool is_dram = dram;
    uint32_t bank_base_address;
    uint32_t page_size;
    DataFormat data_format;

    TT_SIM_INLINE uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0, uint8_t noc = noc_index) const {
        const uint32_t stride = tensix_sim::tile_bytes(data_format, tile_elements);
        return tensix_sim::interleaved_page<dram>(page, bank_base_address + offset, stride, noc);
    }
};

template <bool dram>
struct InterleavedPow2AddrGen {
    static constexpr bool is_dram = dram;
    uint32_t bank_base_address;
    const uint32_t log_base_2_of_page_size;

    TT_SIM_INLINE uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0, uint8_t noc = noc_index) const {
        const uint32_t stride = std::max(1U << log_base_2_of_page_size, tensix_sim::kAlignment<dram>);
        return tensix_sim::interleaved_page<dram>(page, bank_base_address + offset, stride, noc);
    }
};

template <bool dram>
using InterleavedPow2AddrGenFast = InterleavedPow2AddrGen<dram>;

template <tensix_sim::FindsPages Generator>
TT_SIM_INLINE uint64_t
get_noc_addr(uint32_t page, const Generator& pages, uint32_t offset = 0, uint8_t noc = noc_index) {
    return pages.get_noc_addr(page, offset, noc);
}

template <bool dram, uint32_t page_size>
TT_SIM_INLINE InterleavedAddrGen<dram> get_interleaved_addr_gen(uint32_t base) {
    return {base, page_size};
}

template <bool dram, bool is_power_of_two>
TT_SIM_INLINE InterleavedAddrGen<dram> get_interleaved_addr_gen(
    uint32_t base, uint32_t size, uint32_t log2_size) {
    return {base, is_power_of_two ? 1U << log2_size : size};
}

template <bool dram, bool is_power_of_two>
TT_SIM_INLINE InterleavedAddrGen<dram> get_interleaved_addr_gen(uint32_t base, uint32_t size_or_log2) {
    return get_interleaved_addr_gen<dram, is_power_of_two>(base, size_or_log2, size_or_log2);
}
