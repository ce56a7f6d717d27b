// Refuses a model whose keys have impossible values, and names the key.

#pragma once

#include "llama-hparams.h"
#include "llama-impl.h"
#include "llama-model-loader.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>
#include <stdexcept>
#include <string>
#include <type_traits>

// Called from src/llama-model.cpp
inline void hook_require_range(const std::string & key, double value, double least, double most) {
    if (!(least <= value && value <= most)) {
        throw std::runtime_error(
            format("%s is %.10g, but must be from %.10g to %.10g", key.c_str(), value, least, most));
    }
}

namespace hooks {

inline void check_number(const std::string & key, double value) {
    constexpr double LARGEST_SIZE = 1 << 30; // sizes are padded, and returned as int32_t

    // By the key without its architecture.
    static const std::map<std::string, std::pair<double, double>> ranges = {
        {"block_count", {1, LLAMA_MAX_LAYERS}},
        {"context_length", {0, LARGEST_SIZE}},
        {"embedding_length", {1, LARGEST_SIZE}},
        {"embedding_length_out", {0, LARGEST_SIZE}},
        {"attention.group_norm_epsilon", {0, FLT_MAX}},
        {"attention.layer_norm_epsilon", {0, FLT_MAX}},
        {"attention.layer_norm_rms_epsilon", {0, FLT_MAX}},
        {"rope.freq_base", {0, FLT_MAX}},
        {"rope.scale_linear", {0, FLT_MAX}},
        {"rope.scaling.factor", {0, FLT_MAX}},
    };
    if (std::isnan(value)) {
        throw std::runtime_error(format("key %s is not a number", key.c_str()));
    }
    if (const auto range = ranges.find(key.substr(key.find('.') + 1)); range != ranges.end()) {
        hook_require_range(key, value, range->second.first, range->second.second);
    }
}

} // namespace hooks

// Checks a value as it is read.
// Called from src/llama-model-loader.cpp
template <class T> void hook_check_key(const std::string & key, const T & value) {
    if constexpr (std::is_arithmetic_v<T>) {
        hooks::check_number(key, value);
    }
}

// Checks the keys that are read first, against each other.
// Called from src/llama-model.cpp
inline void hook_check_pooling_and_experts(const llama_model_loader & ml, const llama_hparams & hparams,
                                           uint32_t n_used) {
    const uint32_t n_experts = hparams.n_expert, n_groups = hparams.n_expert_groups;
    hook_require_range(ml.llm_kv(LLM_KV_POOLING_TYPE), hparams.pooling_type, LLAMA_POOLING_TYPE_UNSPECIFIED,
                       LLAMA_POOLING_TYPE_RANK);
    hook_require_range(ml.llm_kv(LLM_KV_EXPERT_COUNT), n_experts, n_used > 0, LLAMA_MAX_EXPERTS);
    hook_require_range(ml.llm_kv(LLM_KV_EXPERT_USED_COUNT), n_used, n_experts > 0, n_experts);
    hook_require_range(ml.llm_kv(LLM_KV_EXPERT_GROUP_COUNT), n_groups, 0, std::max(n_experts, 1u) - 1);
    if (n_groups > 1) {
        if (n_experts % n_groups != 0) {
            throw std::runtime_error(ml.llm_kv(LLM_KV_EXPERT_GROUP_COUNT) + " must divide the number of experts");
        }
        hook_require_range(ml.llm_kv(LLM_KV_EXPERT_GROUP_USED_COUNT), hparams.n_group_used, 1, n_groups - 1);
    }
}

// Called from src/llama-model.cpp
inline void hook_require_supported(const std::string & key, const std::string & value, bool is_supported) {
    if (!is_supported) {
        throw std::runtime_error(key + " is '" + value + "', which is not supported");
    }
}
