// Turns the assertions that a wrong model file fails into exceptions.

#pragma once

#include "ggml.h"

#include <cstdio>
#include <mutex>
#include <stdexcept>
#include <string>

// While one of these lives, a failed GGML_ASSERT on its thread throws, and does not end the process.
// It is for code that asserts on the content of a model file, and that can be left by an exception.
// Called from src/llama.cpp, src/llama-context.cpp, src/llama-model.cpp, src/llama-quant.cpp, src/llama-vocab.cpp
class hook_assertions_throw {
  public:
    // With `only`, an assertion throws only if that accepts its message. The innermost of a thread decides.
    explicit hook_assertions_throw(bool (*only)(const char * message) = nullptr) : only(only), outer(innermost) {
        std::lock_guard<std::mutex> lock(mutex);
        if (n_alive++ == 0) {
            previous = ggml_set_abort_callback(on_abort);
        }
        innermost = this;
    }

    ~hook_assertions_throw() {
        std::lock_guard<std::mutex> lock(mutex);
        if (--n_alive == 0) {
            ggml_set_abort_callback(previous);
        }
        innermost = outer;
    }

    hook_assertions_throw(const hook_assertions_throw &) = delete;
    hook_assertions_throw & operator=(const hook_assertions_throw &) = delete;

  private:
    static void on_abort(const char * message) {
        if (innermost && !innermost->only) {
            throw std::runtime_error(std::string("the model fails a check at ") + message);
        }
        if (innermost && innermost->only(message)) {
            throw std::runtime_error(message);
        }
        if (previous) {
            previous(message);
        } else {
            fprintf(stderr, "%s\n", message);
        }
    }

    bool (*const only)(const char * message);
    const hook_assertions_throw * const outer;

    static inline std::mutex mutex;
    static inline ggml_abort_callback_t previous = nullptr;
    static inline int n_alive = 0;
    static inline thread_local const hook_assertions_throw * innermost = nullptr;
};
