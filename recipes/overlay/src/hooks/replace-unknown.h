// Some BPE vocabularies lack a few bytes. Leaving one out would join its neighbours: "12", U+001D
// and "34" would read as 1234.

#pragma once

#include "llama-vocab.h"
#include "unicode.h"

#include <stdexcept>
#include <string>
#include <vector>

namespace hooks {

struct unknown_character : std::runtime_error {
    using std::runtime_error::runtime_error;
};

} // namespace hooks

// Appends the tokens that stand for a symbol which has none. A byte-level vocabulary gets U+FFFD,
// since its "unknown" token is often the one that ends a text.
// Called from src/llama-vocab.cpp
inline void hook_replace_unknown(const llama_vocab & vocab, bool is_byte_level, std::vector<llama_token> & output) {
    if (!is_byte_level && vocab.token_unk() != LLAMA_TOKEN_NULL) {
        output.push_back(vocab.token_unk());
        return;
    }
    std::vector<std::string> pieces = {"\xEF\xBF\xBD"};
    if (is_byte_level) {
        pieces = {unicode_byte_to_utf8(0xEF), unicode_byte_to_utf8(0xBF), unicode_byte_to_utf8(0xBD)};
        if (const std::string whole = pieces[0] + pieces[1] + pieces[2];
            vocab.text_to_token(whole) != LLAMA_TOKEN_NULL) {
            pieces = {whole};
        }
    }
    for (const std::string & piece : pieces) {
        output.push_back(vocab.text_to_token(piece));
        if (output.back() == LLAMA_TOKEN_NULL) {
            throw hooks::unknown_character("tokenizer.ggml.tokens has no token for a character of the text, "
                                           "and none for U+FFFD to stand in its place");
        }
    }
}

// A vocabulary that cannot write a newline, such as one for DNA, must still load.
// Called from src/llama-vocab.cpp
inline std::vector<llama_token> hook_newline_tokens(const llama_vocab & vocab) {
    try {
        return vocab.tokenize("\n", false);
    } catch (const hooks::unknown_character &) {
        return {};
    }
}
