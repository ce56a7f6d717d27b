// A stop string is looked for in the generated text, where a special token does not appear.

#pragma once

#include "common.h"

#include <algorithm>
#include <string>
#include <vector>

// Whether `token` continues one of `stops` after `text`, and so has to be spelled out.
// Called from tools/server/server-context.cpp
inline bool hook_continues_stop(const llama_vocab * vocab, llama_token token, const std::string & text,
                                const std::vector<std::string> & stops) {
    return std::any_of(stops.begin(), stops.end(), [&](const std::string & stop) {
        const size_t at = stop.find(common_token_to_piece(vocab, token, true));
        return at != std::string::npos && string_ends_with(text, stop.substr(0, at));
    });
}
