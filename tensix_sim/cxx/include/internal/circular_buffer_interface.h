// Another path to get_local_cb_interface.
#pragma once

#include "tensix_sim/buffers.h"
