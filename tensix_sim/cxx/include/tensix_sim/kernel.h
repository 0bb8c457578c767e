// What every kernel has before its first line.
#pragma once

#include "tensix_sim/call.h"
#include "internal/risc_attribs.h"

#include "api/alignment.h"
#include "core_config.h"
#include "dev_mem_map.h"
#include "hostdevcommon/common_values.hpp"
#include "hostdevcommon/kernel_structs.h"
#include "noc/noc_parameters.h"
#include "tensix_types.h"

#include "api/compile_time_args.h"
#include "api/debug/assert.h"
#include "api/debug/device_print.h"
#include "api/debug/kernel_profiler.hpp"
#include "api/debug/waypoint.h"
#include "tensix_sim/arguments.h"
#include "tensix_sim/buffers.h"
#include "tensix_sim/core.h"
