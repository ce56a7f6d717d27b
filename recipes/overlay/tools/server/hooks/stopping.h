// How the server stops: each open request gets an error, and the process ends within two seconds.

#pragma once

#include "log.h"
#include "server-http.h"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#include <thread>

namespace hooks {

constexpr auto STOP_POLL = std::chrono::milliseconds(100);
// A request that waits for a result looks up once a second. Both count from the signal.
constexpr auto TIME_TO_TELL_CLIENTS = std::chrono::milliseconds(1100);
constexpr auto TIME_TO_EXIT = std::chrono::milliseconds(1500);
constexpr const char * STOPPING = "The server is stopping.";

inline std::atomic_bool is_stopping = false, was_signalled = false;
inline std::atomic_int open_streams = 0;

// Returns false if `is_done` has not become true in time.
template <class Done> bool wait_until(Done is_done, std::chrono::steady_clock::time_point end) {
    while (!is_done() && std::chrono::steady_clock::now() < end) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return is_done();
}

} // namespace hooks

// Called from tools/server/server-queue.cpp
inline void hook_refuse_from_now_on() { hooks::is_stopping = true; }

// It does only what a signal handler may do.
// Called from tools/server/server.cpp
inline void hook_ask_to_stop(int) { hooks::is_stopping = hooks::was_signalled = true; }

// While this lives, a thread waits for a signal, and then calls `shut_down`.
// Called from tools/server/server.cpp
class hook_stopper {
  public:
    explicit hook_stopper(const std::function<void(int)> & shut_down) :
        thread([this, &shut_down] { watch(shut_down); }) {}

    ~hook_stopper() {
        is_over = true;
        thread.join();
    }

  private:
    void watch(const std::function<void(int)> & shut_down) {
        while (!hooks::was_signalled && !is_over) {
            std::this_thread::sleep_for(hooks::STOP_POLL);
        }
        if (is_over) {
            return;
        }
        const auto start = std::chrono::steady_clock::now();
        // Once the listener has closed, nothing more can be written to a stream.
        hooks::wait_until([] { return hooks::open_streams == 0; }, start + hooks::TIME_TO_TELL_CLIENTS);
        shut_down(0);
        // A batch can take minutes, and nobody is waiting for it any more.
        if (!hooks::wait_until([this] { return is_over.load(); }, start + hooks::TIME_TO_EXIT)) {
            common_log_flush(common_log_main());
            std::_Exit(0);
        }
    }

    std::atomic_bool is_over = false;
    std::thread thread;
};

// Counts the stream, and ends it with an error when the server stops. OpenAI's clients and Anthropic's read it.
// Called from tools/server/server-http.cpp
inline void hook_end_stream_on_stop(server_http_res & response) {
    hooks::open_streams++;
    const std::shared_ptr<void> counted(nullptr, [](void *) { hooks::open_streams--; });
    const bool has_events = response.content_type.rfind("text/event-stream", 0) == 0;
    response.next = [next = std::move(response.next), counted, has_events](std::string & chunk) {
        if (!hooks::is_stopping || !has_events) {
            return next(chunk);
        }
        chunk =
            std::string("event: error\ndata: "
                        "{\"type\":\"error\",\"error\":{\"code\":503,\"type\":\"unavailable_error\",\"message\":\"") +
            hooks::STOPPING + "\"}}\n\n";
        return false;
    };
}

// What a request that waits for a result gets instead, or null.
// Called from tools/server/server-queue.cpp
template <class Error, class Type> std::unique_ptr<Error> hook_error_on_stop(Type type) {
    auto error = hooks::is_stopping ? std::make_unique<Error>() : nullptr;
    if (error) {
        error->err_type = type;
        error->err_msg = hooks::STOPPING;
    }
    return error;
}
