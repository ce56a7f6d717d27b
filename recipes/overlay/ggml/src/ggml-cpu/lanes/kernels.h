// What the kernels' files offer to lanes.cpp, which chooses among them.

#pragma once

#include "lanes.h"

#if defined(GGML_LANE_KERNELS) && defined(__AVX512VNNI__)
#define GGML_LANE_KERNELS_AVX512_VNNI
#endif

namespace lanes {

// matmul.cpp
size_t panels_work_size(const ggml_tensor * dst);
bool mul_mat_by_panels(const ggml_compute_params * params, ggml_tensor * dst, bool repacked);

// attention-prompt.cpp
size_t tiles_work_size(const ggml_tensor * dst, int n_threads);
bool attend_by_tiles(const ggml_compute_params * params, ggml_tensor * dst);

// attention-token.cpp
size_t blocks_work_size(const ggml_tensor * dst, int n_threads);
bool attend_by_blocks(const ggml_compute_params * params, ggml_tensor * dst);

// q4-k-avx2.cpp or q4-k-vnni.cpp. `nc` rows of repacked weights, times one row of inputs or `nr` rows.
void gemv_q4_K(int n, float * s, const void * vx, const void * vy, int nc);
void gemm_q4_K(int n, float * s, size_t bs, const void * vx, const void * vy, int nr, int nc);

} // namespace lanes
