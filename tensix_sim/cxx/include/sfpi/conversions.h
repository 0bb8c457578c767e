// Conversions between the vector types, and tables of straight lines.
#pragma once

#include "sfpi/functions.h"

namespace sfpi {

enum class RoundMode { Nearest, NearestStochastic, Zero, NearestAway = Nearest, NearestEven = Nearest };

namespace impl_ {

// Older code gives a rounding mode as a number.
struct Rounding {
    constexpr Rounding(RoundMode mode) : mode(static_cast<uint32_t>(mode)) {}
    constexpr Rounding(int mode) : mode(mode) {}
    uint32_t mode;
};

inline constexpr Rounding kByDefault = RoundMode::NearestStochastic;

TT_SIM_SFPI sfpu_t rounded(vVal x, uint32_t kind, Rounding how) {
    return TT_SIM_VECTOR(round, kind | how.mode << 3, x.get());
}

TT_SIM_SFPI vFloat to_float(vVal sign_and_magnitude, Rounding how) {
    if (how.mode != 0) {
        TT_SIM_CALL(unsupported, "stochastic rounding");
    }
    return TT_SIM_VECTOR(to_float, 0, sign_and_magnitude.get());
}

template <typename T>
inline constexpr int kRoundingTo = std::same_as<T, vFloat16a>   ? SFPSTOCHRND_MOD1_FP32_TO_FP16A
                                   : std::same_as<T, vFloat16b> ? SFPSTOCHRND_MOD1_FP32_TO_FP16B
                                   : std::same_as<T, vUInt8>    ? SFPSTOCHRND_MOD1_FP32_TO_UINT8
                                   : std::same_as<T, vSMag8>    ? SFPSTOCHRND_MOD1_FP32_TO_INT8
                                   : std::same_as<T, vUInt16>   ? SFPSTOCHRND_MOD1_FP32_TO_UINT16
                                   : std::same_as<T, vSMag16>   ? SFPSTOCHRND_MOD1_FP32_TO_INT16
                                                                : -1;

}  // namespace impl_

template <impl_::Vector To, impl_::Vector From>
TT_SIM_SFPI To convert(From x, impl_::Rounding how = impl_::kByDefault) {
    if constexpr (std::derived_from<From, To>) {
        return x;
    } else if constexpr (std::derived_from<From, vFloat>) {
        static_assert(impl_::kRoundingTo<To> >= 0, "the vector unit cannot round a float to this type");
        return To(impl_::rounded(x, impl_::kRoundingTo<To>, how));
    } else if constexpr (std::same_as<From, vInt>) {
        return convert<To>(vSMag(impl_::to_sign_magnitude(x.get())), how);
    } else if constexpr (std::derived_from<To, vFloat>) {
        return convert<To>(impl_::to_float(x, how), how);
    } else if constexpr (std::derived_from<From, vSMag>) {
        return To(impl_::other_integer_form(x.get()));
    } else {
        return as<To>(x);
    }
}

// Older spellings. The first takes a sign and a magnitude.
TT_SIM_SFPI vFloat int32_to_float(impl_::vVal x, impl_::Rounding how = impl_::kByDefault) {
    return impl_::to_float(x, how);
}

#define TT_SIM_OLDER_CONVERSION(name, To, As)                                \
    TT_SIM_SFPI As name(vFloat x, impl_::Rounding how = impl_::kByDefault) { \
        return convert<To>(x, how).get();                                    \
    }

TT_SIM_OLDER_CONVERSION(float_to_fp16a, vFloat16a, vFloat)
TT_SIM_OLDER_CONVERSION(float_to_fp16b, vFloat16b, vFloat)
TT_SIM_OLDER_CONVERSION(float_to_uint8, vUInt8, vUInt)
TT_SIM_OLDER_CONVERSION(float_to_int8, vSMag8, vInt)
TT_SIM_OLDER_CONVERSION(float_to_uint16, vUInt16, vUInt)
TT_SIM_OLDER_CONVERSION(float_to_int16, vSMag16, vInt)

// Tables. Each gives slope * |x| + intercept, with the pair for the range that |x| is in.

namespace impl_ {

// The entry nearest to a float. No published source says how the vendor's compiler rounds these.
template <int fraction_bits>
constexpr uint32_t table_entry(float value) {
    constexpr int dropped = 23 - fraction_bits;
    const uint32_t pattern = __builtin_bit_cast(uint32_t, value), sign = pattern >> 31;
    const uint32_t size = ((pattern & 0x7FFFFFFF) + (1 << (dropped - 1))) >> dropped;
    const uint32_t exponent = size >> fraction_bits, fraction = size % (1 << fraction_bits);
    if constexpr (fraction_bits == 4) {
        return exponent < 120 ? 0xFF : sign << 7 | (127 - exponent) << 4 | fraction;
    } else {
        return exponent < 112 ? 0x7C00 : sign << 15 | (exponent - 112) << 10 | fraction;
    }
}

template <int fraction_bits, int Tag = 0>
struct TablePair : vVal {
    TT_SIM_SFPI explicit TablePair(sfpu_t made) : vVal(made) {}
    TT_SIM_SFPI TablePair(float first, float second)
        : vVal(number(
              fraction_bits == 4 ? table_entry<4>(first) << 8 | table_entry<4>(second)
                                 : table_entry<10>(second) << 16 | table_entry<10>(first))) {}
};

inline constexpr uint32_t kEightBitTable = 16;

// The instruction finds the slopes in the registers from 0 on, and the intercepts from 4 on.
TT_SIM_SFPI vFloat look_up(vFloat x, uint32_t table, LutSign sign, auto... entries) {
    unsigned count = 0;
    ((FreeRegister{count + count / 3} = entries, ++count), ...);
    return TT_SIM_VECTOR(look_up, table | (sign == LutSign::Retain ? 4 : 0), x.get());
}

}  // namespace impl_

using vLut8si = impl_::TablePair<4>;       // a slope and an intercept
using vLut16ss = impl_::TablePair<10>;     // two slopes
using vLut16ii = impl_::TablePair<10, 1>;  // two intercepts

// Below 1, below 2, and the rest.
TT_SIM_SFPI vFloat
lut(vFloat x, impl_::vVal low, impl_::vVal middle, impl_::vVal high, LutSign sign = LutSign::Retain) {
    return impl_::look_up(x, impl_::kEightBitTable, sign, low, middle, high);
}

// Below 0.5, 1, 1.5, 2 and 3, and the rest.
TT_SIM_SFPI vFloat
lut(vFloat x, vLut16ss s01, vLut16ii i01, vLut16ss s23, vLut16ii i23, vLut16ss s45, vLut16ii i45,
    LutSign sign = LutSign::Retain) {
    return impl_::look_up(x, 2, sign, s01, s23, s45, i01, i23, i45);
}

// Older spellings. With `mode` 2 the last bound is 4.

TT_SIM_SFPI vFloat lut_sign(vFloat x, vUInt low, vUInt middle, vUInt high) {
    return lut(x, low, middle, high, LutSign::Update);
}

TT_SIM_SFPI vFloat
lut2(vFloat x, vUInt s01, vUInt s23, vUInt s45, vUInt i01, vUInt i23, vUInt i45, int mode = 1) {
    return impl_::look_up(x, mode == 1 ? 2 : 3, LutSign::Retain, s01, s23, s45, i01, i23, i45);
}

TT_SIM_SFPI vFloat
lut2_sign(vFloat x, vUInt s01, vUInt s23, vUInt s45, vUInt i01, vUInt i23, vUInt i45, int mode = 1) {
    return impl_::look_up(x, mode == 1 ? 2 : 3, LutSign::Update, s01, s23, s45, i01, i23, i45);
}

}  // namespace sfpi
