// The part of L1 that the firmware fills with zeros.
#pragma once

#define MEM_ZEROS_SIZE 512
#ifdef ARCH_BLACKHOLE
#define MEM_ZEROS_BASE 13536
#else
#define MEM_ZEROS_BASE 13344
#endif
