// Repacking weights, and first touching the memory that they go to, is most of the time that a model
// takes to open. Groups of rows are repacked independently, so several threads can share a tensor.

#pragma once

#include "ggml.h"

#include <algorithm>
#include <cstdint>
#include <future>
#include <thread>
#include <vector>

using repacker = int (*)(ggml_tensor * tensor, const void * data, size_t size);

// Like `repack`, which gives 0 if it succeeds. A part whose thread cannot be started is done by the caller.
// Called from ggml/src/ggml-cpu/repack.cpp
static inline int hook_repack_in_parts(repacker repack, ggml_tensor * tensor, const void * data, size_t size) {
    constexpr size_t MOST_THREADS = 8, LEAST_BYTES = 1 << 20;
    constexpr int64_t GROUP = 16; // the most rows that upstream interleaves
    const int64_t rows = ggml_nrows(tensor);
    const int64_t parts = std::min<size_t>({std::thread::hardware_concurrency(), MOST_THREADS, size / LEAST_BYTES});
    if (parts < 2 || tensor->ne[1] % GROUP != 0) {
        return repack(tensor, data, size);
    }
    const auto repack_part = [=](int64_t index) {
        const int64_t first = rows / GROUP * index / parts * GROUP, end = rows / GROUP * (index + 1) / parts * GROUP;
        const size_t row_bytes = size / rows;
        ggml_tensor part = *tensor;
        part.ne[1] = end - first;
        part.ne[2] = part.ne[3] = 1;
        part.data = (char *) tensor->data + first * row_bytes;
        return repack(&part, (const char *) data + first * row_bytes, part.ne[1] * row_bytes);
    };
    std::vector<std::future<int>> others;
    for (int64_t index = 1; index < parts; index++) {
        others.push_back(std::async(std::launch::async | std::launch::deferred, repack_part, index));
    }
    int status = repack_part(0);
    for (auto & other : others) {
        status |= other.get();
    }
    return status;
}
