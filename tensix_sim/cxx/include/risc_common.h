// Another path to the RISC-V core's own calls.
#pragma once

#include "tensix_sim/core.h"
