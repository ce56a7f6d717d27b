// How one of the app's commands ends.

#pragma once

#include "hooks/failure-reason.h"
#include "log.h"

#include <exception>

// An exception gives status 1. A failure's reason is logged last, and waited for: a thread writes the log.
// Called from app/llama.cpp
static int hook_run_command(int (*command)(int, char **), int argc, char ** argv) {
    int status = 1;
    try {
        status = command(argc, argv);
    } catch (const std::exception & error) {
        LOG_ERR("error: %s\n", error.what());
    }
    const std::string reason = hooks::failure_reason::instance().take_if_buried();
    if (status != 0 && !reason.empty()) {
        LOG_ERR("%s", reason.c_str());
    }
    common_log_flush(common_log_main());
    return status;
}
