// What the kernels' files offer to lanes.cpp, which chooses among them.

#pragma once

#include "lanes.h"

namespace lanes {

// matmul.cpp
size_t product_work_size(const ggml_tensor * dst);
bool multiply(const ggml_compute_params * params, ggml_tensor * dst, bool repacked);

// attention-prompt.cpp
size_t tiles_work_size(const ggml_tensor * dst, int n_threads);
bool attend_by_tiles(const ggml_compute_params * params, ggml_tensor * dst);

// attention-token.cpp
size_t blocks_work_size(const ggml_tensor * dst, int n_threads);
bool attend_by_blocks(const ggml_compute_params * params, ggml_tensor * dst);

// rowwise.cpp
bool compute_rows(const ggml_compute_params * params, ggml_tensor * dst);

} // namespace lanes
