// The pages of a tensor or of a shard, for a range-based `for`.
#pragma once

#include <cstdint>

#include "tensix_sim/call.h"

namespace tensor_accessor {

class Page {
public:
    constexpr Page(uint64_t address, uint32_t page) : address_(address), page_(page) {}
    constexpr uint64_t noc_addr() const { return address_; }
    constexpr uint32_t page_id() const { return page_; }

private:
    uint64_t address_;
    uint32_t page_;
};

inline constexpr uint32_t kPadding = UINT32_MAX;  // the id of a shard's page that lies outside the tensor

// `find(place)` gives the page at each place from `first` to before `end`.
template <typename Find>
class PageRange {
public:
    class Iterator {
    public:
        TT_SIM_INLINE Iterator(const Find& find, uint32_t place, uint32_t end)
            : find_(find), place_(place), end_(end) {
            settle();
        }

        const Page& operator*() const { return page_; }
        const Page* operator->() const { return &page_; }
        uint32_t page_id() const { return page_.page_id(); }
        bool operator==(const Iterator& other) const { return place_ == other.place_; }
        bool operator<(const Iterator& other) const { return place_ < other.place_; }

        TT_SIM_INLINE Iterator& operator+=(uint32_t steps) {
            place_ = std::min(place_ + steps, end_);
            settle();
            return *this;
        }
        TT_SIM_INLINE Iterator& operator++() { return *this += 1; }
        TT_SIM_INLINE Iterator operator+(uint32_t steps) const { return Iterator(*this) += steps; }
        TT_SIM_INLINE Iterator operator++(int) {
            const Iterator before = *this;
            *this += 1;
            return before;
        }

    private:
        TT_SIM_INLINE void settle() {
            while (place_ < end_ && (page_ = find_(place_)).page_id() == kPadding) {
                ++place_;
            }
        }

        Find find_;
        uint32_t place_, end_;
        Page page_{0, 0};
    };

    PageRange(Find find, uint32_t first, uint32_t end) : find_(find), first_(first), end_(end) {}
    TT_SIM_INLINE Iterator begin() const { return {find_, std::min(first_, end_), end_}; }
    TT_SIM_INLINE Iterator end() const { return {find_, end_, end_}; }

private:
    Find find_;
    uint32_t first_, end_;
};

}  // namespace tensor_accessor
