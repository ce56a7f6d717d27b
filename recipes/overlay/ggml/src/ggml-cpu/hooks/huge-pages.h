// Repacked weights are written once and then read from end to end for each token. In huge pages they
// take fewer faults to write, and fewer lookups of addresses to read.

#pragma once

#include "ggml-backend.h"

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include <cstdint>

// Only whole huge pages within the buffer are asked for, so it takes no more memory. Linux may decline.
// Called from ggml/src/ggml-cpu/repack.cpp
static inline void hook_ask_for_huge_pages([[maybe_unused]] ggml_backend_buffer_t buffer) {
#if defined(MADV_HUGEPAGE)
    constexpr uintptr_t PAGE = 2 << 20;
    const uintptr_t base = (uintptr_t) ggml_backend_buffer_get_base(buffer);
    const uintptr_t first = GGML_PAD(base, PAGE), end = (base + ggml_backend_buffer_get_size(buffer)) / PAGE * PAGE;
    if (first < end) {
        madvise((void *) first, end - first, MADV_HUGEPAGE);
    }
#endif
}
