// Another path to the address generators.
#pragma once

#include "tensix_sim/address_generators.h"
