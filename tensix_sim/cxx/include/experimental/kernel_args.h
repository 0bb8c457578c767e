// Metal 2.0's arguments, which the host names in a header that it generates: `get_arg(args::num_tiles)`.
#pragma once

#include <cstdint>

#include "tensix_sim/arguments.h"

#ifdef COMPILE_FOR_TRISC
#include "api/compute/common.h"
#endif

#define TT_KERNEL static FORCE_INLINE

namespace experimental {

template <typename T>
struct RtaArg {
    uint32_t byte_offset;
};

template <typename T>
struct CrtaArg {
    uint32_t byte_offset;
};

template <typename T>
struct CtaVal {
    T value;
};

template <typename T>
TT_SIM_INLINE T get_arg(RtaArg<T> argument) {
    return get_arg_val<T>(argument.byte_offset / 4);
}

template <typename T>
TT_SIM_INLINE T get_arg(CrtaArg<T> argument) {
    return get_common_arg_val<T>(argument.byte_offset / 4);
}

template <typename T>
constexpr T get_arg(CtaVal<T> argument) {
    return argument.value;
}

}  // namespace experimental
