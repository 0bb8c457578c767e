// SFPI, the C++ interface to the vector unit. The names are Tenstorrent's.
//
// A vector here is only a number, which says what operation made it. Each operation tells the simulator of
// itself, and the simulator does what the vendor's compiler and the unit would do: see cxx/sfpi/.
#pragma once

#include "lltt.h"

#include "sfpi/constants.h"
#include "sfpi/vectors.h"
#include "sfpi/conditions.h"
#include "sfpi/registers.h"
#include "sfpi/functions.h"
#include "sfpi/conversions.h"
