// The reader's and the writer's API, as free functions.
#pragma once

#ifdef COMPILE_FOR_TRISC
#error "a compute kernel has no NoC: dataflow_api.h is for the reader and the writer"
#endif

#include "chlkc_descriptors.h"

#include "api/tensor/tensor_accessor.h"
#include "noc_nonblocking_api.h"
#include "tensix_sim/buffers.h"
#include "tensix_sim/semaphores.h"
#include "tensix_sim/stateful_transfers.h"
#include "tensix_sim/transfers.h"

#define DATA_FORMATS_DEFINED

constexpr int32_t get_tile_size(int32_t cb) { return unpack_tile_size[cb]; }
constexpr uint32_t get_tile_hw(int32_t cb) { return unpack_tile_r_dim[cb] * unpack_tile_c_dim[cb]; }
constexpr uint32_t get_tile_num_faces(int32_t cb) { return unpack_tile_num_faces[cb]; }
constexpr DataFormat get_dataformat(int32_t cb) { return static_cast<DataFormat>(unpack_src_format[cb]); }
