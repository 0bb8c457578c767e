// The vendor's header has a GCC attribute where clang takes none. It only asks for inlining.
#pragma once

#pragma push_macro("__attribute__")
#define __attribute__(attributes)
#include_next "ckernel_sfpu_polygamma.h"
#pragma pop_macro("__attribute__")
