// The schemas that a request's answer is promised to satisfy: that of its format, and those of its strict tools.

#pragma once

#include "chat.h"
#include "hooks/schemas.h"
#include "server-common.h"

#include <map>
#include <stdexcept>

namespace schema {

// Where a chat request keeps the schema of its format, whichever field named it.
constexpr const char * CHAT_FORMAT_KEY = "__format_schema";

// The parameters of each, by its name.
inline std::map<std::string, json> strict_tools(const json & request) {
    std::map<std::string, json> found;
    const json tools = json_value(request, "tools", json());
    for (const json & tool : tools) {
        const json function = json_value(tool, "function", json());
        if (json_value(function, "strict", false)) {
            found[json_value(function, "name", std::string())] = common_chat_tool_parameters(function);
        }
    }
    return found;
}

inline void require_enforceable(const std::string & what, const json & source, workspace & shared) {
    try {
        require_enforceable(source, shared);
    } catch (const std::invalid_argument & error) {
        throw std::invalid_argument(what + ": " + error.what());
    }
}

} // namespace schema

// Refuses a chat request whose promises could not be kept, and notes its format in `params`.
// Called from tools/server/server-common.cpp
inline void hook_require_enforceable_schemas(const json & request, json & format, json & params) {
    if (!format.is_null() && !json_value(request, "grammar", std::string()).empty()) {
        throw std::invalid_argument("an answer can follow a JSON schema or a 'grammar'. Send only one of them");
    }
    if (request.value("tool_choice", json()) == "required") {
        if (json_value(request, "tools", json::array()).empty()) {
            throw std::invalid_argument("'tool_choice' requires a call, and there are no 'tools'");
        }
        format = json(); // it is for a text, which the model would write in place of the call
    }
    schema::workspace shared;
    if (!format.is_null()) {
        schema::require_enforceable("the JSON schema of the answer", format, shared);
    }
    for (const auto & [name, parameters] : schema::strict_tools(request)) {
        schema::require_enforceable("the parameters of the strict tool \"" + name + "\"", parameters, shared);
    }
    params[schema::CHAT_FORMAT_KEY] = format;
}

// Some chat formats ignore a schema. The answer then is bare JSON, which their parsers would refuse or call thinking.
// Called from tools/server/server-common.cpp
inline void hook_take_bare_json(const common_chat_templates * templates, const llama_vocab * vocab,
                                const common_chat_templates_inputs & inputs, const common_chat_session_params & options,
                                common_chat_session & session) {
    if (!inputs.json_schema.empty() && session.grammar().empty() && !inputs.force_pure_content) {
        auto unparsed = inputs;
        unparsed.force_pure_content = true;
        session = common_chat_session(templates, vocab, unparsed, options);
    }
}

// For a request of Anthropic's API or the Responses API that was converted to a chat request. Upstream drops the format
// and "strict" of the first, and calls each tool of the second strict, though agents send any schema there.
// Called from tools/server/server-chat.cpp (2 times)
inline void hook_keep_schemas(const json & request, json & converted) {
    const json config = json_value(request, "output_config", json());
    const json format = json_value(config, "format", json_value(request, "output_format", json()));
    if (!format.is_null()) {
        converted["response_format"] = format;
    }
    if (!converted.contains("tools") || !converted["tools"].is_array()) {
        return;
    }
    std::map<std::string, bool> is_strict;
    for (const json & tool : json_value(request, "tools", json())) {
        is_strict[json_value(tool, "name", std::string())] = json_value(tool, "strict", false);
    }
    for (json & tool : converted["tools"]) {
        tool["function"]["strict"] = is_strict[json_value(tool["function"], "name", std::string())];
    }
}
