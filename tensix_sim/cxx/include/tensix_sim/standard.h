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

// The vendor's C library has no such macro, and its attention kernels use the name.
#undef M_LN2
