// Bounds the patterns that wake a lazy grammar. std::regex recurses and backtracks without a limit of its own.

#pragma once

#include "grammar-limits.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <regex>

namespace grammar_triggers {

constexpr size_t MAX_PATTERNS = 64, MAX_BYTES = 1000, MAX_BYTES_REPEATED = 10'000, MAX_STACK_BYTES = 4 << 20;

struct allowance {
    size_t steps;
    uintptr_t stack_top;
};

// A place in the text. A search uses one at every step, which gives the chance to stop it.
struct counted_place {
    using iterator_category = std::bidirectional_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char *;
    using reference = const char &;

    const char * at = nullptr;
    allowance * left = nullptr;

    void count() const {
        const char on_stack = 0;
        if (left &&
            (left->steps-- == 0 || left->stack_top > reinterpret_cast<uintptr_t>(&on_stack) + MAX_STACK_BYTES)) {
            throw std::runtime_error("a trigger pattern takes too many steps on this text. Use a simpler one");
        }
    }

    counted_place() = default;
    counted_place(const char * at, allowance * left) : at(at), left(left) {}
    counted_place(const counted_place & other) : at(other.at), left(other.left) { count(); }
    counted_place & operator=(const counted_place &) = default;

    reference operator*() const { return *at; }
    counted_place & operator++() { return *this = {at + 1, left}; }
    counted_place & operator--() { return *this = {at - 1, left}; }
    counted_place operator++(int) { return {at++, left}; }
    counted_place operator--(int) { return {at--, left}; }
    bool operator!=(const counted_place & other) const { return !(*this == other); }
    bool operator==(const counted_place & other) const {
        count();
        return at == other.at;
    }
};

} // namespace grammar_triggers

// Called from src/llama-grammar.cpp
inline void hook_check_trigger(const std::string & pattern, size_t n_patterns) {
    using namespace grammar_triggers;
    double repeated = pattern.size();
    for (size_t i = 0; i < std::min(pattern.size(), MAX_BYTES); i++) {
        if (pattern[i] == '{' || (pattern[i] == ',' && pattern.rfind('{', i) != std::string::npos)) {
            repeated *= std::max(1ul, strtoul(&pattern[i + 1], nullptr, 10));
        }
    }
    if (n_patterns > MAX_PATTERNS || pattern.size() > MAX_BYTES || repeated > MAX_BYTES_REPEATED) {
        throw std::runtime_error(format("the limit is %zu trigger patterns, each of %zu bytes, and of %zu when "
                                        "multiplied by its counts in braces",
                                        MAX_PATTERNS, MAX_BYTES, MAX_BYTES_REPEATED));
    }
}

// Where the grammar begins in `text`, as llama_grammar_trigger_pattern::find says.
// Called from src/llama-grammar.cpp
inline size_t hook_find_trigger(const llama_grammar & grammar, const llama_grammar_trigger_pattern & trigger) {
    using namespace grammar_triggers;
    const std::string & text = grammar.trigger_buffer;
    allowance left{grammar_limits::STEPS_PER_TOKEN / grammar.trigger_patterns.size() + 200 * text.size(), 0};
    left.stack_top = reinterpret_cast<uintptr_t>(&left);
    const counted_place begin(text.data(), &left), end(text.data() + text.size(), &left);
    const bool is_whole = !trigger.pattern.empty() && trigger.pattern.front() == '^' && trigger.pattern.back() == '$';
    std::match_results<counted_place> match;
    if (!(is_whole ? std::regex_match(begin, end, match, trigger.regex)
                   : std::regex_search(begin, end, match, trigger.regex))) {
        return std::string::npos;
    }
    for (size_t i = 1; i < match.size(); i++) {
        if (match[i].matched && match[i].first.at != match[i].second.at) {
            return match[i].first.at - text.data();
        }
    }
    return match[0].first.at - text.data();
}
