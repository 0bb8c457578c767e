// Another path to TileSlice.
#pragma once

#include "api/debug/dprint.h"
