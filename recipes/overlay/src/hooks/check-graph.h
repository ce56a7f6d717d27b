// Finds what would abort or give NaN only while a graph is computed, on threads that cannot report it.

#pragma once

#include "ggml-backend.h"
#include "ggml.h"
#include "llama-graph.h"
#include "llama-impl.h"
#include "llama-model.h"

#include <cstring>
#include <stdexcept>

namespace hooks {

// The operands from this one on must be F32.
inline int first_float_operand(const ggml_tensor * node) {
    switch (node->op) {
        case GGML_OP_ADD:
        case GGML_OP_SUB:
        case GGML_OP_MUL:
        case GGML_OP_DIV: return node->src[0]->type == GGML_TYPE_F32 ? 1 : GGML_MAX_SRC;
        case GGML_OP_ADD_ID:
        case GGML_OP_SSM_CONV:
        case GGML_OP_SSM_SCAN:
        case GGML_OP_RWKV_WKV6: return 0;
        default: return GGML_MAX_SRC;
    }
}

inline void check_node(const ggml_tensor * node) {
    if (node->op == GGML_OP_ROPE) {
        float base;
        memcpy(&base, node->op_params + 5, sizeof(base));
        if (base == 0.0f) {
            throw std::runtime_error("rope.freq_base is 0, but must be positive");
        }
    }
    for (int i = first_float_operand(node); i < GGML_MAX_SRC && node->src[i]; i++) {
        const ggml_tensor * operand = node->src[i]->view_src ? node->src[i]->view_src : node->src[i];
        if (operand->type != GGML_TYPE_F32 && operand->op == GGML_OP_NONE && operand->buffer &&
            ggml_backend_buffer_get_usage(operand->buffer) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS) {
            throw std::runtime_error(
                format("tensor '%s' has type %s, but must be f32", operand->name, ggml_type_name(operand->type)));
        }
    }
}

} // namespace hooks

// Called from src/llama-model.cpp
inline void hook_check_graph(const llama_model & model, const llama_cparams & context,
                             const llm_graph_result & result) {
    for (int i = 0; i < ggml_graph_n_nodes(result.get_gf()); i++) {
        hooks::check_node(ggml_graph_node(result.get_gf(), i));
    }
    const bool ranks = context.pooling_type == LLAMA_POOLING_TYPE_RANK;
    if (ranks && context.embeddings && !model.cls && !model.cls_out && !model.dense_2_out_layers) {
        throw std::runtime_error("the model cannot rerank: it has no tensor 'cls.output.weight' to score with");
    }
    // This many floats are read from each row.
    const uint32_t width = model.hparams.n_embd_out();
    const ggml_tensor * pooled = result.get_embd_pooled();
    if (pooled && !ranks && pooled->ne[0] < width) {
        throw std::runtime_error(
            format("embedding_length_out is %u, but the embeddings have %d values", width, (int) pooled->ne[0]));
    }
}

// Whether a model with learned positions has one for each token. Logs why not.
// Called from src/llama-context.cpp
inline bool hook_has_positions(const llama_model & model, const llama_ubatch & batch) {
    for (uint32_t i = 0; model.pos_embd && i < batch.n_tokens; i++) {
        if (batch.pos[i] >= model.pos_embd->ne[1]) {
            LLAMA_LOG_ERROR("the input is longer than the %d positions of tensor '%s'\n", (int) model.pos_embd->ne[1],
                            model.pos_embd->name);
            return false;
        }
    }
    return true;
}
