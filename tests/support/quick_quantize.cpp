// Takes the place of ggml_quantize_chunk in test-backend-ops, which otherwise spends most of its time there.
// It quantizes the first blocks, a prime number of them, and repeats those.
#include <string.h>

#include "ggml.h"

extern "C" size_t __real_ggml_quantize_chunk(enum ggml_type, const float *, void *, int64_t, int64_t, int64_t, const float *);

extern "C" size_t __wrap_ggml_quantize_chunk(enum ggml_type type, const float *from, void *to, int64_t start, int64_t rows, int64_t length, const float *importance) {
    const size_t row = ggml_row_size(type, length), all = rows * row;
    const size_t done = __real_ggml_quantize_chunk(type, from, to, start, rows < 1021 ? rows : 1021, length, importance);
    char *first = (char *) to + start / length * row;
    for (size_t at = done; at < all; at += done) memcpy(first + at, first, all - at < done ? all - at : done);
    return all;
}
