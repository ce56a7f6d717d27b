// The quantizers of repacked products read rows that lie one after the other. Those of a view may not.

#pragma once

#include "ggml.h"

#include <cstring>
#include <vector>

// Returns `count` rows of the F32 `tensor`, from `first` on: in place where they have no gaps, else in `copy`.
// Called from ggml/src/ggml-cpu/repack.cpp (2 times)
static inline const float * hook_dense_rows(const ggml_tensor * tensor, const char * first, int64_t count,
                                            std::vector<float> & copy) {
    const int64_t length = tensor->ne[0];
    if (tensor->nb[0] == sizeof(float) && (count == 1 || tensor->nb[1] == length * sizeof(float))) {
        return (const float *) first;
    }
    copy.resize(count * length);
    for (int64_t row = 0; row < count; row++) {
        for (int64_t i = 0; i < length; i++) {
            std::memcpy(&copy[row * length + i], first + row * tensor->nb[1] + i * tensor->nb[0], sizeof(float));
        }
    }
    return copy.data();
}
