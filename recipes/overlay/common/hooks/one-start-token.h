// A prompt that spells the start token would get a second one.

#pragma once

#include "llama.h"

#include <vector>

// `tokens` were made with the special tokens added.
// Called from common/common.cpp
inline void hook_keep_one_start_token(const llama_vocab * vocab, std::vector<llama_token> & tokens) {
    const size_t added = 1 + llama_vocab_get_add_eos(vocab);
    if (llama_vocab_get_add_bos(vocab) && tokens.size() > added && tokens[0] == llama_vocab_bos(vocab) &&
        tokens[1] == tokens[0]) {
        tokens.erase(tokens.begin());
    }
}
