// The default number of threads. A launcher knows of the affinity, and of a container's quota.

#pragma once

#include <cstdlib>

// LLAMA_DEFAULT_THREADS, or `otherwise` if that is not a positive number.
// Called from common/common.cpp, tools/rpc/rpc-server.cpp
inline int hook_default_threads(int otherwise) {
    const char * value = std::getenv("LLAMA_DEFAULT_THREADS");
    return value && std::atoi(value) > 0 ? std::atoi(value) : otherwise;
}
