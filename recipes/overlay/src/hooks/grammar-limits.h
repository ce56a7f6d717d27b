// Bounds the work of a grammar, which may be anyone's text, and keeps its failures inside the C API.

#pragma once

#include "llama-grammar.h"
#include "llama-impl.h"
#include "llama-vocab.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>

namespace grammar_limits {

// A step is about one element of a rule that is written or read.
constexpr size_t STEPS_TO_PARSE = 8'000'000;
constexpr size_t STEPS_PER_TOKEN = 2'000'000;

// What the grammar that this thread is parsing has left.
inline thread_local size_t steps_left = SIZE_MAX;

} // namespace grammar_limits

// Called from src/llama-grammar.cpp (6 times)
inline void hook_count_parsing(size_t steps) {
    if (steps > grammar_limits::steps_left) {
        throw std::runtime_error("the grammar is too large: parsing it takes more than " +
                                 std::to_string(grammar_limits::STEPS_TO_PARSE) + " steps");
    }
    grammar_limits::steps_left -= steps;
}

// Called from src/llama-grammar.cpp
inline void hook_check_rules(const llama_grammar_rules & rules, size_t root) {
    if (root >= rules.size()) {
        throw std::runtime_error("the root rule is not defined");
    }
    // Factoring copies the rules that are whole alternatives of another.
    for (const auto & rule : rules) {
        for (size_t i = 2; i < rule.size(); i++) {
            if (rule[i - 2].type == LLAMA_GRETYPE_ALT && rule[i - 1].type == LLAMA_GRETYPE_RULE_REF &&
                (rule[i].type == LLAMA_GRETYPE_ALT || rule[i].type == LLAMA_GRETYPE_END)) {
                hook_count_parsing(rules.at(rule[i - 1].value).size());
            }
        }
    }
}

// What `parse` makes of `text` within the limit, or else null, with the reason in the log.
// `parse` is the caller itself, whose inner call gets nullopt and does the work.
// Called from src/llama-grammar.cpp
template <class Parse> std::optional<llama_grammar *> hook_parse_within_limit(const char * text, Parse parse) {
    if (grammar_limits::steps_left <= grammar_limits::STEPS_TO_PARSE) {
        return std::nullopt;
    }
    llama_grammar * grammar = nullptr;
    grammar_limits::steps_left = grammar_limits::STEPS_TO_PARSE;
    try {
        hook_count_parsing(strlen(text));
        grammar = parse();
    } catch (const std::exception & error) {
        LLAMA_LOG_ERROR("unsupported grammar: %s\n", error.what());
    }
    grammar_limits::steps_left = SIZE_MAX;
    return grammar;
}

// A sampler has no way to return an error. So a grammar that has failed allows only the end of the text, and
// llama_sampler_name() gives the reason in place of "grammar". Such a grammar has no stacks, and
// keeps the reason in trigger_buffer, for which it has no other use.
// Called from src/llama-sampler.cpp
inline const char * hook_grammar_name(const llama_grammar * grammar) {
    return grammar && grammar->stacks.empty() ? grammar->trigger_buffer.c_str() : "grammar";
}

namespace grammar_limits {

template <class Work> void unless_failed(llama_grammar & grammar, Work work) {
    try {
        if (!grammar.stacks.empty()) {
            work();
        }
    } catch (const std::exception & error) {
        grammar.stacks.clear();
        grammar.trigger_buffer = std::string("the grammar failed: ") + error.what();
        LLAMA_LOG_ERROR("%s\n", grammar.trigger_buffer.c_str());
    }
}

} // namespace grammar_limits

// Called from src/llama-sampler.cpp
inline void hook_accept_or_fail(llama_grammar & grammar, llama_token token) {
    grammar_limits::unless_failed(grammar, [&] { llama_grammar_accept_impl(grammar, token); });
}

// Called from src/llama-sampler.cpp
inline void hook_apply_or_fail(llama_grammar & grammar, llama_token_data_array * candidates) {
    grammar_limits::unless_failed(grammar, [&] { llama_grammar_apply_impl(grammar, candidates); });
    for (size_t i = 0; grammar.stacks.empty() && i < candidates->size; i++) {
        candidates->data[i].logit = grammar.vocab->is_eog(candidates->data[i].id) ? 0.0f : -INFINITY;
    }
}

// The parser's error, with a line number where it quotes the rest of the grammar: that is users' text, of any length.
// Called from src/llama-grammar.cpp
inline std::string hook_grammar_error(const std::string & error, const std::string & grammar) {
    const size_t at = error.find(" at ");
    if (at == std::string::npos) {
        return error.substr(0, 200);
    }
    const size_t rest = std::min(error.size() - at - std::strlen(" at "), grammar.size());
    return error.substr(0, at) + " in line " +
           std::to_string(1 + std::count(grammar.begin(), grammar.end() - rest, '\n'));
}
