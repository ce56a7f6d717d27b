// What upstream's fitting has left on the CPU, in the same words for the tools and for the Python package.

#pragma once

#include "ggml-backend.h"
#include "llama.h"

#include <algorithm>
#include <string>

namespace hooks {

// `fitted` are the parameters as the fitting left them.
struct fit_outcome {
    fit_outcome(const llama_model_params & fitted, int n_layer, int n_layer_nextn) : layers(n_layer + 1) {
        // The layers that predict further tokens count in n_gpu_layers, also where they are not loaded.
        on_gpu = fitted.n_gpu_layers < 0 ? layers : std::max(fitted.n_gpu_layers - n_layer_nextn, 0);
        for (const auto * each = fitted.tensor_buft_overrides; each && each->pattern; each++) {
            with_experts_on_cpu += each->buft == ggml_backend_cpu_buffer_type();
        }
    }

    // Empty if everything fits. llama/_server/process.py looks for these words.
    std::string shortfall() const {
        if (on_gpu >= layers && with_experts_on_cpu == 0) {
            return "";
        }
        const std::string experts = ", " + std::to_string(with_experts_on_cpu) + " of them with experts on the CPU";
        return std::to_string(on_gpu) + " of " + std::to_string(layers) + " layers fit in the GPU's free memory" +
               (with_experts_on_cpu ? experts : "");
    }

    int layers; // the output is one
    int on_gpu = 0;
    int with_experts_on_cpu = 0;
};

} // namespace hooks
