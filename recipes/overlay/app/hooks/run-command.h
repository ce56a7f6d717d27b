// How one of the app's commands ends.

#pragma once

#include "log.h"

#include <exception>

// An exception gives status 1. A thread writes the log, so the reason for a failure is waited for.
// Called from app/llama.cpp
static int hook_run_command(int (*command)(int, char **), int argc, char ** argv) {
    int status = 1;
    try {
        status = command(argc, argv);
    } catch (const std::exception & error) {
        LOG_ERR("error: %s\n", error.what());
    }
    common_log_flush(common_log_main());
    return status;
}
