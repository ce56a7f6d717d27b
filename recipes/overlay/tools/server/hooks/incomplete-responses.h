// Upstream calls every answer of the Responses API "completed", also one that ran out of tokens in mid-value.

#pragma once

#include "server-task.h"

// `reply` is a response, or the last events of its stream.
// Called from tools/server/server-task.cpp
inline json hook_mark_incomplete(json reply, stop_type stop) {
    if (stop != STOP_TYPE_LIMIT) {
        return reply;
    }
    const auto mark = [](json & response) {
        response["status"] = "incomplete";
        response["incomplete_details"] = json{{"reason", "max_output_tokens"}};
    };
    if (reply.is_array()) {
        json & event = reply.back();
        event["event"] = "response.incomplete";
        event["data"]["type"] = "response.incomplete";
        mark(event["data"]["response"]);
    } else {
        mark(reply);
    }
    return reply;
}
