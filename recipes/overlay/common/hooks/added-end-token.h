// Some tools continue a text, which they cannot do after its end token.

#pragma once

#include "llama.h"

#include <stdexcept>

// Called from tools/completion/completion.cpp, tools/perplexity/perplexity.cpp (3 times)
inline void hook_refuse_added_end_token(const llama_vocab * vocab) {
    if (llama_vocab_get_add_eos(vocab)) {
        throw std::runtime_error(
            "this tool cannot use a tokenizer that ends every text (tokenizer.ggml.add_eos_token)");
    }
}
