// Lets a client outlive an RPC server. A watch holds the connection to one server open. While it is
// held, losing the server does not abort: commands are dropped and reads give zeros, so the holder must
// ask ggml_backend_rpc_watch_lost before it uses a result.

#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>

// The state of one connection.
// Called from ggml/src/ggml-rpc/ggml-rpc.cpp
struct hook_connection {
    std::atomic_uint watches = 0;
    std::atomic_bool is_lost = false;

    // Whether the client may go on after a command.
    bool survives(bool was_sent) {
        is_lost = !was_sent;
        return was_sent || watches > 0;
    }

    // Stands in for the reply of a lost server. An address must not be null, and is never read from.
    void answer_if_lost(void * output, size_t size, bool is_address) const {
        if (is_lost && output) {
            const uint64_t address = 0x1000;
            memset(output, 0, size);
            memcpy(output, &address, is_address ? sizeof(address) : 0);
        }
    }
};

namespace hooks {

template <auto get_dispatcher> struct watch {
    using held = decltype(get_dispatcher(std::string()));

    // Null if there is no connection.
    static void * start(const char * endpoint) {
        held dispatcher = get_dispatcher(endpoint);
        if (!dispatcher) {
            return nullptr;
        }
        dispatcher->connection.watches++;
        return new held(std::move(dispatcher));
    }

    // Waits for the commands that are under way.
    static bool is_lost(void * handle) {
        held & dispatcher = *static_cast<held *>(handle);
        dispatcher->synchronize();
        return dispatcher->connection.is_lost;
    }

    static void end(void * handle) {
        const std::unique_ptr<held> dispatcher(static_cast<held *>(handle));
        (*dispatcher)->synchronize();
        (*dispatcher)->connection.watches--;
    }
};

} // namespace hooks

// The function of this name, or null.
// Called from ggml/src/ggml-rpc/ggml-rpc.cpp
template <auto get_dispatcher> static void * hook_watch_function(const std::string & name) {
    using watch = hooks::watch<get_dispatcher>;
    if (name == "ggml_backend_rpc_watch") {
        return (void *) watch::start;
    }
    if (name == "ggml_backend_rpc_watch_lost") {
        return (void *) watch::is_lost;
    }
    return name == "ggml_backend_rpc_watch_free" ? (void *) watch::end : nullptr;
}
