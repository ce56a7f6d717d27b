// Refuses a model with a tensor that nothing can use, and names the tensor.

#pragma once

#include "ggml.h"
#include "llama-impl.h"
#include "llama-model-loader.h"

#include <algorithm>
#include <stdexcept>

// No kernel takes weights of the other types. Q8_1 and Q8_K are for activations.
// Called from src/llama-model-loader.cpp
inline void hook_check_tensor_type(const ggml_tensor * tensor, llm_tensor role, ggml_op op) {
    const ggml_type type = tensor->type;
    const bool is_index = op == GGML_OP_SET_ROWS || (role == LLM_TENSOR_FFN_GATE_TID2EID && type == GGML_TYPE_I32);
    const bool is_real = type == GGML_TYPE_F32 ||
                         (ggml_get_type_traits(type)->to_float && type != GGML_TYPE_Q8_1 && type != GGML_TYPE_Q8_K);
    if (!is_index && !is_real) {
        throw std::runtime_error(
            format("tensor '%s' has type %s, which cannot hold weights", tensor->name, ggml_type_name(type)));
    }
}

// Called from src/llama-model-loader.cpp
inline void hook_refuse_unused_tensor(const llama_model_loader & ml) {
    for (const auto & weight : ml.weights_map) {
        const char * name = weight.first.c_str();
        const auto holds = [&](const auto & context) { return ggml_get_tensor(context.second.get(), name) != nullptr; };
        if (std::none_of(ml.ctx_map.begin(), ml.ctx_map.end(), holds)) {
            throw std::runtime_error(format("wrong number of tensors; expected %d, got %d; the architecture and its "
                                            "keys have no use for tensor '%s'",
                                            ml.n_tensors, ml.n_created, name));
        }
    }
}
