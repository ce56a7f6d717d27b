// Remembers which line of the log says why a tool failed.

#pragma once

#include "ggml.h"

#include <chrono>
#include <mutex>
#include <string>
#include <utility>

namespace hooks {

// A failure logs its cause first, and then each caller logs that it failed too.
class failure_reason {
  public:
    static failure_reason & instance() {
        static auto * const only = new failure_reason; // never destroyed: threads may log during exit
        return *only;
    }

    void note(ggml_log_level level, const char * text) {
        const std::lock_guard<std::mutex> lock(mutex);
        is_buried = true;
        if (level != GGML_LOG_LEVEL_ERROR) {
            return;
        }
        // The tool has outlived an error that is older than this.
        const auto now = std::chrono::steady_clock::now();
        if (reason.empty() || now - last_error > std::chrono::seconds(1)) {
            reason = text;
            is_buried = false;
        }
        last_error = now;
    }

    // Empty if there was no error, or if it is the log's last line already.
    std::string take_if_buried() {
        const std::lock_guard<std::mutex> lock(mutex);
        return is_buried ? std::exchange(reason, "") : "";
    }

  private:
    std::mutex mutex;
    std::string reason;
    std::chrono::steady_clock::time_point last_error;
    bool is_buried = false;
};

} // namespace hooks

// Called from common/log.cpp
inline void hook_note_log_line(ggml_log_level level, const char * text) {
    hooks::failure_reason::instance().note(level, text);
}
