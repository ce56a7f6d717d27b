// Refuses a vocabulary that cannot tokenize, and names the key.

#pragma once

#include "llama-impl.h"
#include "llama-vocab.h"

#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

// `ids` has the last id of each text.
// Called from src/llama-vocab.cpp
inline void hook_check_tokens(const std::vector<llama_vocab::token_data> & tokens,
                              const std::unordered_map<std::string, llama_token> & ids, enum llama_vocab_type type) {
    const bool has_twins = ids.size() != tokens.size();
    for (llama_token id = 0; id < (llama_token) tokens.size(); id++) {
        const std::string & text = tokens[id].text;
        if (has_twins && ids.at(text) != id) {
            throw std::runtime_error(
                format("tokenizer.ggml.tokens has the token '%s' twice, at %d and %d", text.c_str(), id, ids.at(text)));
        }
        if (tokens[id].attr == LLAMA_TOKEN_ATTR_BYTE && type <= LLAMA_VOCAB_TYPE_UGM &&
            (type == LLAMA_VOCAB_TYPE_WPM || text.size() < 3)) {
            throw std::runtime_error(
                format("tokenizer.ggml.token_type calls token %d, '%s', a byte, which it cannot be", id, text.c_str()));
        }
    }
}

// Checks the special tokens that tokenize() writes.
// Called from src/llama-vocab.cpp
inline void hook_check_special_tokens(const llama_vocab & vocab) {
    const auto require = [&](bool is_used, llama_token id, const char * key) {
        if (is_used && id == LLAMA_TOKEN_NULL) {
            throw std::runtime_error(format("the tokenizer needs tokenizer.ggml.%s, which is missing or not below %u",
                                            key, vocab.n_tokens()));
        }
    };
    const auto type = vocab.get_type();
    const bool is_wordpiece = type == LLAMA_VOCAB_TYPE_WPM;
    if (type != LLAMA_VOCAB_TYPE_NONE && type != LLAMA_VOCAB_TYPE_RWKV && type != LLAMA_VOCAB_TYPE_TEST) {
        require(is_wordpiece || vocab.get_add_bos(), vocab.token_bos(), "bos_token_id");
        require(!is_wordpiece && vocab.get_add_eos(), vocab.token_eos(), "eos_token_id");
        require(is_wordpiece, vocab.token_sep(), "seperator_token_id"); // so spelled in GGUF
        require(is_wordpiece, vocab.token_unk(), "unknown_token_id");
    }
}
