// An encoder reads a text in one ubatch, so the ubatch limits the text.

#pragma once

#include "common.h"
#include "llama.h"

#include <algorithm>

// Unless the user chose a ubatch, replaces an encoder's context by one whose ubatch is as large as the
// context, or as memory allows.
// Called from common/common.cpp
inline llama_context * hook_enlarge_encoder_batch(llama_context * context, llama_model * model,
                                                  const common_params & params, llama_context_params options) {
    if (!context || !options.embeddings || params.n_ubatch != common_params().n_ubatch ||
        (llama_get_memory(context) && llama_get_causal_attn(context))) {
        return context;
    }
    const uint32_t usual = options.n_ubatch;
    const uint32_t longest = std::min<uint32_t>(llama_n_ctx_seq(context), llama_model_n_ctx_train(model));
    if (longest <= usual) {
        return context;
    }
    llama_free(context);
    context = nullptr;
    options.n_outputs_max = 0;
    for (uint32_t size = longest; !context && size > usual / 2; size /= 2) {
        options.n_batch = options.n_ubatch = std::max(size, usual);
        context = llama_init_from_model(model, options);
    }
    return context;
}
