// Splits a long text by a pattern, in linear time and with a bounded stack.
//
// std::regex recurses for each character of a match, and may backtrack over all of them from every
// position. So it sees the text through overlapping windows, and a match that fills one goes on in the next.

#pragma once

#include <algorithm>
#include <regex>
#include <string>
#include <utility>
#include <vector>

constexpr size_t REGEX_WINDOW = 2048;

// `parts` has the lengths into which the text is split so far. The result has those of their words.
// Called from src/unicode.cpp
template <class Char>
static std::vector<size_t> hook_split_in_windows(const std::basic_string<Char> & text,
                                                 const std::basic_regex<Char> & pattern,
                                                 const std::vector<size_t> & parts) {
    using matches = std::regex_iterator<typename std::basic_string<Char>::const_iterator>;

    std::vector<size_t> words;
    words.reserve(parts.size());
    size_t start = 0;
    for (const size_t length : parts) {
        const size_t end = start + length;

        size_t done = start;             // the end of the last word
        size_t open = std::string::npos; // the start of a match that ran to the end of the previous window
        for (size_t from = start; from < end;) {
            const size_t to = std::min(from + REGEX_WINDOW, end);
            const size_t word = std::exchange(open, std::string::npos);
            const auto flags =
                from > start ? std::regex_constants::match_prev_avail : std::regex_constants::match_default;

            size_t next = to == end ? end : to - REGEX_WINDOW / 2;
            for (matches match(text.begin() + from, text.begin() + to, pattern, flags), last; match != last; ++match) {
                const size_t found = (*match)[0].first - text.begin();
                const size_t stop = (*match)[0].second - text.begin();
                const size_t first = found == from ? std::min(word, found) : found;
                if (to < end && found >= to - REGEX_WINDOW / 2) {
                    break; // too little of what follows was visible
                }
                if (to < end && stop == to) {
                    open = first;
                    next = to - REGEX_WINDOW / 16;
                    break;
                }
                if (first > done) {
                    words.push_back(first - done);
                }
                words.push_back(stop - first);
                done = stop;
                next = std::max(next, stop);
            }
            from = next;
        }
        if (done < end) {
            words.push_back(end - done);
        }
        start = end;
    }
    return words;
}
