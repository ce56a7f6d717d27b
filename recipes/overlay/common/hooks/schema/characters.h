// Sets of characters.

#pragma once

#include "../../unicode.h"
#include "automaton.h"

#include <string>
#include <vector>

namespace schema {

// Inclusive ranges, in any order.
using characters = std::vector<std::pair<char32_t, char32_t>>;

inline characters operator+(characters a, const characters & b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

// The result is sorted, and no two of its ranges touch.
inline characters all_but(characters set) {
    std::sort(set.begin(), set.end());
    characters rest;
    char32_t next = 0;
    for (const auto & [low, high] : set) {
        if (low > next) {
            rest.emplace_back(next, low - 1);
        }
        next = std::max<char32_t>(next, high + 1);
    }
    return next <= LAST_CHARACTER ? rest + characters{{next, LAST_CHARACTER}} : rest;
}

inline characters without(const characters & set, const characters & other) { return all_but(all_but(set) + other); }

inline bool holds(const characters & set, char32_t c) {
    return std::any_of(set.begin(), set.end(), [&](auto range) { return range.first <= c && c <= range.second; });
}

inline std::u32string decoded(const std::string & utf8) {
    std::u32string text;
    for (size_t at = 0; at < utf8.size();) {
        const auto next = common_parse_utf8_codepoint(utf8, at);
        text += next.codepoint;
        at += std::max<size_t>(next.bytes_consumed, 1);
    }
    return text;
}

} // namespace schema
