// What the host has told a compute kernel about its buffers.
#pragma once

#include <cstdint>

#include "chlkc_descriptors.h"

constexpr uint32_t get_operand_id(uint32_t cb) { return cb; }
constexpr uint32_t get_output_id(uint32_t cb) { return cb; }

#ifdef TRISC_PACK
constexpr uint32_t get_output_src_format(uint32_t cb) { return pack_src_format[cb]; }
constexpr uint32_t get_output_dst_format(uint32_t cb) { return pack_dst_format[cb]; }
constexpr uint32_t get_output_num_faces(uint32_t cb) { return pack_tile_num_faces[cb]; }
constexpr uint32_t get_output_face_r_dim(uint32_t cb) { return pack_tile_face_r_dim[cb]; }
constexpr uint32_t get_output_tile_r_dim(uint32_t cb) { return pack_tile_r_dim[cb]; }
constexpr uint32_t get_output_tile_c_dim(uint32_t cb) { return pack_tile_c_dim[cb]; }
#else
constexpr uint32_t get_operand_src_format(uint32_t cb) { return unpack_src_format[cb]; }
constexpr uint32_t get_operand_dst_format(uint32_t cb) { return unpack_dst_format[cb]; }
constexpr uint32_t get_operand_num_faces(uint32_t cb) { return unpack_tile_num_faces[cb]; }
constexpr uint32_t get_operand_face_r_dim(uint32_t cb) { return unpack_tile_face_r_dim[cb]; }
constexpr uint32_t get_operand_tile_r_dim(uint32_t cb) { return unpack_tile_r_dim[cb]; }
constexpr uint32_t get_operand_tile_c_dim(uint32_t cb) { return unpack_tile_c_dim[cb]; }
#endif
