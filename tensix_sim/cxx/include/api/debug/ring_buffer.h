// The watcher's ring buffer is a way to print where printing is too slow. Here it is free.
#pragma once

#include "api/debug/dprint.h"

#define WATCHER_RING_BUFFER_PUSH(value) DPRINT("ring buffer: {:#010x}\n", static_cast<uint32_t>(value))
