// What a compute kernel has before its first line. One source is built for each of its three threads.
#pragma once

#include "tensix_sim/call.h"

#define ALWI inline __attribute__((always_inline))

// Code inside these is left out of the other two threads' programs.
#ifdef TRISC_UNPACK
#define UNPACK(...) __VA_ARGS__
#else
#define UNPACK(...)
#endif

#ifdef TRISC_MATH
#define MATH(...) __VA_ARGS__
#else
#define MATH(...)
#endif

#ifdef TRISC_PACK
#define PACK(...) __VA_ARGS__
#define TT_SIM_UNPACK_AND_MATH(...)
#else
#define PACK(...)
#define TT_SIM_UNPACK_AND_MATH(...) TT_SIM_CALL(__VA_ARGS__)
#endif

// Stops the run, at the caller's line, if it is reached.
#define TT_SIM_REFUSE(what) TT_SIM_CALL(unsupported, what)

#include "llk_defs.h"

using namespace ckernel;

#include "tensix_sim/compute/instructions.h"
#include "tensix_sim/compute/operands.h"

#include "api/compute/common.h"
#include "tensix_sim/compute/low_level.h"

#ifndef TRISC_UNPACK
#include "tensix_sim/compute/sfpu_calls.h"
#endif
