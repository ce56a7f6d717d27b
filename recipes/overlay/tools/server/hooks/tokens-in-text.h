// Which tokens of an answer are left when a stop string has cut it.

#pragma once

#include "server-task.h"

#include <vector>

// How many of the last tokens have no byte among the first `length`. The stop string alone may have other tokens.
// Called from tools/server/server-context.cpp
inline size_t hook_tokens_past(const std::vector<completion_token_output> & tokens, size_t length) {
    size_t kept = 0;
    for (size_t at = 0; kept < tokens.size() && at < length; kept++) {
        at += tokens[kept].text_to_send.size();
    }
    return tokens.size() - kept;
}
