// The limits of a request's size, nesting and counts. docs/using/requests.md lists them.

#pragma once

#include "common.h"
#include "served-model.h"
#include "server-common.h"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace hooks {

constexpr size_t MOST_DEPTH = 128;
constexpr size_t MOST_VALUES = 4000000;
constexpr size_t MOST_KEYS = 500000;
constexpr size_t MOST_KEYS_IN_OBJECT = 4096; // the parser compares each key with all before it
constexpr size_t MOST_ANSWERS = 65536;       // texts of a batch, times `n`
constexpr size_t MOST_CHOICES = 1024;
constexpr size_t MOST_IN_LIST = 1024; // of stop strings, samplers and the like
constexpr size_t LONGEST_STOP = 4096;
constexpr size_t LEAST_WINDOW = 1 << 20;
constexpr size_t MOST_PROBABILITIES = 1 << 20;
constexpr size_t USUAL_PROBABILITIES = 100; // for each token, however long the answer
// Text has about 4 bytes for each token, and tokenizing takes up to 60 bytes of memory for each byte.
constexpr size_t TEXT_BYTES_FOR_TOKEN = 32;
constexpr size_t LEAST_TEXT_BYTES = 1 << 20;
constexpr size_t MOST_BYTES_TO_TOKENIZE = 1 << 23;
constexpr size_t MOST_REPEATED_BYTES = 1 << 25; // each answer has its own copy of the prompt's tokens

inline void require_at_most(double amount, size_t limit, const std::string & what) {
    if (amount > limit) {
        throw std::invalid_argument(
            string_format("%s: %.0f is over this server's limit of %zu", what.c_str(), amount, limit));
    }
}

// Reads the text, since parsing it is what would cost the time and the memory.
inline void check_json_shape(const std::string & text) {
    std::vector<size_t> keys_in_open; // for each array or object that is open
    size_t values = 0, keys = 0;
    for (size_t at = 0; at < text.size(); at++) {
        const char c = text[at];
        if (c == '"') {
            while (++at < text.size() && text[at] != '"') {
                at += text[at] == '\\';
            }
        } else if (c == '[' || c == '{') {
            keys_in_open.push_back(0);
            values++;
        } else if ((c == ']' || c == '}') && !keys_in_open.empty()) {
            keys_in_open.pop_back();
        } else if (c == ',') {
            values++;
        } else if (c == ':' && !keys_in_open.empty()) {
            keys++, keys_in_open.back()++;
        }
        const size_t keys_here = keys_in_open.empty() ? 0 : keys_in_open.back();
        if (keys_in_open.size() > MOST_DEPTH || values > MOST_VALUES || keys > MOST_KEYS ||
            keys_here > MOST_KEYS_IN_OBJECT) {
            require_at_most(keys_in_open.size(), MOST_DEPTH, "levels of nesting in the JSON");
            require_at_most(values, MOST_VALUES, "values in the JSON");
            require_at_most(keys, MOST_KEYS, "keys in the JSON");
            require_at_most(keys_here, MOST_KEYS_IN_OBJECT, "keys in one object of the JSON");
        }
    }
}

// The bytes of the strings in `value`, less images and sound.
inline size_t text_bytes(const json & value) {
    static const std::set<std::string> media = {"image",           "image_url", "input_audio", "input_video",
                                                "multimodal_data", "source",    "video_url"};
    size_t bytes = value.is_string() ? value.get<std::string>().size() : 0;
    if (value.is_array()) {
        for (const json & item : value) {
            bytes += text_bytes(item);
        }
    } else if (value.is_object()) {
        for (const auto & [key, item] : value.items()) {
            bytes += media.count(key) ? 0 : key.size() + text_bytes(item);
        }
    }
    return bytes;
}

// The number in the first of these fields that has one, or `otherwise`.
inline double number_in(const json & body, std::initializer_list<const char *> names, double otherwise) {
    for (const char * name : names) {
        if (body.contains(name) && body.at(name).is_number()) {
            return body.at(name).get<double>();
        }
    }
    return otherwise;
}

// The fields named in `batches` may hold several texts, each of which gets a context of its own.
inline void check_texts(const json & body, const std::set<std::string> & batches) {
    size_t shared = 0, batched = 0, longest = 0, count = 1;
    for (const auto & [name, value] : body.items()) {
        if (batches.count(name) && value.is_array() && !json_is_array_and_contains_numbers(value)) {
            count = std::max(count, value.size());
            for (const json & text : value) {
                longest = std::max(longest, text_bytes(text));
                batched += text_bytes(text);
            }
        } else {
            shared += text_bytes(value);
        }
    }
    const double choices = number_in(body, {"n_cmpl", "n"}, 1);
    require_at_most(choices, MOST_CHOICES, "'n'");
    require_at_most(count * choices, MOST_ANSWERS, "texts or answers in one request");
    require_at_most(shared * (count * choices - 1) + batched * (choices - 1), MOST_REPEATED_BYTES,
                    "bytes of text that are repeated for each choice or document");
    if (const int context = served.context) {
        const std::string what =
            string_format("the request exceeds the available context size (%d tokens). Its bytes of text", context);
        require_at_most(shared + longest, std::max(LEAST_TEXT_BYTES, TEXT_BYTES_FOR_TOKEN * context), what);
    }
}

inline void check_sampling(const json & body) {
    for (const char * name : {"repeat_last_n", "dry_penalty_last_n"}) {
        const size_t limit = served.context ? std::max<size_t>(LEAST_WINDOW, served.context) : INT32_MAX;
        require_at_most(number_in(body, {name}, 0), limit, string_format("'%s'", name));
    }
    for (const std::string name : {"stop", "stop_sequences", "samplers", "grammar_triggers", "preserved_tokens",
                                   "reasoning_budget_end_tags", "response_fields"}) {
        const json value = body.value(name, json());
        if (!value.is_null() && !value.is_array() && !value.is_string()) {
            throw std::invalid_argument("'" + name + "' must be a list");
        }
        const json list = value.is_array() ? value : json::array({value});
        require_at_most(name == "samplers" && value.is_string() ? text_bytes(value) : list.size(), MOST_IN_LIST,
                        "items in '" + name + "'");
        for (const json & item : list) {
            require_at_most(string_starts_with(name, "stop") ? text_bytes(item) : 0, LONGEST_STOP,
                            "bytes in a string of '" + name + "'");
        }
    }
    const double probabilities = number_in(body, {"top_logprobs", "n_probs", "logprobs"}, 0);
    const double tokens =
        number_in(body, {"n_predict", "max_completion_tokens", "max_tokens", "max_output_tokens"}, -1);
    if (probabilities > USUAL_PROBABILITIES) {
        require_at_most(probabilities * (tokens < 0 ? served.context.load() : tokens), MOST_PROBABILITIES,
                        "probabilities in the answer (lower 'max_tokens', or ask for fewer)");
    }
}

} // namespace hooks
