// Dst as the vector unit sees it, the unit's own registers, and its constants.
#pragma once

#include "sfpi/conditions.h"
#include "sfpi/constants.h"

namespace sfpi {

enum class DataLayout { Default, FSrcB, F32, F16a, F16b, I32, U32, U16, SM32, SM16, M32, LO16, HI16 };
enum class LRegs : uint8_t { LReg0, LReg1, LReg2, LReg3, LReg4, LReg5, LReg6, LReg7 };

namespace impl_ {

// Either way: the two forms of a negative integer differ in all but the sign bit.
TT_SIM_SFPI sfpu_t other_integer_form(sfpu_t lanes) {
    vInt x = lanes;
    v_if(x < 0) { x = 0 - vInt(TT_SIM_VECTOR(copy_sign, 0, x.get(), number(0))); }
    v_endif;
    return x.get();
}

TT_SIM_SFPI sfpu_t to_sign_magnitude(sfpu_t lanes) {
#ifdef ARCH_WORMHOLE
    return other_integer_form(lanes);
#else
    return TT_SIM_VECTOR(to_sign_magnitude, 0, lanes);
#endif
}

// One vector of Dst: 32 elements, from every other column of four rows.
template <DataLayout layout = DataLayout::Default>
class DstVector {
public:
    using Holds = void;

    constexpr DstVector(int row, int modifier) : row_(row), modifier_(modifier) {}

    template <DataLayout other = DataLayout::Default>
    constexpr auto mode(int modifier = -1) const {
        return DstVector<other == DataLayout::Default ? layout : other>(
            row_, modifier < 0 ? modifier_ : modifier);
    }

    template <Vector T>
    TT_SIM_SFPI operator T() const {
        const sfpu_t lanes = TT_SIM_VECTOR(load, access<T>());
        if constexpr (kConvertsItself || !needs_other_form<T>()) {
            return T(lanes);
        } else {
            return T(std::same_as<T, vInt> ? other_integer_form(lanes) : to_sign_magnitude(lanes));
        }
    }

    template <Vector T>
    TT_SIM_SFPI void operator=(const T& x) const {
        sfpu_t lanes = x.get();
        if constexpr (!kConvertsItself && needs_other_form<T>()) {
            lanes = std::same_as<T, vInt> ? to_sign_magnitude(lanes) : other_integer_form(lanes);
        }
        TT_SIM_VECTOR(store, access<T>(), lanes);
    }

    TT_SIM_SFPI void operator=(float x) const { *this = vFloat(x); }
    TT_SIM_SFPI void operator=(sFloat16b x) const { *this = vFloat(x); }
    TT_SIM_SFPI void operator=(const DstVector& other) const {
        const vFloat x = other;
        *this = x;
    }

    template <typename Register>
        requires Vector<typename Register::Holds>
    TT_SIM_SFPI void operator=(const Register& constant) const {
        *this = constant.operator typename Register::Holds();
    }

private:
#ifdef ARCH_WORMHOLE
    static constexpr bool kConvertsItself = true;
    static constexpr int kModifierShift = 14;
#else
    static constexpr bool kConvertsItself = false;
    static constexpr int kModifierShift = 13;
#endif

    template <typename T>
    static constexpr DataLayout layout_of() {
        using enum DataLayout;
        if (layout != Default) {
            return layout;
        }
        if (std::derived_from<T, vFloat>) {
            return std::same_as<T, vFloat16a> ? F16a : std::same_as<T, vFloat16b> ? F16b : FSrcB;
        }
        if (std::derived_from<T, vSMag>) {
            return std::same_as<T, vSMag> ? SM32 : SM16;
        }
        return std::derived_from<T, vUInt16> ? U16 : std::same_as<T, vInt> && kConvertsItself ? SM32 : I32;
    }

    template <typename T>
    static constexpr bool needs_other_form() {
        return layout_of<T>() == (std::same_as<T, vInt> ? DataLayout::SM32 : DataLayout::I32) &&
               (std::same_as<T, vInt> || std::derived_from<T, vSMag>);
    }

    // The lower bits of SFPLOAD and SFPSTORE.
    template <typename T>
    constexpr uint32_t access() const {
        constexpr uint32_t formats[] = {0, 0, 3, 1, 2, 4, 4, 6, 4, 8, 4, 9, 7};  // in the order of DataLayout
        constexpr uint32_t format = kConvertsItself && needs_other_form<T>()
                                        ? SFPLOAD_MOD0_FMT_SM32
                                        : formats[static_cast<int>(layout_of<T>())];
        return format << 16 | modifier_ << kModifierShift | (row_ & 0x3FF);
    }

    int row_, modifier_;
};

struct DstRegFile {
    constexpr DstVector<> operator[](int vector) const {
        return {vector * int{SFP_DESTREG_STRIDE}, SFPLOAD_ADDR_MODE_NOINC};
    }
    TT_SIM_SFPI void operator+=(int vectors) const { TT_SIM_VECTOR(advance, vectors * SFP_DESTREG_STRIDE); }
    TT_SIM_SFPI void operator++() const { *this += 1; }
    TT_SIM_SFPI void operator++(int) const { *this += 1; }
};

struct FreeRegister {
    using Holds = void;
    unsigned number;

    template <Vector T>
    TT_SIM_SFPI operator T() const {
        return T(TT_SIM_VECTOR(register, number));
    }

    TT_SIM_SFPI void operator=(vVal x) const { TT_SIM_VECTOR(set_register, number, x.get()); }
    TT_SIM_SFPI void in_use() const {}
};

struct LRegFile {
    constexpr FreeRegister operator[](LRegs number) const { return {static_cast<unsigned>(number)}; }
};

template <typename T>
struct ConstantRegister {
    using Holds = T;
    unsigned number;

    TT_SIM_SFPI operator T() const { return TT_SIM_VECTOR(register, number); }
    TT_SIM_SFPI void operator=(const auto& x) const { TT_SIM_VECTOR(program, number, T(x).get()); }
};

}  // namespace impl_

inline constexpr impl_::DstRegFile dst_reg;
inline constexpr impl_::LRegFile l_reg;

inline constexpr impl_::ConstantRegister<vFloat> vConst0p8373{8}, vConst0{9}, vConst1{10}, vConstNeg1{11};
inline constexpr impl_::ConstantRegister<vFloat> vConstFloatPrgm0{12}, vConstFloatPrgm1{13},
    vConstFloatPrgm2{14};
inline constexpr impl_::ConstantRegister<vInt> vConstIntPrgm0{12}, vConstIntPrgm1{13}, vConstIntPrgm2{14};
inline constexpr impl_::ConstantRegister<vInt> vConstTileId{15};  // twice the lane's number

// A hint for the vendor's register allocator.
struct lreg_pressure {};

}  // namespace sfpi
