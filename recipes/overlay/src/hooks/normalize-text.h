// The normalizer of a BPE tokenizer: composing accents (NFC) and lowering the case.

#pragma once

#include "llama-vocab.h"
#include "unicode.h"

#include <algorithm>
#include <string>
#include <vector>

// What holds where the file has no tokenizer.ggml.normalizer keys. Older converters wrote none.
// Called from src/llama-vocab.cpp
inline llama_vocab::normalizer_options hook_default_normalizer(const llama_vocab & vocab,
                                                               const std::string & architecture) {
    // The values of tokenizer.ggml.pre for Qwen's, GPT-NeoX's and Cohere's tokenizers.
    static const std::vector<std::string> composing = {
        "qwen2", "qwen35", "deepseek-r1-qwen", "f2llmv2", "mpt", "olmo", "modern-bert", "command-r",
    };
    llama_vocab::normalizer_options options = vocab.get_normalizer_opts();
    const bool is_bpe = vocab.get_type() == LLAMA_VOCAB_TYPE_BPE && vocab.get_tokenizer_model() != "whitespace";
    if (is_bpe || vocab.get_type() == LLAMA_VOCAB_TYPE_SPM) {
        const std::string pre = vocab.get_tokenizer_pre();
        options.lowercase = false;
        options.nfc = is_bpe && (std::count(composing.begin(), composing.end(), pre) > 0 ||
                                 (pre.empty() && architecture == "gptneox"));
    }
    return options;
}

// Called from src/llama-vocab.cpp (2 times)
inline void hook_normalize(const llama_vocab::normalizer_options & options, std::string & text) {
    // Text below U+0300, whose UTF-8 starts with 0xCC, is always composed.
    const auto may_compose = [](unsigned char byte) { return byte >= 0xCC; };
    const bool composes = options.nfc && std::any_of(text.begin(), text.end(), may_compose);
    if (!composes && !options.lowercase) {
        return;
    }
    std::vector<uint32_t> points = unicode_cpts_from_utf8(text);
    if (composes) {
        points = unicode_cpts_normalize_nfc(points);
    }
    text.clear();
    for (const uint32_t point : points) {
        if (options.lowercase && point == 0x0130) {
            text += "i\xcc\x87"; // the one lowercase form of two code points
        } else {
            text += unicode_cpt_to_utf8(options.lowercase ? unicode_tolower(point) : point);
        }
    }
}
