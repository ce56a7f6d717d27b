// A WordPiece tokenizer always writes a pair as "[CLS] query [SEP] document [SEP]". Older files lack
// add_eos_token or add_sep_token, and the defaults would lose the last [SEP] or double the first.

#pragma once

#include "../server-common.h"
#include "llama.h"

// Called from tools/server/server-common.cpp
inline server_tokens hook_wordpiece_pair(const llama_vocab * vocab, server_tokens & query, server_tokens & document) {
    server_tokens pair = {};
    pair.push_back(llama_vocab_bos(vocab));
    pair.push_back(query);
    pair.push_back(llama_vocab_sep(vocab));
    pair.push_back(document);
    pair.push_back(llama_vocab_sep(vocab));
    return pair;
}
