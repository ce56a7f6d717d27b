// Adds the key at fault to those of upstream's errors that name none.

#pragma once

#include <string>
#include <utility>

// Called from src/llama.cpp, src/llama-quant.cpp
inline std::string hook_naming_the_key(std::string error) {
    static const std::pair<const char *, const char *> keys[] = {
        {"unknown model architecture", "general.architecture"},
        {"unsupported classifier activation", "classifier.activation"},
        {"invalid n_rot", "rope.dimension_count, which must be the size of a head"},
        {"unknown tokenizer", "tokenizer.ggml.model"},
        {"unknown pre-tokenizer type", "tokenizer.ggml.pre"},
        {"cannot find tokenizer merges", "tokenizer.ggml.merges"},
        {"cannot find tokenizer vocab", "tokenizer.ggml.tokens"},
        {"out of array bounds for scores", "tokenizer.ggml.scores is shorter than tokenizer.ggml.tokens"},
        {"out of array bounds for toktypes", "tokenizer.ggml.token_type is shorter than tokenizer.ggml.tokens"},
    };
    for (const auto & [words, key] : keys) {
        if (error.find(words) != std::string::npos) {
            return error.erase(error.find_last_not_of('\n') + 1) + " (" + key + ")";
        }
    }
    return error;
}
