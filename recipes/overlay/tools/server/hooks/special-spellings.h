// Tells the special tokens that a template wrote from those that its input spells.
//
// The template is rendered again, with a stand-in for each character of the input that could begin a
// special token. Whatever the template then cuts or joins, every special token is its own. `Model`
// does the same in _model/prompt/plain_text.py, and the tests hold both to the same tokens.

#pragma once

#include "common.h"
#include "llama.h"
#include "server-common.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace hooks {

// Upstream marks some tokens that frame a turn as user-defined, such as gpt-oss's <|start|>.
inline bool is_special(const llama_vocab * vocab, llama_token token) {
    const int attributes = llama_vocab_get_attr(vocab, token);
    if (!(attributes & LLAMA_TOKEN_ATTR_USER_DEFINED) ||
        attributes & (LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN)) {
        return attributes & (LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN);
    }
    std::string text = llama_vocab_get_text(vocab, token);
    string_replace_all(text, "\xEF\xBD\x9C", "|"); // U+FF5C
    return string_starts_with(text, "<") && string_ends_with(text, ">") &&
           (string_starts_with(text, "<|") || string_ends_with(text, "|>") || text == "<start_of_turn>" ||
            text == "<end_of_turn>");
}

inline bool has_at(const std::string & text, size_t at, const std::string & part) {
    return text.compare(at, part.size(), part) == 0;
}

// The bytes of the character at `at`.
inline size_t character_size(const std::string & text, size_t at) {
    size_t size = 1;
    while (at + size < text.size() && (text[at + size] & 0xC0) == 0x80) {
        size++;
    }
    return size;
}

// The special tokens that one prompt spells.
class spellings {
  public:
    // The tags of `source`, the template, stay as they are: it looks for </think> in a message, say.
    spellings(const llama_vocab * vocab, const std::string & prompt, const std::string & source) {
        for (llama_token token = 0, count = llama_vocab_n_tokens(vocab); token < count; token++) {
            if (is_special(vocab, token)) {
                if (const std::string text = llama_vocab_get_text(vocab, token);
                    !text.empty() && prompt.find(text) != std::string::npos) {
                    specials.emplace_back(text, token);
                    may_begin[(unsigned char) text[0]] = true;
                }
            }
        }
        std::sort(specials.begin(), specials.end(),
                  [](const auto & a, const auto & b) { return a.first.size() > b.first.size(); });
        choose_stand_ins(prompt);
        find_tags(source);
    }

    // With `only_whole`, a character is replaced only where a whole spelling follows.
    std::string masked(const std::string & text, bool only_whole = false) const {
        std::string result;
        for (size_t at = 0; at < text.size(); at++) {
            const unsigned char byte = text[at];
            if (may_begin[byte]) {
                const auto first = stand_ins.find(text.substr(at, character_size(text, at)));
                // A letter or a space is too common to hide everywhere: templates compare roles, and trim.
                const bool needs_whole = only_whole || std::isalnum(byte) || std::isspace(byte);
                const auto is_here = [&](const std::string & tag) { return has_at(text, at, tag); };
                if (first != stand_ins.end() &&
                    (needs_whole ? special_at(text, at) != nullptr : std::none_of(tags.begin(), tags.end(), is_here))) {
                    result += first->second;
                    at += first->first.size() - 1;
                    continue;
                }
            }
            result += text[at];
        }
        return result;
    }

    // The special tokens of a prompt, and the texts between them with their own characters again.
    json pieces(const std::string & prompt) const {
        json result = json::array();
        const auto add_text = [&](std::string text) {
            for (const auto & [character, stand_in] : stand_ins) {
                string_replace_all(text, stand_in, character);
            }
            if (!text.empty()) {
                result.push_back(text);
            }
        };
        size_t done = 0;
        for (size_t at = 0; at < prompt.size(); at++) {
            if (const auto * special = may_begin[(unsigned char) prompt[at]] ? special_at(prompt, at) : nullptr) {
                add_text(prompt.substr(done, at - done));
                result.push_back(special->second);
                done = at + special->first.size();
                at = done - 1;
            }
        }
        add_text(prompt.substr(done));
        return result;
    }

    // The pieces of `prompt`, given the same written from masked input. Null if the input spelled none.
    json pieces_if_spelled(const std::string & prompt, const std::string & masked_prompt) const {
        const auto tokens_of = [](const json & list) {
            llama_tokens tokens;
            for (const json & piece : list) {
                if (piece.is_number()) {
                    tokens.push_back(piece.get<llama_token>());
                }
            }
            return tokens;
        };
        const json own = pieces(masked_prompt);
        return tokens_of(own) == tokens_of(pieces(prompt)) ? json() : own;
    }

  private:
    const std::pair<std::string, llama_token> * special_at(const std::string & text, size_t at) const {
        const auto found = std::find_if(specials.begin(), specials.end(),
                                        [&](const auto & each) { return has_at(text, at, each.first); });
        return found == specials.end() ? nullptr : &*found;
    }

    // Characters for private use, from U+100000 on, that the prompt does not hold.
    void choose_stand_ins(const std::string & prompt) {
        std::vector<bool> is_taken(1 << 16);
        for (size_t at = prompt.find('\xF4'); at != std::string::npos && at + 3 < prompt.size();
             at = prompt.find('\xF4', at + 1)) {
            is_taken[(prompt[at + 1] & 0x0F) << 12 | (prompt[at + 2] & 0x3F) << 6 | (prompt[at + 3] & 0x3F)] = true;
        }
        for (const auto & special : specials) {
            const size_t free = std::find(is_taken.begin(), is_taken.end(), false) - is_taken.begin();
            if (free == is_taken.size()) {
                throw std::invalid_argument("the text holds every character of Unicode's plane 16, and one is needed "
                                            "to keep it from spelling a special token");
            }
            const std::string stand_in = {'\xF4', char(0x80 | free >> 12), char(0x80 | (free >> 6 & 0x3F)),
                                          char(0x80 | (free & 0x3F))};
            is_taken[free] =
                stand_ins.emplace(special.first.substr(0, character_size(special.first, 0)), stand_in).second;
        }
    }

    // Such as <think>, </tool_response> and [/INST], unless one is part of a special token.
    void find_tags(const std::string & source) {
        for (size_t at = source.find_first_of("<["); at != std::string::npos; at = source.find_first_of("<[", at + 1)) {
            const size_t name = at + 1 + has_at(source, at + 1, "/");
            size_t end = name;
            while (end < source.size() && (std::isalnum((unsigned char) source[end]) || source[end] == '_' ||
                                           (source[end] == ':' && source[at] == '<'))) {
                end++;
            }
            const std::string tag = source.substr(at, end + 1 - at);
            const auto overlaps = [&](const auto & each) {
                return each.first.find(tag) != std::string::npos || tag.find(each.first) != std::string::npos;
            };
            if (end > name && tag.back() == (source[at] == '<' ? '>' : ']') &&
                std::none_of(specials.begin(), specials.end(), overlaps)) {
                tags.insert(tag);
            }
        }
    }

    std::vector<std::pair<std::string, llama_token>> specials; // the longest first
    std::map<std::string, std::string> stand_ins;
    std::set<std::string> tags = {get_media_marker()};
    bool may_begin[256] = {};
};

} // namespace hooks
