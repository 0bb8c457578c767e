// The NoC as an object. Its transfers take any two ends for which `noc_traits_t` gives an address.
#pragma once

#include <algorithm>
#include <cstdint>

#include "api/dataflow/dataflow_api.h"

template <typename End>
struct noc_traits_t;

// The vendor's own kinds of end specialise these.
template <typename End>
inline constexpr bool noc_zero_l1_endpoint_v = false;
template <typename End>
inline constexpr bool is_scratchpad_v = false;

struct DataflowBufferArgs {
    uint32_t offset_bytes{};
};

enum class NocOptions : uint32_t {
    DEFAULT = 0,
    TXN_ID = 1,
    POSTED = 2,
    CUSTOM_VC = 4,
    MCAST_INCL_SRC = 8,
    INLINE_L1 = 16,
    INLINE_REG = 32,
};

constexpr NocOptions operator|(NocOptions a, NocOptions b) {
    return NocOptions{std::to_underlying(a) | std::to_underlying(b)};
}
constexpr bool has_flag(NocOptions options, NocOptions flag) { return (options | flag) == options; }

struct NocOptVals {
    uint32_t vc = NOC_UNICAST_WRITE_VC;
    uint32_t trid = 0;
};

class Noc {
    using enum NocOptions;
    static constexpr uint32_t kAnySize = tensix_sim::kAnySize;

    template <typename End>
    using From = typename noc_traits_t<End>::src_args_type;
    template <typename End>
    using To = typename noc_traits_t<End>::dst_args_type;

public:
    enum class AddressType { NOC, LOCAL_L1 };
    static constexpr uint32_t INVALID_TXN_ID = 0xFFFFFFFF;

    constexpr Noc() = default;
    constexpr explicit Noc(uint8_t noc) : noc_(noc) {}

    constexpr uint8_t get_noc_id() const { return noc_; }
    TT_SIM_INLINE bool is_local_bank(uint32_t x, uint32_t y) const {
        return tensix_sim::is_this_core(x, y, noc_);
    }
    TT_SIM_INLINE bool is_local_addr(uint64_t address) const {
        return tensix_sim::is_on_this_core(address, noc_);
    }

    template <
        NocOptions options = DEFAULT, uint32_t max_size = kAnySize, bool traced = true, typename Src,
        typename Dst>
    TT_SIM_INLINE void async_read(
        const Src& src, const Dst& dst, uint32_t size, const From<Src>& from, const To<Dst>& to,
        const NocOptVals& values = {}) const {
        if constexpr (has_flag(options, TXN_ID)) {
            noc_async_read_set_trid(values.trid, noc_);
        }
        noc_async_read<max_size>(source<kFar>(src, from), target<kNear>(dst, to), size, noc_);
    }

    template <NocOptions options = DEFAULT, uint32_t max_size = kAnySize, typename Src>
    TT_SIM_INLINE void set_async_read_state(
        const Src& src, uint32_t size, const From<Src>& from, const NocOptVals& values = {}) const {
        noc_async_read_one_packet_set_state(source<kFar>(src, from), size, 0, noc_);
        if constexpr (has_flag(options, TXN_ID)) {
            noc_async_read_set_trid(values.trid, noc_);
        }
    }

    template <NocOptions options = DEFAULT, uint32_t max_size = kAnySize, typename Src, typename Dst>
    TT_SIM_INLINE void async_read_with_state(
        const Src& src, const Dst& dst, uint32_t size, const From<Src>& from, const To<Dst>& to,
        const NocOptVals& = {}) const {
        if constexpr (max_size < kAnySize) {
            noc_async_read_one_packet_with_state(source<kFar>(src, from), target<kNear>(dst, to), 0, noc_);
        } else {
            noc_async_read_with_state(source<kFar>(src, from), target<kNear>(dst, to), size, noc_);
        }
    }

    template <
        NocOptions options = DEFAULT, uint32_t max_size = kAnySize, bool traced = true, typename Src,
        typename Dst>
    TT_SIM_INLINE void async_write(
        const Src& src, const Dst& dst, uint32_t size, const From<Src>& from, const To<Dst>& to,
        const NocOptVals& values = {}) const {
        if constexpr (has_flag(options, TXN_ID)) {
            noc_async_write_set_trid(values.trid, noc_);
        }
        noc_async_write<max_size, traced, has_flag(options, POSTED)>(
            source<kNear>(src, from), target<kFar>(dst, to), size, noc_,
            has_flag(options, CUSTOM_VC) ? values.vc : NOC_UNICAST_WRITE_VC);
    }

    template <NocOptions options = DEFAULT, uint32_t max_size = kAnySize, typename Dst>
    TT_SIM_INLINE void set_async_write_state(
        const Dst& dst, uint32_t size, const To<Dst>& to, const NocOptVals& = {}) const {
        noc_async_write_one_packet_set_state(target<kFar>(dst, to), size, noc_);
    }

    template <NocOptions options = DEFAULT, uint32_t max_size = kAnySize, typename Src, typename Dst>
    TT_SIM_INLINE void async_write_with_state(
        const Src& src, const Dst& dst, uint32_t size, const From<Src>& from, const To<Dst>& to,
        const NocOptVals& = {}) const {
        constexpr bool posted = has_flag(options, POSTED);
        if constexpr (max_size < kAnySize) {
            noc_async_write_one_packet_with_state<posted>(
                source<kNear>(src, from), target<kFar>(dst, to), noc_);
        } else {
            noc_async_write_with_state<posted>(source<kNear>(src, from), target<kFar>(dst, to), size, noc_);
        }
    }

    template <
        NocOptions options = DEFAULT, uint32_t max_size = kAnySize, bool traced = true, typename Src,
        typename Dst>
    TT_SIM_INLINE void async_write_multicast(
        const Src& src, const Dst& dst, uint32_t size, uint32_t count, const From<Src>& from,
        const typename noc_traits_t<Dst>::dst_args_mcast_type& to, bool linked = false) const {
        const uint64_t targets = noc_traits_t<Dst>::template dst_addr_mcast<kFar>(dst, *this, to);
        if constexpr (has_flag(options, MCAST_INCL_SRC)) {
            noc_async_write_multicast_loopback_src(
                source<kNear>(src, from), targets, size, count, linked, noc_);
        } else {
            noc_async_write_multicast<max_size>(source<kNear>(src, from), targets, size, count, linked, noc_);
        }
    }

    template <NocOptions options = DEFAULT, typename Dst>
    TT_SIM_INLINE void inline_dw_write(
        const Dst& dst, uint32_t value, const To<Dst>& to, uint8_t byte_enables = 0xF,
        const NocOptVals& = {}) const {
        noc_inline_dw_write<InlineWriteDst::DEFAULT, has_flag(options, POSTED)>(
            target<kFar>(dst, to), value, byte_enables, noc_);
    }

    // L1 is cleared by reading the firmware's block of zeros, again and again.
    template <typename Dst>
    TT_SIM_INLINE void async_write_zeros(const Dst& dst, uint32_t size, const To<Dst>& to = {}) const {
        const uint64_t zeros = get_noc_addr(MEM_ZEROS_BASE, noc_);
        const uint32_t l1 = target<kNear>(dst, to);
        for (uint32_t done = 0; done < size; done += MEM_ZEROS_SIZE) {
            noc_async_read(zeros, l1 + done, std::min<uint32_t>(size - done, MEM_ZEROS_SIZE), noc_);
        }
    }

    // A page is cleared from `zeros`, a packet's worth of L1 that the kernel has cleared before.
    template <typename Dst, typename Src>
    TT_SIM_INLINE void async_write_zeros(
        const Dst& dst, uint32_t size, const To<Dst>& to, const Src& zeros) const {
        const uint64_t page = target<kFar>(dst, to);
        for (uint32_t done = 0; done < size; done += NOC_MAX_BURST_SIZE) {
            noc_async_write(
                source<kNear>(zeros, {}), page + done, std::min<uint32_t>(size - done, NOC_MAX_BURST_SIZE),
                noc_);
        }
    }

    template <NocOptions options = DEFAULT>
    TT_SIM_INLINE void async_read_barrier(const NocOptVals& values = {}) const {
        has_flag(options, TXN_ID) ? noc_async_read_barrier_with_trid(values.trid, noc_)
                                  : noc_async_read_barrier(noc_);
    }

    template <NocOptions options = DEFAULT>
    TT_SIM_INLINE void async_write_barrier(const NocOptVals& values = {}) const {
        has_flag(options, TXN_ID) ? noc_async_write_barrier_with_trid(values.trid, noc_)
                                  : noc_async_write_barrier(noc_);
    }

    template <NocOptions options = DEFAULT>
    TT_SIM_INLINE void async_writes_flushed(const NocOptVals& values = {}) const {
        if constexpr (has_flag(options, POSTED)) {
            noc_async_posted_writes_flushed(noc_);
        } else if constexpr (has_flag(options, TXN_ID)) {
            noc_async_write_flushed_with_trid(values.trid, noc_);
        } else {
            noc_async_writes_flushed(noc_);
        }
    }

    TT_SIM_INLINE bool is_read_trid_flushed(uint32_t trid) const {
        return ncrisc_noc_read_with_transaction_id_flushed(noc_, trid);
    }
    TT_SIM_INLINE void async_atomic_barrier() const { noc_async_atomic_barrier(noc_); }
    TT_SIM_INLINE void async_full_barrier() const { noc_async_full_barrier(noc_); }
    TT_SIM_INLINE void write_zeros_l1_barrier() const { noc_async_read_barrier(noc_); }
    TT_SIM_INLINE void write_zeros_dram_barrier() const { noc_async_write_barrier(noc_); }

private:
    static constexpr AddressType kFar = AddressType::NOC, kNear = AddressType::LOCAL_L1;

    template <AddressType type, typename End>
    TT_SIM_INLINE auto source(const End& end, const From<End>& from) const {
        return noc_traits_t<End>::template src_addr<type>(end, *this, from);
    }

    template <AddressType type, typename End>
    TT_SIM_INLINE auto target(const End& end, const To<End>& to) const {
        return noc_traits_t<End>::template dst_addr<type>(end, *this, to);
    }

    uint8_t noc_ = noc_index;
};

namespace tensix_sim {

// The traits of an end that is found in the same way as a source and as a target, by `Traits::address`.
template <typename Traits, typename Arguments>
struct EitherEnd {
    using src_args_type = Arguments;
    using dst_args_type = Arguments;

    template <Noc::AddressType type, typename End>
    TT_SIM_INLINE static auto src_addr(const End& end, const Noc& noc, const Arguments& arguments) {
        const auto address = Traits::address(end, arguments, noc.get_noc_id());
        if constexpr (type == Noc::AddressType::LOCAL_L1) {
            return static_cast<uint32_t>(address);
        } else {
            static_assert(sizeof(address) == 8, "this can only be the local end of a transfer");
            return address;
        }
    }

    template <Noc::AddressType type, typename End>
    TT_SIM_INLINE static auto dst_addr(const End& end, const Noc& noc, const Arguments& arguments) {
        return src_addr<type>(end, noc, arguments);
    }
};

}  // namespace tensix_sim
