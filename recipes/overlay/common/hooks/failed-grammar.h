// A grammar sampler cannot return an error. Once it has failed, it allows only the end of the text, and its name is the
// reason. That end must not pass for a finished answer.

#pragma once

#include "llama.h"

#include <stdexcept>
#include <string>

// Called from common/sampling.cpp (2 times)
inline void hook_throw_if_grammar_failed(const llama_sampler * grammar) {
    const std::string name = llama_sampler_name(grammar);
    if (name.rfind("the grammar failed", 0) == 0) {
        throw std::runtime_error(name);
    }
}
