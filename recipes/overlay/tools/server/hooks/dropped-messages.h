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

// The role of the first message that is not in `prompt`. It is empty if all are there.
inline std::string dropped_role(const common_chat_templates * templates, common_chat_templates_inputs inputs,
                                const std::string & prompt) {
    const auto texts = hooks::required_texts(inputs.messages);
    size_t at = 0;
    const auto comes_next = [&](const auto & each) {
        const std::string text = string_strip(*each.second);
        at = prompt.find(text, at);
        return at != std::string::npos && (at += text.size());
    };
    if (std::all_of(texts.begin(), texts.end(), comes_next)) {
        return "";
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
        return ""; // it reads the texts, and takes only real ones
    }
    std::set<size_t> written;
    for (at = marked.find(marker); at != std::string::npos; at = marked.find(marker, at + 1)) {
        written.insert(std::atol(marked.substr(at + marker.size(), 7).c_str()));
    }
    for (size_t index = 0; index < texts.size(); index++) {
        if (!written.count(index)) {
            return texts[index].first;
        }
    }
    return "";
}

inline bool gives_instructions(const common_chat_msg & message) {
    return message.role == "system" || message.role == "developer";
}

// For templates that read only the first message and part of the instructions that a chat begins with.
inline void join_instructions(std::vector<common_chat_msg> & messages) {
    const auto end = std::find_if_not(messages.begin(), messages.end(), gives_instructions);
    std::vector<std::string> texts;
    for (auto message = messages.begin(); message != end; ++message) {
        if (!message->content.empty()) {
            texts.push_back(message->content);
        }
        for (const auto & part : message->content_parts) {
            texts.push_back(part.text);
        }
    }
    if (end != messages.begin()) {
        messages.erase(messages.begin() + 1, end);
        messages.front().content = string_join(texts, "\n\n");
        messages.front().content_parts.clear();
    }
}

// For templates that write the instructions into the user's turn, and only while it is the last of all.
inline void move_instructions_to_user(std::vector<common_chat_msg> & messages) {
    const auto user =
        std::find_if(messages.rbegin(), messages.rend(), [](const auto & it) { return it.role == "user"; });
    if (user != messages.rend() && gives_instructions(messages.front())) {
        std::string & text = user->content_parts.empty() ? user->content : user->content_parts.front().text;
        text = messages.front().content + "\n\n" + text;
        messages.erase(messages.begin());
    }
}

} // namespace hooks

// `prompt` if it holds every message. Else one that does, for which `inputs` is rearranged, or a refusal.
// Called from tools/server/server-common.cpp
inline std::string hook_prompt_with_every_message(const common_chat_templates * templates,
                                                  common_chat_templates_inputs & inputs, std::string prompt) {
    const std::string role = hooks::dropped_role(templates, inputs, prompt);
    if (role.empty()) {
        return prompt;
    }
    for (const auto rearrange : {hooks::join_instructions, hooks::move_instructions_to_user}) {
        rearrange(inputs.messages);
        prompt = common_chat_templates_apply(templates, inputs).prompt.str();
        if (hooks::dropped_role(templates, inputs, prompt).empty()) {
            return prompt;
        }
    }
    throw std::invalid_argument("the chat template of this model leaves a message with the role '" + role +
                                "' out of the prompt. Move its text into the last 'user' message");
}
