// Comparisons, and v_if and its kin, which enable only some lanes.
#pragma once

#include "sfpi/vectors.h"

namespace sfpi {

namespace impl_ {

enum Relation : uint32_t { kLess, kAtLeast, kEqual, kUnequal, kGreater, kAtMost };
inline constexpr uint32_t kOfFloats = 8, kOfMagnitudes = 16, kWithANumber = 32;

}  // namespace impl_

struct vBool {
    TT_SIM_SFPI explicit vBool(impl_::sfpu_t made) : made_(made) {}
    TT_SIM_SFPI vBool(const impl_::Integers auto& x)
        : made_(TT_SIM_VECTOR(compare, impl_::kUnequal | impl_::kWithANumber, x.get(), impl_::number(0))) {}
    impl_::sfpu_t made_;
};

TT_SIM_SFPI vBool operator&&(vBool x, vBool y) { return vBool(TT_SIM_VECTOR(both, 0, x.made_, y.made_)); }
TT_SIM_SFPI vBool operator||(vBool x, vBool y) { return vBool(TT_SIM_VECTOR(either, 0, x.made_, y.made_)); }
TT_SIM_SFPI vBool operator!(vBool x) { return vBool(TT_SIM_VECTOR(opposite, 0, x.made_)); }

// A promise that two integers are within 2^31 of each other. Integer comparisons here always assume it.
TT_SIM_SFPI vBool nearby(vBool x) { return x; }

#define TT_SIM_COMPARISON(symbol, relation)                                                             \
    TT_SIM_SFPI vBool operator symbol(vFloat x, vFloat y) {                                             \
        return vBool(TT_SIM_VECTOR(compare, impl_::relation | impl_::kOfFloats, x.get(), y.get()));     \
    }                                                                                                   \
    TT_SIM_SFPI vBool operator symbol(vFloat x, float y) {                                              \
        constexpr uint32_t how = impl_::relation | impl_::kOfFloats | impl_::kWithANumber;              \
        return vBool(TT_SIM_VECTOR(compare, how, x.get(), vFloat(y).get()));                            \
    }                                                                                                   \
    template <typename X, typename Y>                                                                   \
        requires impl_::IntegerPair<X, Y>                                                               \
    TT_SIM_SFPI vBool operator symbol(const X& x, const Y& y) {                                         \
        constexpr uint32_t how = impl_::relation | std::derived_from<X, vSMag> * impl_::kOfMagnitudes | \
                                 impl_::Whole<Y> * impl_::kWithANumber;                                 \
        const auto left = impl_::lanes<impl_::Sum<X, Y>>(x), right = impl_::lanes<impl_::Sum<X, Y>>(y); \
        return vBool(TT_SIM_VECTOR(compare, how, left, right));                                         \
    }

TT_SIM_COMPARISON(<, kLess)
TT_SIM_COMPARISON(>=, kAtLeast)
TT_SIM_COMPARISON(==, kEqual)
TT_SIM_COMPARISON(!=, kUnequal)
TT_SIM_COMPARISON(>, kGreater)
TT_SIM_COMPARISON(<=, kAtMost)

namespace impl_ {

// The lanes that were enabled come back when it goes out of scope.
class Branch {
public:
    TT_SIM_SFPI ~Branch() {
        for (; depth_ > 0; --depth_) {
            TT_SIM_VECTOR(pop, 0);
        }
    }

    TT_SIM_SFPI Branch& open() {
        ++depth_;
        TT_SIM_VECTOR(push, 0);
        return *this;
    }

    TT_SIM_SFPI Branch& otherwise() {
        TT_SIM_VECTOR(else, 0);
        return *this;
    }

    TT_SIM_SFPI void only(vBool condition) { TT_SIM_VECTOR(if, 0, condition.made_); }

private:
    unsigned depth_ = 0;
};

}  // namespace impl_

}  // namespace sfpi

// clang-format off
#define v_if(condition) { ::sfpi::impl_::Branch v_branch; v_branch.open().only(condition); {
#define v_elseif(condition) } v_branch.otherwise().open().only(condition); {
#define v_else } v_branch.otherwise(); {
#define v_endif } }

// Each v_and narrows the lanes further, until the block ends.
#define v_block { ::sfpi::impl_::Branch v_branch; v_branch.open();
#define v_and(condition) v_branch.only(condition)
#define v_endblock }
// clang-format on
