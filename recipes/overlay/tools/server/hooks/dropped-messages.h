// Some chat templates leave a message out, such as a system message in mid-conversation.

#pragma once

#include "chat.h"
#include "common.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace hooks {

// The texts that a prompt must hold, with their roles. Templates shorten the assistant's turns on purpose.
inline std::vector<std::pair<std::string, std::string *>> required_texts(std::vector<common_chat_msg> & messages) {
    std::vector<std::pair<std::string, std::string *>> texts;
    const auto add = [&](const std::string & role, std::string & text) {
        if (role != "assistant" && !string_strip(text).empty()) {
            texts.emplace_back(role, &text);
        }
    };
    for (common_chat_msg & message : messages) {
        add(message.role, message.content);
        for (auto & part : message.content_parts) {
            if (part.type == "text") {
                add(message.role, part.text);
            }
        }
    }
    return texts;
}

} // namespace hooks

// Called from tools/server/server-common.cpp
inline void hook_refuse_dropped_messages(const common_chat_templates * templates, common_chat_templates_inputs inputs,
                                         const std::string & prompt) {
    const auto texts = hooks::required_texts(inputs.messages);
    size_t at = 0;
    const auto comes_next = [&](const auto & each) {
        const std::string text = string_strip(*each.second);
        at = prompt.find(text, at);
        return at != std::string::npos && (at += text.size());
    };
    if (std::all_of(texts.begin(), texts.end(), comes_next)) {
        return;
    }
    // The template may have moved or escaped a text. Digits survive that.
    const std::string marker = "7305914";
    for (size_t index = 0; index < texts.size(); index++) {
        *texts[index].second = marker + string_format("%07zu", index);
    }
    std::string marked;
    try {
        marked = common_chat_templates_apply(templates, inputs).prompt.str();
    } catch (const std::exception &) {
        return; // it reads the texts, and takes only real ones
    }
    std::set<size_t> written;
    for (at = marked.find(marker); at != std::string::npos; at = marked.find(marker, at + 1)) {
        written.insert(std::atol(marked.substr(at + marker.size(), 7).c_str()));
    }
    for (size_t index = 0; index < texts.size(); index++) {
        if (!written.count(index)) {
            throw std::invalid_argument("the chat template of this model leaves a message with the role '" +
                                        texts[index].first +
                                        "' out of the prompt. Move its text into the last 'user' message");
        }
    }
}
