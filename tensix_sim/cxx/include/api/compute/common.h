// The calls that every compute kernel has.
#pragma once

#include "api/compute/compute_kernel_hw_startup.h"
#include "api/compute/pack.h"
#include "api/compute/reconfig_data_format.h"
#include "api/compute/reg_api.h"

// Under the watcher, Metalium compares each call's buffers with the latched formats. Here the checks do.
template <typename... Buffers>
ALWI void state_configure(Buffers...) {}
