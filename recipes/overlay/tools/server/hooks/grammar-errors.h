// A grammar that fails is a fault of its request. With status 500, clients would send it again.

#pragma once

#include "server-task.h"

// Called from tools/server/server-context.cpp
inline void hook_blame_failed_grammar(server_task_result_error & error) {
    if (const size_t start = error.err_msg.find("the grammar failed: "); start != std::string::npos) {
        error.err_msg.erase(0, start);
        error.err_type = ERROR_TYPE_INVALID_REQUEST;
    }
}
