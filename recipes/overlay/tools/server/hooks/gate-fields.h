// The one table of a request's fields. Each is honoured, or changes no answer, or is refused by name.

#pragma once

#include "common.h"
#include "hooks/server-access.h"
#include "server-common.h"
#include "server-schema.h"

#include <map>
#include <set>
#include <stdexcept>
#include <string>

namespace hooks {

enum class api { other, completion, infill, chat, responses, anthropic, embeddings, rerank };

using names = std::set<std::string>;

inline names names_in(const char * text) {
    const auto list = string_split<std::string>(text, ' ');
    return {list.begin(), list.end()};
}

// Upstream's own list of what it reads for a completion, so that its new fields pass by themselves.
inline names sampling_fields() {
    common_params defaults;
    task_params params;
    names found = names_in("id_slot");
    for (const auto & field : server_schema::make_llama_cmpl_schema(defaults, params)) {
        found.insert(field->name.begin(), field->name.end());
    }
    found.erase("echo"); // only a chat does anything with it
    return found;
}

inline bool is_honoured(api kind, const std::string & name) {
    static const names sampling = sampling_fields();
    static const std::map<api, names> own = {
        {api::completion, names_in("prompt")},
        {api::infill, names_in("prompt input_prefix input_suffix input_extra")},
        {api::chat,
         names_in("messages tools tool_choice tools_optional parallel_tool_calls response_format top_logprobs echo "
                  "parse_special add_generation_prompt chat_template_kwargs reasoning_effort thinking_budget_tokens")},
        {api::responses, names_in("input instructions max_output_tokens reasoning text extra_params")},
        {api::anthropic, names_in("messages system tools tool_choice max_tokens stop_sequences stream temperature "
                                  "top_k top_p thinking output_config output_format chat_template_kwargs id_slot "
                                  "extra_params")},
        {api::embeddings, names_in("input content encoding_format embd_normalize parse_special")},
        {api::rerank, names_in("query documents texts top_n return_text return_documents")},
    };
    if (own.at(kind).count(name)) {
        return true;
    }
    if (kind == api::responses) {
        return name != "messages" && name != "logprobs" && name != "top_logprobs" && is_honoured(api::chat, name);
    }
    return (kind == api::completion || kind == api::infill || kind == api::chat) && sampling.count(name);
}

// Bookkeeping, and hints for a provider's caches and queues.
inline bool is_harmless(const std::string & name) {
    static const names harmless = names_in(
        "model user metadata client_metadata safety_identifier request_id chat_id session_id store storage_routing "
        "service_tier priority speed "
        "inference_geo access_programs prediction prompt_cache_key prompt_cache_options prompt_cache_retention "
        "cache_control cache_salt "
        "keep_alive context_management truncation max_tool_calls betas anthropic_beta anthropic_version usage");
    return harmless.count(name) || string_starts_with(name, "_") || string_starts_with(name, "x_") ||
           string_starts_with(name, "speculative.");
}

// Whether a field that we do not honour asks for no more than the server does anyway.
inline bool asks_for_nothing(const std::string & name, const json & value) {
    static const std::map<std::string, std::string> usual = {
        {"add_special_tokens", "true"},
        {"best_of", "1"},
        {"do_sample", "true"},
        {"enable_thinking", "null"},
        {"function_call", "\"none\""},
        {"include", "[\"reasoning.encrypted_content\"]"},
        {"include_reasoning", "true"},
        {"length_penalty", "1"},
        {"modalities", "[\"text\"]"},
        {"normalize", "true"},
        {"num_beams", "1"},
        {"parse_special", "true"},
        {"prompt_logprobs", "null"},
        {"raw_scores", "true"},
        {"repetition_penalty", "1"},
        {"skip_special_tokens", "true"},
        {"temp", "null"},
        {"tfs_z", "1"},
        {"think", "null"},
        {"thinking", "null"},
        {"verbosity", "\"medium\""},
        {"web_search_options", "null"},
    };
    const std::string text = value.is_number() ? string_format("%g", value.get<double>()) : value.dump_safe();
    if (const auto found = usual.find(name); found != usual.end()) {
        return text == found->second || text == "null" || text == "[]";
    }
    return names{"null", "false", "0", "\"\"", "[]", "{}"}.count(text);
}

[[noreturn]] inline void refuse_field(const std::string & name) {
    static const std::map<std::string, const char *> advice = {
        {"best_of", "Use 'n', and choose among the answers"},
        {"dimensions", "Shorten and normalize the vectors yourself, if the model was trained for that"},
        {"enable_thinking", "Put it into 'chat_template_kwargs'"},
        {"function_call", "Use 'tool_choice'"},
        {"functions", "Use 'tools'"},
        {"guided_choice", "Use 'response_format' with an enum"},
        {"guided_grammar", "Use 'grammar'"},
        {"guided_json", "Use 'response_format'"},
        {"guided_regex", "Use 'response_format' with a pattern"},
        {"max_new_tokens", "Use 'max_tokens'"},
        {"repetition_penalty", "Use 'repeat_penalty'"},
        {"suffix", "Use /infill"},
        {"temp", "Use 'temperature'"},
    };
    const auto found = advice.find(name);
    throw std::invalid_argument(
        "'" + name + "' is not supported here, and the answer would be as if it had not been sent. " +
        (found == advice.end() ? "Leave it out, or start the server with --ignore-unknown-fields" : found->second));
}

inline void check_fields(api kind, const json & body) {
    for (const auto & [name, value] : body.items()) {
        const bool is_raw_prompt = kind == api::completion || kind == api::infill;
        const bool is_idle = name == "parse_special" && !is_raw_prompt ? value != true : asks_for_nothing(name, value);
        if (!allows_unknown_fields && !is_honoured(kind, name) && !is_harmless(name) && !is_idle) {
            refuse_field(name);
        }
    }
}

} // namespace hooks
