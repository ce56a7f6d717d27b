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

// Computes a node and returns true, or leaves it alone and returns false.
// `repacked`: src0 holds groups of 8 rows, interleaved by 8 bytes (see repack.h).
// Called from ggml/src/ggml-cpu/ggml-cpu.c, ggml/src/ggml-cpu/repack.cpp
bool hook_lanes_compute(const struct ggml_compute_params * params, struct ggml_tensor * dst, bool repacked);

// The bytes of wdata that it needs for a node.
// Called from ggml/src/ggml-cpu/ggml-cpu.c
size_t hook_lanes_work_size(const struct ggml_tensor * node, int n_threads);

#ifdef __cplusplus
}
#endif
