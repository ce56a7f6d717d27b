// Users' text stays text: only what a template itself writes is a special token.

#pragma once

#include "chat.h"
#include "special-spellings.h"
#include "tokenize-pieces.h"

#include <string>

namespace hooks {

inline json masked_json(const spellings & spelled, const json & value, bool only_whole) {
    json result = value.is_array() ? json::array() : value.is_object() ? json::object() : value;
    if (value.is_array()) {
        for (const json & item : value) {
            result.push_back(masked_json(spelled, item, only_whole));
        }
    } else if (value.is_object()) {
        for (const auto & [key, item] : value.items()) {
            result[spelled.masked(key, only_whole)] = masked_json(spelled, item, only_whole);
        }
    }
    return value.is_string() ? json(spelled.masked(value.get<std::string>(), only_whole)) : result;
}

// Returns whether any text has changed.
inline bool mask_inputs(const spellings & spelled, common_chat_templates_inputs & inputs) {
    bool has_changed = false;
    const auto mask = [&](std::string & text) {
        const std::string masked = spelled.masked(text);
        has_changed |= masked != text;
        text = masked;
    };
    // An escape in JSON can spell a character too, and its own brackets must stay.
    const auto mask_json = [&](std::string & text, bool only_whole) {
        const json parsed = json::parse_no_throw(text);
        if (parsed.is_discarded()) {
            return mask(text);
        }
        if (const std::string masked = masked_json(spelled, parsed, only_whole).dump(); masked != parsed.dump()) {
            has_changed = true;
            text = masked;
        }
    };
    for (common_chat_msg & message : inputs.messages) {
        for (std::string * text :
             {&message.role, &message.content, &message.reasoning_content, &message.tool_name, &message.tool_call_id}) {
            mask(*text);
        }
        for (auto & part : message.content_parts) {
            mask(part.text);
        }
        for (auto & call : message.tool_calls) {
            mask(call.name), mask(call.id), mask_json(call.arguments, false);
        }
        mask_json(message.extra_json, false);
    }
    // A tool's schema also becomes a grammar, so its patterns must stay whole.
    for (common_chat_tool & tool : inputs.tools) {
        mask(tool.name), mask(tool.description), mask_json(tool.parameters, true);
    }
    for (auto & [name, value] : inputs.chat_template_kwargs) {
        mask_json(value, true);
    }
    return has_changed;
}

// Upstream adds a start token to every prompt. transformers and `Model` leave that to a Jinja template.
inline bool starts_with_token(const llama_vocab * vocab, const std::string & source, bool use_jinja) {
    static const std::string chatml =
        common_chat_templates_source(common_chat_templates_init(nullptr, "chatml").get(), "");
    if (!llama_vocab_get_add_bos(vocab)) {
        return false;
    }
    const auto holds = [&](const char * text) { return source.find(text) != std::string::npos; };
    const bool is_built_in = !use_jinja || !holds("{") || source == chatml;
    return is_built_in || holds("bos_token") || holds(llama_vocab_get_text(vocab, llama_vocab_bos(vocab)));
}

} // namespace hooks

// The prompt as special tokens and plain texts, or null if it can be tokenized whole.
// Called from tools/server/server-common.cpp
inline json hook_prompt_pieces(const json & body, const llama_vocab * vocab, const common_chat_templates * templates,
                               common_chat_templates_inputs inputs, const std::string & prompt) {
    const std::string source = common_chat_templates_source(templates, "");
    const hooks::spellings spelled(vocab, prompt, source);
    json pieces;
    if (!json_value(body, "parse_special", false) && hooks::mask_inputs(spelled, inputs)) {
        pieces = spelled.pieces_if_spelled(prompt, common_chat_templates_apply(templates, inputs).prompt.str());
    }
    if (!hooks::starts_with_token(vocab, source, inputs.use_jinja)) {
        return pieces.is_null() && llama_vocab_get_add_bos(vocab) ? spelled.pieces(prompt) : pieces;
    }
    if (pieces.is_null() || (!pieces.empty() && pieces.front() == llama_vocab_bos(vocab))) {
        return pieces;
    }
    json started = json::array({llama_vocab_bos(vocab)});
    started.insert(pieces);
    return started;
}

// The same for a reranker's template. `write` gives the prompt for a query and a document.
// Called from tools/server/server-common.cpp
template <class Write>
json hook_rerank_pieces(const llama_vocab * vocab, const std::string & query, const std::string & document,
                        Write write) {
    const std::string prompt = write(query, document);
    const hooks::spellings spelled(vocab, prompt, "");
    return spelled.pieces_if_spelled(prompt, write(spelled.masked(query), spelled.masked(document)));
}
