// The C++ library that kernels may use without asking, as under the vendor's firmware. It is precompiled.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

// The vendor's C library has no such macros, and its kernels use the names.
#undef M_E
#undef M_LN2
#undef M_LN10
#undef M_PI
#undef M_SQRT2
