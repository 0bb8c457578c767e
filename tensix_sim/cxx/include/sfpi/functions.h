// The fields of a float, and the unit's other instructions.
#pragma once

#include <utility>

#include "sfpi/registers.h"

namespace sfpi {

enum class ExponentMode { Unbiased, Biased, Debias = Unbiased, NoDebias = Biased };
enum class MantissaMode { FractionOnly, WithUnitBit, ImplicitOne = WithUnitBit };
enum class LZMode { All, IgnoreSign };
enum class ShiftMode { Logical, Arithmetic };
enum class FractionalHalf { Low, High };
enum class LutSign { Update, Retain };

TT_SIM_SFPI vInt exexp(vFloat x, ExponentMode mode = ExponentMode::Unbiased) {
    return TT_SIM_VECTOR(exponent, 0, x.get(), impl_::number(mode == ExponentMode::Biased ? 0 : 127));
}

TT_SIM_SFPI vMag exman(vFloat x, MantissaMode mode = MantissaMode::FractionOnly) {
    return vMag(
        TT_SIM_VECTOR(fraction, 0, x.get(), impl_::number(mode == MantissaMode::WithUnitBit ? 1 << 23 : 0)));
}

TT_SIM_SFPI vUInt exsgn(impl_::vVal x) { return as<vUInt>(x) >> 31; }
TT_SIM_SFPI vInt exexp_nodebias(vFloat x) { return exexp(x, ExponentMode::Biased); }
TT_SIM_SFPI vInt exman8(vFloat x) { return exman(x, MantissaMode::WithUnitBit); }
TT_SIM_SFPI vInt exman9(vFloat x) { return exman(x); }

TT_SIM_SFPI vFloat copyexp(vFloat x, vFloat from) {
    return TT_SIM_VECTOR(copy_exponent, 0, x.get(), from.get());
}
TT_SIM_SFPI vFloat copyman(vFloat x, vFloat from) {
    return TT_SIM_VECTOR(set_fraction, 0, x.get(), from.get());
}
TT_SIM_SFPI vFloat addexp(vFloat x, int amount) {
    return TT_SIM_VECTOR(add_to_exponent, 0, x.get(), impl_::number(amount));
}

template <typename T>
TT_SIM_SFPI vFloat setexp(vFloat x, const T& exponent) {
    if constexpr (std::derived_from<T, vFloat>) {
        return copyexp(x, exponent);
    } else {
        return TT_SIM_VECTOR(set_exponent, 0, x.get(), impl_::lanes<vInt>(exponent));
    }
}

// A number gives the fraction's upper 12 bits.
template <typename T>
TT_SIM_SFPI vFloat setman(vFloat x, const T& fraction) {
    if constexpr (impl_::Whole<T>) {
        return copyman(x, impl_::number(fraction << 11));
    } else {
        return copyman(x, impl_::lanes<vUInt>(fraction));
    }
}

template <impl_::Vector T>
TT_SIM_SFPI auto copysgn(T x, impl_::vVal from) {
    using Result = std::conditional_t<std::derived_from<T, vUInt>, vSMag, T>;
    return Result(TT_SIM_VECTOR(copy_sign, 0, x.get(), from.get()));
}

TT_SIM_SFPI auto setsgn(impl_::Vector auto x, int sign) { return copysgn(x, impl_::number(sign << 31)); }
TT_SIM_SFPI auto setsgn(impl_::Vector auto x, impl_::vVal from) { return copysgn(x, from); }
TT_SIM_SFPI auto setsgn2(impl_::Vector auto x, impl_::vVal lowest_bit) {
    return copysgn(x, as<vUInt>(lowest_bit) << 31);
}

TT_SIM_SFPI vFloat abs(vFloat x) { return TT_SIM_VECTOR(absolute, 0, x.get()); }
TT_SIM_SFPI vMag abs(std::same_as<vInt> auto x) { return vMag(TT_SIM_VECTOR(size, 0, x.get())); }
TT_SIM_SFPI vMag abs(std::derived_from<vSMag> auto x) { return as<vMag>(setsgn(x, 0)); }

TT_SIM_SFPI vMag lz(impl_::vVal x, LZMode mode = LZMode::All) {
    return vMag(
        TT_SIM_VECTOR(leading_zeros, 0, mode == LZMode::All ? x.get() : setsgn(as<vSMag>(x), 0).get()));
}

// Left, or by a negative count right.
template <impl_::Integers T>
TT_SIM_SFPI auto shft(
    T x, const auto& count, ShiftMode mode = impl_::Signed<T> ? ShiftMode::Arithmetic : ShiftMode::Logical) {
    const auto lanes = impl_::lanes<vInt>(count);
#ifndef ARCH_WORMHOLE
    if (mode == ShiftMode::Arithmetic) {
        return impl_::Bits<T, T>(TT_SIM_VECTOR(signed_shift, 0, x.get(), lanes));
    }
#endif
    return impl_::Bits<T, T>(TT_SIM_VECTOR(shift, 0, x.get(), lanes));
}

TT_SIM_SFPI vBool is_finite(vFloat x) { return exexp_nodebias(x) < 255; }
TT_SIM_SFPI vBool is_inf(vFloat x) { return exexp_nodebias(x) >= 255 && exman(x) == 0; }
TT_SIM_SFPI vBool is_nan(vFloat x) { return exexp_nodebias(x) >= 255 && exman(x) != 0; }
TT_SIM_SFPI vBool is_zero(vFloat x) { return (as<vUInt>(x) << 1) == 0; }
TT_SIM_SFPI vBool is_neg(vFloat x) { return lz(x) == 0; }
TT_SIM_SFPI vBool is_pos(vFloat x) { return lz(x) != 0; }

// Order, by sign and magnitude

template <impl_::Vector T>
TT_SIM_SFPI std::pair<T, T> min_max(T x, T y) {
    return {T(TT_SIM_VECTOR(minimum, 0, x.get(), y.get())), T(TT_SIM_VECTOR(maximum, 0, x.get(), y.get()))};
}

TT_SIM_SFPI vFloat min(vFloat x, vFloat y) { return min_max(x, y).first; }
TT_SIM_SFPI vFloat max(vFloat x, vFloat y) { return min_max(x, y).second; }
TT_SIM_SFPI vSMag min(std::same_as<vSMag> auto x, vSMag y) { return min_max(x, y).first; }
TT_SIM_SFPI vSMag max(std::same_as<vSMag> auto x, vSMag y) { return min_max(x, y).second; }

// Among patterns with the top bit set, that order is the unsigned one backwards.
template <bool smaller>
TT_SIM_SFPI vUInt unsigned_extreme(vUInt x, unsigned bound) {
    const bool flips = static_cast<int>(bound) >= 0;
    const auto both = min_max(as<vSMag>(flips ? ~x : x), vSMag(flips ? ~bound : bound));
    const auto chosen = as<vUInt>(smaller == flips ? both.first : both.second);
    return flips ? ~chosen : chosen;
}

TT_SIM_SFPI vUInt min(std::derived_from<vUInt> auto x, unsigned bound) {
    return unsigned_extreme<true>(x, bound);
}
TT_SIM_SFPI vUInt max(std::derived_from<vUInt> auto x, unsigned bound) {
    return unsigned_extreme<false>(x, bound);
}

TT_SIM_SFPI auto clamp(const auto& x, const auto& low, const auto& high) {
    return sfpi::min(sfpi::max(x, low), high);
}
TT_SIM_SFPI vFloat symmetric_clamp(vFloat x, float bound) { return copysgn(min(abs(x), bound), x); }

template <impl_::Vector T>
TT_SIM_SFPI void vec_min_max(T& smaller, T& larger) {
    const auto both = min_max(smaller, larger);
    smaller = both.first;
    larger = both.second;
}

template <impl_::Vector T>
TT_SIM_SFPI void vec_swap(T& x, T& y) {
    const T first = x;
    x = y;
    y = first;
}

// Lowest power first.
TT_SIM_SFPI vFloat polynomial(vFloat x, const auto& first, const auto&... rest) {
    if constexpr (sizeof...(rest) == 0) {
        return first;
    } else {
        return x * polynomial(x, rest...) + vFloat(first);
    }
}

// Across lanes, which lie in four rows of eight

TT_SIM_SFPI impl_::sfpu_t subvec_shflror1(impl_::vVal x) { return TT_SIM_VECTOR(rotate, 0, x.get()); }

template <impl_::Vector T>
TT_SIM_SFPI void subvec_transp(T& a, T& b, T& c, T& d) {
    constexpr uint32_t kTranspose = 0x8C000000;
    T* const four[] = {&a, &b, &c, &d};
    for (unsigned number = 0; number < 4; ++number) {
        impl_::FreeRegister{number} = *four[number];
    }
    tensix_sim::issue(kTranspose);
    for (unsigned number = 0; number < 4; ++number) {
        const T moved = impl_::FreeRegister{number};
        *four[number] = moved;
    }
}

#ifndef ARCH_WORMHOLE

// Seven bits of 1 / x.
TT_SIM_SFPI vFloat approx_recip(vFloat x) { return TT_SIM_VECTOR(reciprocal, 0, x.get()); }

// 23 bits of the product of the operands' lowest 23.
TT_SIM_SFPI vMag fractional_mul(impl_::vVal x, impl_::vVal y, FractionalHalf half = FractionalHalf::Low) {
    return vMag(
        half == FractionalHalf::Low ? TT_SIM_VECTOR(lower_product, 0, x.get(), y.get())
                                    : TT_SIM_VECTOR(upper_product, 0, x.get(), y.get()));
}

#endif

}  // namespace sfpi
