// What is logged while a request is read or answered may quote its text, so only --verbose shows it.

#pragma once

#include "log.h"

#include <utility>

namespace hooks {

// Marks this thread as working on a request, for as long as it lives.
class private_log {
  public:
    explicit private_log(bool is_private) : before(std::exchange(is_on, is_private)) {}
    ~private_log() { is_on = before; }

    static inline thread_local bool is_on = false;

  private:
    const bool before;
};

} // namespace hooks

// Called from common/log.cpp
inline bool hook_hides_log_line() {
    return hooks::private_log::is_on && common_log_get_verbosity_thold() < LOG_LEVEL_DEBUG;
}
