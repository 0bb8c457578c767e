// The vector types, and their arithmetic.
#pragma once

#include <concepts>
#include <cstdint>

#include "tensix_sim/call.h"

#define sfpi_inline inline __attribute__((always_inline))
#define TT_SIM_SFPI [[gnu::nodebug]] TT_SIM_INLINE

// One operation: its name, a detail, and up to three vectors.
#define TT_SIM_VECTOR(name, ...) static_cast<::sfpi::impl_::sfpu_t>(TT_SIM_VALUE(sfpi_##name, __VA_ARGS__))

namespace sfpi {

namespace impl_ {

enum class sfpu_t : uint32_t { kNoValue = 0xFFFFFFFF };

// What the compiler knows of a number that is not a literal.
enum class Known { kNothing = 0, kIsBf16 = 2, kIsShort = 3 };

TT_SIM_SFPI sfpu_t number(uint32_t pattern, Known known = Known::kNothing) {
    return TT_SIM_VECTOR(number, pattern, known);
}

class vVal {
public:
    TT_SIM_SFPI vVal(sfpu_t made = sfpu_t::kNoValue) : made_(made) {}
    vVal(const vVal&) = default;

    // Only the enabled lanes change.
    TT_SIM_SFPI vVal& operator=(const vVal& other) {
        made_ = TT_SIM_VECTOR(assign, 0, other.made_, made_);
        return *this;
    }

    TT_SIM_SFPI sfpu_t get() const { return made_; }

private:
    sfpu_t made_;
};

template <typename T>
concept Vector = std::derived_from<T, vVal>;

template <typename T>
concept Whole = std::is_integral_v<T> || (std::is_enum_v<T> && std::is_convertible_v<T, int>);

template <Whole T>
TT_SIM_SFPI sfpu_t whole(T value) {
    return number(value, sizeof(T) <= 2 ? Known::kIsShort : Known::kNothing);
}

// A vector whose lanes are known to fit a narrower type. `Tag` tells apart those of one base.
template <typename Base, int Tag = 0>
struct Narrow : Base {
    Narrow() = default;
    TT_SIM_SFPI explicit Narrow(sfpu_t made) : Base(made) {}
    template <typename T>
        requires((Vector<T> || !requires { typename T::Holds; }) && std::constructible_from<Base, T>)
    TT_SIM_SFPI explicit Narrow(T value) : Base(value) {}
};

}  // namespace impl_

// 16-bit floats, by their bits. A float is cut short.

struct sFloat16a {
    TT_SIM_SFPI explicit sFloat16a(impl_::Whole auto pattern) : pattern_(pattern) {}
    TT_SIM_SFPI uint32_t get() const { return pattern_; }
    uint16_t pattern_;
};

struct sFloat16b {
    TT_SIM_SFPI explicit sFloat16b(impl_::Whole auto pattern) : pattern_(pattern) {}
    TT_SIM_SFPI explicit sFloat16b(std::floating_point auto value)
        : pattern_(tensix_sim::word(value) >> 16) {}
    TT_SIM_SFPI uint32_t get() const { return pattern_; }
    uint16_t pattern_;
};

using s2vFloat16a = sFloat16a;
using s2vFloat16b = sFloat16b;

struct vFloat : impl_::vVal {
    vFloat() = default;
    TT_SIM_SFPI vFloat(impl_::sfpu_t made) : vVal(made) {}
    TT_SIM_SFPI vFloat(float value) : vVal(impl_::number(tensix_sim::word(value))) {}
    TT_SIM_SFPI vFloat(sFloat16b value) : vVal(impl_::number(value.get() << 16, impl_::Known::kIsBf16)) {}
    TT_SIM_SFPI vFloat(sFloat16a value)
        : vVal(
              impl_::number(
                  (value.get() & 0x8000) << 16 | ((value.get() & 0x7FFF) + (112 << 10)) << 13,
                  impl_::Known::kIsShort)) {}
};

struct vUInt;

struct vInt : impl_::vVal {
    vInt() = default;
    TT_SIM_SFPI vInt(impl_::sfpu_t made) : vVal(made) {}
    TT_SIM_SFPI vInt(impl_::Whole auto value) : vVal(impl_::whole(value)) {}
    TT_SIM_SFPI vInt(const std::derived_from<vUInt> auto& other) : vVal(other.get()) {}
};

struct vUInt : impl_::vVal {
    vUInt() = default;
    TT_SIM_SFPI vUInt(impl_::sfpu_t made) : vVal(made) {}
    TT_SIM_SFPI vUInt(impl_::Whole auto value) : vVal(impl_::whole(value)) {}
    TT_SIM_SFPI vUInt(const std::same_as<vInt> auto& other) : vVal(other.get()) {}
};

// A sign and a magnitude.
struct vSMag : impl_::vVal {
    vSMag() = default;
    TT_SIM_SFPI explicit vSMag(impl_::sfpu_t made) : vVal(made) {}
    TT_SIM_SFPI explicit vSMag(uint32_t pattern) : vVal(impl_::number(pattern)) {}
};

using vFloat16a = impl_::Narrow<vFloat, 0>;
using vFloat16b = impl_::Narrow<vFloat, 1>;
using vMag = impl_::Narrow<vUInt>;  // its top bit is clear
using vUInt16 = impl_::Narrow<vMag>;
using vUInt8 = impl_::Narrow<vUInt16>;
using vSMag16 = impl_::Narrow<vSMag>;
using vSMag8 = impl_::Narrow<vSMag16>;

template <impl_::Vector T>
TT_SIM_SFPI T as(impl_::vVal x) {
    return T(x.get());
}

template <impl_::Vector T>
TT_SIM_SFPI T reinterpret(impl_::vVal x) {
    return T(x.get());
}

// Floats

TT_SIM_SFPI vFloat operator+(vFloat x) { return x; }
TT_SIM_SFPI vFloat operator-(vFloat x) { return TT_SIM_VECTOR(negate, 0, x.get()); }
TT_SIM_SFPI vFloat operator+(vFloat x, vFloat y) { return TT_SIM_VECTOR(add, 0, x.get(), y.get()); }
TT_SIM_SFPI vFloat operator-(vFloat x, vFloat y) { return x + -y; }
TT_SIM_SFPI vFloat operator*(vFloat x, vFloat y) { return TT_SIM_VECTOR(multiply, 0, x.get(), y.get()); }

TT_SIM_SFPI vFloat& operator+=(vFloat& x, vFloat y) { return x = x + y; }
TT_SIM_SFPI vFloat& operator*=(vFloat& x, vFloat y) { return x = x * y; }
TT_SIM_SFPI vFloat& operator-=(vFloat& x, vFloat y) {
#ifdef ARCH_WORMHOLE
    return x = TT_SIM_VECTOR(mad, 0, vFloat(-1.0f).get(), y.get(), x.get());
#else
    return x = x - y;
#endif
}

// Integers. One operand may be a number or a register, and the other says what the result is.

namespace impl_ {

template <typename T>
concept Integers = std::derived_from<T, vInt> || std::derived_from<T, vUInt> || std::derived_from<T, vSMag>;

template <typename T>
concept IntegerRegister = std::same_as<typename T::Holds, vInt>;

template <typename T>
concept Untyped = Whole<T> || std::is_void_v<typename T::Holds>;

template <typename X, typename Y>
concept IntegerPair = (Integers<X> || IntegerRegister<X> || Untyped<X>) &&
                      (Integers<Y> || IntegerRegister<Y> || Untyped<Y>) && !(Untyped<X> && Untyped<Y>);

template <typename T>
concept Signed = std::same_as<T, vInt> || IntegerRegister<T>;

template <typename T>
concept Magnitudes = std::derived_from<T, vMag>;

template <typename X, typename Y>
using Sum = std::conditional_t<
    (Signed<X> && (!Integers<Y> || Signed<Y> || Magnitudes<Y>)) ||
        (Signed<Y> && (!Integers<X> || Magnitudes<X>)),
    vInt, vUInt>;

template <typename X, typename Y>
using Bits = std::conditional_t<(Signed<X> || Untyped<X>) && (Signed<Y> || Untyped<Y>), vInt, vUInt>;

// The lanes of an operand. A register that has no type of its own is read as `As`.
template <typename As, typename T>
TT_SIM_SFPI sfpu_t lanes(const T& x) {
    if constexpr (Vector<T>) {
        return x.get();
    } else if constexpr (Whole<T>) {
        return whole(x);
    } else {
        const std::conditional_t<IntegerRegister<T>, vInt, As> read = x;
        return read.get();
    }
}

}  // namespace impl_

#define TT_SIM_INTEGER_OPERATOR(symbol, name, ...)                                                      \
    template <typename X, typename Y>                                                                   \
        requires impl_::IntegerPair<X, Y>                                                               \
    TT_SIM_SFPI auto operator symbol(const X& x, const Y& y) {                                          \
        using Result = __VA_ARGS__;                                                                     \
        const auto left = impl_::lanes<impl_::Sum<X, Y>>(x), right = impl_::lanes<impl_::Sum<X, Y>>(y); \
        return Result(TT_SIM_VECTOR(name, 0, left, right));                                             \
    }                                                                                                   \
    template <impl_::Integers X>                                                                        \
    TT_SIM_SFPI X& operator symbol## = (X & x, const auto& y) {                                         \
        return x = as<X>(x symbol y);                                                                   \
    }

TT_SIM_INTEGER_OPERATOR(+, plus, impl_::Sum<X, Y>)
TT_SIM_INTEGER_OPERATOR(-, minus, impl_::Sum<X, Y>)
TT_SIM_INTEGER_OPERATOR(|, or, impl_::Bits<X, Y>)
TT_SIM_INTEGER_OPERATOR(^, xor, impl_::Bits<X, Y>)
TT_SIM_INTEGER_OPERATOR(&, and, std::conditional_t<impl_::Magnitudes<X>, vMag, impl_::Bits<X, Y>>)

template <impl_::Integers X>
TT_SIM_SFPI auto operator-(X x) {
    return 0 - x;
}

template <impl_::Integers X>
TT_SIM_SFPI auto operator~(X x) {
    return impl_::Bits<X, X>(TT_SIM_VECTOR(not, 0, x.get()));
}

template <impl_::Integers X>
TT_SIM_SFPI auto operator<<(X x, const auto& count) {
    return impl_::Bits<X, X>(TT_SIM_VECTOR(shift, 0, x.get(), impl_::lanes<vUInt>(count)));
}

template <impl_::Integers X>
TT_SIM_SFPI auto operator>>(X x, const auto& count) {
    const auto leftwards = impl_::lanes<vUInt>(0 - count);
    if constexpr (impl_::Signed<X>) {
#ifdef ARCH_WORMHOLE
        static_assert(false, "Wormhole has no arithmetic shift: shift a vUInt");
#endif
        return vInt(TT_SIM_VECTOR(signed_shift, 0, x.get(), leftwards));
    } else {
        return std::conditional_t<impl_::Magnitudes<X>, vMag, vUInt>(
            TT_SIM_VECTOR(shift, 0, x.get(), leftwards));
    }
}

template <impl_::Integers X>
TT_SIM_SFPI X& operator<<=(X& x, const auto& count) {
    return x = as<X>(x << count);
}

template <impl_::Integers X>
TT_SIM_SFPI X& operator>>=(X& x, const auto& count) {
    return x = as<X>(x >> count);
}

#define TT_SIM_STEP_OPERATOR(symbol, step)     \
    template <impl_::Vector X>                 \
    TT_SIM_SFPI X operator symbol(X& x) {      \
        return x step 1;                       \
    }                                          \
    template <impl_::Vector X>                 \
    TT_SIM_SFPI X operator symbol(X& x, int) { \
        const X before = x;                    \
        x step 1;                              \
        return before;                         \
    }

TT_SIM_STEP_OPERATOR(++, +=)
TT_SIM_STEP_OPERATOR(--, -=)

}  // namespace sfpi

// The compiler's own functions that the vendor's code calls directly.

TT_SIM_SFPI auto __builtin_rvtt_sfpmad(
    sfpi::impl_::sfpu_t x, sfpi::impl_::sfpu_t y, sfpi::impl_::sfpu_t z, unsigned negated) {
    x = negated & 1 ? TT_SIM_VECTOR(negate, 0, x) : x;
    z = negated & 2 ? TT_SIM_VECTOR(negate, 0, z) : z;
    return TT_SIM_VECTOR(mad, 0, x, y, z);
}

// All ones where x is greater than y.
TT_SIM_SFPI auto __builtin_rvtt_sfpgt(sfpi::impl_::sfpu_t x, sfpi::impl_::sfpu_t y, unsigned) {
    return TT_SIM_VECTOR(greater, 0, x, y);
}
