// Another path to the pages of a tensor.
#pragma once

#include "tensix_sim/pages.h"
