// Chooses the kernel for each operation.

#include "ggml-cpu-impl.h"
#include "kernels.h"

#ifdef GGML_LANE_KERNELS

bool hook_lanes_compute(const ggml_compute_params * params, ggml_tensor * dst, bool repacked) {
    if (params->use_ref) {
        return false;
    }
    switch (dst->op) {
        case GGML_OP_MUL_MAT:
        case GGML_OP_MUL_MAT_ID: return lanes::multiply(params, dst, repacked);
        case GGML_OP_FLASH_ATTN_EXT: return lanes::attend_by_tiles(params, dst) || lanes::attend_by_blocks(params, dst);
        case GGML_OP_NORM:
        case GGML_OP_MUL:
        case GGML_OP_UNARY:
        case GGML_OP_GLU: return lanes::compute_rows(params, dst);
        default: return false;
    }
}

size_t hook_lanes_work_size(const ggml_tensor * node, int n_threads) {
    if (node->op == GGML_OP_FLASH_ATTN_EXT) {
        const size_t tiles = lanes::tiles_work_size(node, n_threads), blocks = lanes::blocks_work_size(node, n_threads);
        return tiles > blocks ? tiles : blocks;
    }
    return node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID ? lanes::product_work_size(node) : 0;
}

#else

bool hook_lanes_compute(const ggml_compute_params *, ggml_tensor *, bool) { return false; }
size_t hook_lanes_work_size(const ggml_tensor *, int) { return 0; }

#endif
