// The gate that each POST passes before upstream's handler sees it: limits, then fields.

#pragma once

#include "gate-fields.h"
#include "gate-limits.h"
#include "gate-rewrites.h"
#include "hooks/private-log.h"
#include "server-http.h"

#include <map>
#include <memory>
#include <string>

namespace hooks {

inline api api_of(std::string route) {
    static const std::map<std::string, api> apis = {
        {"/apply-template", api::chat},
        {"/chat/completions", api::chat},
        {"/chat/completions/input_tokens", api::chat},
        {"/completion", api::completion},
        {"/completions", api::completion},
        {"/embedding", api::embeddings},
        {"/embeddings", api::embeddings},
        {"/infill", api::infill},
        {"/messages", api::anthropic},
        {"/messages/count_tokens", api::anthropic},
        {"/rerank", api::rerank},
        {"/reranking", api::rerank},
        {"/responses", api::responses},
        {"/responses/input_tokens", api::responses},
    };
    const auto found = apis.find(string_starts_with(route, "/v1/") ? route.substr(3) : route);
    return found == apis.end() ? api::other : found->second;
}

inline void admit_generation(api kind, json & body) {
    check_sampling(body);
    rewrite_sampling(body);
    if (kind == api::anthropic) {
        rewrite_anthropic(body);
    } else {
        rewrite_tool_choice(body);
    }
    if (kind == api::responses) {
        rewrite_responses(body);
    }
    if (kind == api::anthropic || kind == api::responses) {
        if (number_in(body, {"max_output_tokens", "max_tokens"}, 1) == 0) {
            throw std::invalid_argument(kind == api::responses ? "'max_output_tokens' must be at least 1"
                                                               : "'max_tokens' must be at least 1");
        }
        json extra = object_in(body, "extra_params");
        check_texts(extra, {});
        admit_generation(api::chat, extra);
        check_fields(api::chat, extra);
        body["extra_params"] = extra;
    }
}

// Throws std::invalid_argument, or leaves in `text` what upstream is to read.
inline void admit(const std::string & route, std::string & text) {
    const api kind = api_of(route);
    if (kind == api::other && route != "/tokenize" && route != "/lora-adapters") {
        return text.empty() || route == "/cors-proxy" ? void() : check_json_shape(text);
    }
    check_json_shape(text);
    json body = json::parse(text);
    if (route == "/tokenize") {
        return require_at_most(text_bytes(body), MOST_BYTES_TO_TOKENIZE, "bytes to tokenize");
    }
    if (route == "/lora-adapters") {
        return body.is_array() ? check_adapters(body) : void();
    }
    if (!body.is_object()) {
        throw std::invalid_argument("the request must be a JSON object");
    }
    const bool takes_batch = kind == api::completion || kind == api::embeddings || kind == api::rerank;
    check_texts(body, takes_batch ? names{"prompt", "input", "content", "documents", "texts"} : names{});
    if (kind == api::embeddings &&
        (!served.context || body.value("dimensions", json()) == served.embedding_width.load())) {
        json rest = body; // the model's own width is no change, and a router's child knows it
        rest.erase("dimensions");
        check_fields(kind, rest);
        body = served.context ? rest : body;
    } else {
        if (kind != api::embeddings && kind != api::rerank) {
            admit_generation(kind, body);
        }
        check_fields(kind, body);
    }
    text = body.dump();
}

// A router's log is about its children, and stays as it is.
inline server_http_res_ptr answer_privately(const server_http_req & request,
                                            const server_http_context::handler_t & handler) {
    const bool is_private = served.context > 0;
    const private_log while_answering(is_private);
    server_http_res_ptr response = handler(request);
    if (response->is_stream()) {
        response->next = [next = std::move(response->next), is_private](std::string & chunk) {
            const private_log while_streaming(is_private);
            return next(chunk);
        };
    }
    return response;
}

} // namespace hooks

// The refusal, or else the answer of `handler`.
// Called from tools/server/server-http.cpp (2 times)
inline server_http_res_ptr hook_through_gate(const std::string & route, server_http_req & request,
                                             const server_http_context::handler_t & handler) {
    server_http_res_ptr response;
    try {
        const hooks::private_log while_reading(true);
        hooks::admit(route, request.body);
    } catch (const std::exception & error) {
        response = std::make_unique<server_http_res>();
        response->status = 400;
        response->data = safe_json_to_str({{"error", format_error_response(error.what(), ERROR_TYPE_INVALID_REQUEST)}});
    }
    if (!response) {
        response = hooks::answer_privately(request, handler);
    }
    if (response->status >= 400) {
        SRV_WRN("a request to %s got status %d\n", route.c_str(), response->status);
    }
    return response;
}
