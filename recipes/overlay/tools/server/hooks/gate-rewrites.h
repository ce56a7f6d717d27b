// Fields that upstream would pass over, put into the words that it does read.

#pragma once

#include "gate-fields.h"
#include "sampling.h"
#include "served-model.h"

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace hooks {

// The field if it is an object, and an empty one if it is missing or null.
inline json object_in(const json & body, const std::string & name) {
    const json value = body.value(name, json());
    if (!value.is_null() && !value.is_object()) {
        throw std::invalid_argument("'" + name + "' must be an object");
    }
    return value.is_null() ? json::object() : value;
}

// Each API names a tool in one of two places.
inline std::string tool_name(const json & tool) {
    return tool.is_object() ? json_value(tool.contains("function") ? tool.at("function") : tool, "name", std::string())
                            : "";
}

// A call to the named tool is a required call where that is the only tool.
inline void keep_chosen_tool(json & body, const json & choice) {
    json kept = json::array();
    for (const json & tool : json_value(body, "tools", json::array())) {
        if (tool_name(tool) == tool_name(choice)) {
            kept.push_back(tool);
        }
    }
    if (tool_name(choice).empty() || kept.empty()) {
        throw std::invalid_argument(
            "'tool_choice' must be \"auto\", \"none\" or \"required\", or name one function of 'tools'");
    }
    body["tools"] = kept;
}

inline void rewrite_tool_choice(json & body) {
    if (const json choice = body.value("tool_choice", json()); choice.is_object()) {
        keep_chosen_tool(body, choice);
        body["tool_choice"] = "required";
        body["parallel_tool_calls"] = false;
    }
}

// Upstream leaves the other kinds of block out of the prompt, such as a document.
inline void check_blocks(const json & holder) {
    static const names read = names_in("text image thinking redacted_thinking tool_use tool_result tool_reference");
    const json content = holder.is_object() ? holder.value("content", json()) : json();
    if (!content.is_array() || allows_unknown_fields) {
        return;
    }
    for (const json & block : content) {
        const std::string type = json_value(block, "type", std::string());
        if (!read.count(type)) {
            refuse_field("content[].type: " + type);
        }
        const std::string source = json_value(json_value(block, "source", json::object()), "type", std::string());
        if (type == "image" && source != "base64" && source != "url") {
            refuse_field("content[].source.type: " + source);
        }
        check_blocks(block);
    }
}

// Upstream leaves out, or takes for functions, the tools that a provider would run itself.
inline void check_tool_types(const json & body, const char * ours) {
    for (const json & tool : json_value(body, "tools", json::array())) {
        const std::string type = tool.is_object() ? json_value(tool, "type", std::string(ours)) : ours;
        if (type != ours && !allows_unknown_fields) {
            refuse_field("tools[].type: " + type);
        }
    }
}

inline void rewrite_responses(json & body) {
    check_tool_types(body, "function");
    if (body.value("top_logprobs", json()) == 0) {
        body.erase("top_logprobs");
    }
    if (body.value("input", json()).is_array()) {
        for (json & item : body["input"]) {
            if (item.is_object() && !item.contains("type") && item.value("role", json()) == "assistant") {
                item["type"] = "message";
            }
        }
    }
    if (const json verbosity = object_in(body, "text").value("verbosity", json());
        !asks_for_nothing("verbosity", verbosity) && !allows_unknown_fields) {
        refuse_field("text.verbosity");
    }
}

// What upstream's conversion does not carry over goes into 'extra_params', which it does.
inline void rewrite_anthropic(json & body) {
    check_tool_types(body, "custom");
    for (const json & message : json_value(body, "messages", json::array())) {
        check_blocks(message);
    }
    json extra = object_in(body, "extra_params");
    const json choice = object_in(body, "tool_choice");
    if (choice.value("type", "") == "tool") {
        keep_chosen_tool(body, choice);
    } else if (choice.value("type", "") == "none") {
        extra["tool_choice"] = "none";
    }
    if (json_value(choice, "disable_parallel_tool_use", false)) {
        extra["parallel_tool_calls"] = false;
    }
    if (object_in(body, "thinking").value("type", "") == "disabled") {
        body["chat_template_kwargs"] = object_in(body, "chat_template_kwargs");
        body["chat_template_kwargs"]["enable_thinking"] = false;
    }
    object_in(object_in(body, "output_config"), "format");
    object_in(body, "output_format");
    for (const char * name : {"parse_special", "tools_optional"}) {
        if (body.contains(name)) {
            extra[name] = body.at(name);
            body.erase(name);
        }
    }
    body["extra_params"] = extra;
}

inline void check_adapters(const json & list) {
    for (const json & entry : list) {
        const int id = entry.is_object() ? json_value(entry, "id", -1) : -1;
        if (served.context && (id < 0 || id >= served.adapters)) {
            throw std::invalid_argument(
                string_format("'lora' has no adapter with the id %d: the server has %d. See GET /lora-adapters", id,
                              served.adapters.load()));
        }
        if (entry.is_object() && !entry.value("scale", json()).is_number()) {
            throw std::invalid_argument("each entry of 'lora' needs a 'scale'");
        }
    }
}

// Upstream skips a bias that is no number, or is for no token.
inline void check_bias(const json & token, const json & bias) {
    if (!bias.is_number() && bias != false) {
        throw std::invalid_argument("each bias in 'logit_bias' must be a number, or false");
    }
    if (token.is_number() && served.context && (token.get<double>() < 0 || token.get<double>() >= served.tokens)) {
        throw std::invalid_argument(string_format("'logit_bias' has the token %.0f, and the model has only %d",
                                                  token.get<double>(), served.tokens.load()));
    }
}

inline void check_biases(const json & biases) {
    if (biases.is_object()) {
        for (const auto & [token, bias] : biases.items()) {
            check_bias(json::parse_no_throw(token), bias);
        }
    } else if (biases.is_array()) {
        for (const json & pair : biases) {
            const bool is_pair = pair.is_array() && pair.size() == 2;
            check_bias(is_pair ? pair.front() : json(), is_pair ? pair.back() : json());
        }
    }
}

inline void rewrite_sampling(json & body) {
    if (body.contains("typ_p")) { // as the chat page and the command line call it
        body["typical_p"] = body.at("typ_p");
        body.erase("typ_p");
    }
    // With no alternatives, upstream would not give the chosen token's probability either.
    for (const char * name : {"logprobs", "top_logprobs"}) {
        if (body.value(name, json()) == 0 &&
            (name[0] == 'l' ? body.contains("prompt") : body.value("logprobs", json()) == true)) {
            body[name] = 1;
        }
    }
    if (const json list = body.value("lora", json()); list.is_array()) {
        check_adapters(list);
        // Upstream takes an empty list for no choice, and applies the server's adapters.
        if (list.empty() && served.adapters > 0) {
            body["lora"].push_back(json{{"id", 0}, {"scale", 0}});
        }
    }
    check_biases(body.value("logit_bias", json()));
    if (const json list = body.value("samplers", json());
        list.is_array() &&
        common_sampler_types_from_names(list.get<std::vector<std::string>>()).size() != list.size()) {
        throw std::invalid_argument("'samplers' has a name that is no sampler's. GET /props lists the usual ones");
    }
    if (const json format = object_in(body, "response_format"); format.value("type", "") == "json_schema" &&
                                                                !format.contains("schema") &&
                                                                !object_in(format, "json_schema").contains("schema")) {
        throw std::invalid_argument("'response_format' needs its schema in 'json_schema.schema'");
    }
    object_in(body, "chat_template_kwargs");
}

} // namespace hooks
