// Says when a model does not fit the GPU, which upstream does only at a higher verbosity.

#pragma once

#include "../../src/llama-ext.h"
#include "common.h"
#include "fit-outcome.h"
#include "log.h"

namespace hooks {

inline bool has_full_gpu(const llama_model * model, const common_params & params) {
    for (int i = 0; i < llama_model_n_devices(model); i++) {
        size_t free = 0, total = 0;
        ggml_backend_dev_memory(llama_model_get_device(model, i), &free, &total);
        if (free < params.fit_params_target.at(i)) {
            return true;
        }
    }
    return false;
}

} // namespace hooks

// Called from common/common.cpp
inline void hook_after_fitting(const llama_model * model, const common_params & params,
                               const llama_model_params & fitted, llama_context_params & context) {
    if (fitted.n_gpu_layers == params.n_gpu_layers) {
        return;
    }
    const hooks::fit_outcome outcome(fitted, llama_model_n_layer(model), llama_model_n_layer_nextn(model));
    if (const std::string shortfall = outcome.shortfall(); !shortfall.empty()) {
        LOG_WRN("%s\n", shortfall.c_str());
    }
    // A GPU with no layers would still get a buffer for long prompts, and the context would fail for want of it.
    if (outcome.on_gpu == 0 && hooks::has_full_gpu(model, params)) {
        context.op_offload = false;
    }
}
