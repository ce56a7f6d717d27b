// What the gate knows of the loaded model. A router loads none, and leaves those checks to its children.

#pragma once

#include "llama.h"

#include <atomic>

namespace hooks {

struct served_model {
    std::atomic_int context = 0; // tokens for one request; 0 until a model is loaded
    std::atomic_int tokens = 0;
    std::atomic_int embedding_width = 0;
    std::atomic_int adapters = 0;
};

inline served_model served;

} // namespace hooks

// Called from tools/server/server-context.cpp
inline void hook_describe_model(const llama_model * model, int context, int adapters) {
    hooks::served.tokens = llama_vocab_n_tokens(llama_model_get_vocab(model));
    hooks::served.embedding_width = llama_model_n_embd_out(model);
    hooks::served.adapters = adapters;
    hooks::served.context = context;
}
