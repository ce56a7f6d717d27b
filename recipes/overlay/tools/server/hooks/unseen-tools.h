// A model that is not told of a request's tools would answer as if there were none.

#pragma once

#include "chat.h"
#include "server-common.h"

#include <stdexcept>
#include <string>

// `render` gives the prompt for some inputs. A client that only offers its tools says "tools_optional".
// Called from tools/server/server-common.cpp
template <class Render>
void hook_refuse_unseen_tools(const json & body, const common_chat_templates * templates,
                              const common_chat_templates_inputs & inputs, Render render) {
    if (inputs.tools.empty() || inputs.tool_choice == COMMON_CHAT_TOOL_CHOICE_NONE ||
        json_value(body, "tools_optional", false)) {
        return;
    }
    const json abilities = common_chat_templates_get_caps(templates);
    if (json_value(abilities, "supports_tools", true)) {
        return;
    }
    const std::string prompt = render(inputs);
    // Some templates parse calls, and leave it to a message to describe the tools.
    if (json_value(abilities, "supports_tool_calls", false) && prompt.find(inputs.tools[0].name) != std::string::npos) {
        return;
    }
    auto without_tools = inputs;
    without_tools.tools.clear();
    if (prompt == render(without_tools)) {
        throw std::invalid_argument(
            "the chat template of this model has no place for tools, so the model would not see them. "
            "Leave out \"tools\", use a model made for tools, or start the server with a --chat-template-file that "
            "takes them");
    }
}
