// Kernels for AVX2 and AVX-512 that keep one row, or one query, in each lane.
// In a build for another CPU, each hook declines.

#pragma once

#include "ggml.h"

#if defined(__AVX2__) && defined(__FMA__) && defined(__F16C__) &&                                                      \
    (!defined(__AVX512F__) || (defined(__AVX512BW__) && defined(__AVX512DQ__)))
#define GGML_LANE_KERNELS
#endif

#ifdef __cplusplus
extern "C" {
#endif

struct ggml_compute_params;

// Those that return bool do the whole work and return true, or leave it alone and return false.

// `repacked`: src0 holds groups of 8 rows, interleaved by 8 bytes (see repack.h).
// Called from ggml/src/ggml-cpu/ggml-cpu.c, ggml/src/ggml-cpu/repack.cpp
bool hook_lanes_mul_mat(const struct ggml_compute_params * params, struct ggml_tensor * dst, bool repacked);

// Called from ggml/src/ggml-cpu/ggml-cpu.c
bool hook_lanes_attention(const struct ggml_compute_params * params, struct ggml_tensor * dst);

// The bytes of wdata that those two need for a node.
// Called from ggml/src/ggml-cpu/ggml-cpu.c
size_t hook_lanes_work_size(const struct ggml_tensor * node, int n_threads);

// In place of ggml_gemv_q4_K_8x8_q8_K.
// Called from ggml/src/ggml-cpu/repack.cpp
bool hook_lanes_gemv_q4_K(int n, float * s, size_t bs, const void * vx, const void * vy, int nr, int nc);

// In place of ggml_gemm_q4_K_8x8_q8_K.
// Called from ggml/src/ggml-cpu/repack.cpp
bool hook_lanes_gemm_q4_K(int n, float * s, size_t bs, const void * vx, const void * vy, int nr, int nc);

#ifdef __cplusplus
}
#endif
