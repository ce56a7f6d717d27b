// Chooses the kernel for each hook.

#include "ggml-cpu-impl.h"
#include "kernels.h"

#ifdef GGML_LANE_KERNELS

bool hook_lanes_mul_mat(const ggml_compute_params * params, ggml_tensor * dst, bool repacked) {
    return !params->use_ref && lanes::mul_mat_by_panels(params, dst, repacked);
}

bool hook_lanes_attention(const ggml_compute_params * params, ggml_tensor * dst) {
    return !params->use_ref && (lanes::attend_by_tiles(params, dst) || lanes::attend_by_blocks(params, dst));
}

size_t hook_lanes_work_size(const ggml_tensor * node, int n_threads) {
    if (node->op == GGML_OP_FLASH_ATTN_EXT) {
        const size_t tiles = lanes::tiles_work_size(node, n_threads), blocks = lanes::blocks_work_size(node, n_threads);
        return tiles > blocks ? tiles : blocks;
    }
    return node->op == GGML_OP_MUL_MAT ? lanes::panels_work_size(node) : 0;
}

bool hook_lanes_gemv_q4_K(int n, float * s, size_t, const void * vx, const void * vy, int nr, int nc) {
    if (nr == 1) {
        lanes::gemv_q4_K(n, s, vx, vy, nc);
    }
    return nr == 1;
}

#else

bool hook_lanes_mul_mat(const ggml_compute_params *, ggml_tensor *, bool) { return false; }
bool hook_lanes_attention(const ggml_compute_params *, ggml_tensor *) { return false; }
size_t hook_lanes_work_size(const ggml_tensor *, int) { return 0; }
bool hook_lanes_gemv_q4_K(int, float *, size_t, const void *, const void *, int, int) { return false; }

#endif

#ifdef GGML_LANE_KERNELS_AVX512_VNNI

bool hook_lanes_gemm_q4_K(int n, float * s, size_t bs, const void * vx, const void * vy, int nr, int nc) {
    lanes::gemm_q4_K(n, s, bs, vx, vy, nr, nc);
    return true;
}

#else

bool hook_lanes_gemm_q4_K(int, float *, size_t, const void *, const void *, int, int) { return false; }

#endif
