// A matrix-vector product mostly waits for memory, and each chunk of it starts with cold caches. This
// gives longer chunks to the types that lanes/ leaves to upstream. It was measured only on x86.

#pragma once

#include "ggml.h"

#if defined(__x86_64__) || defined(_M_X64)
#define GEMV_CHUNK_BYTES (256 * 1024)
#define GEMV_SMALL_BYTES (2 * 1024 * 1024)
#else
#define GEMV_CHUNK_BYTES 0
#define GEMV_SMALL_BYTES 0
#endif

// The rows of a chunk, given upstream's choice. A small matrix is split only once for each thread.
// Short rows get more, while each thread has four chunks.
// Called from ggml/src/ggml-cpu/ggml-cpu.c
static inline int hook_rows_in_chunk(int rows, const struct ggml_tensor * weights, int64_t columns, int threads) {
    if (columns == 1 && ggml_nbytes(weights) < GEMV_SMALL_BYTES) {
        return (int) weights->ne[1] + 1; // with too few chunks, the caller splits by thread
    }
    const int64_t by_size = GEMV_CHUNK_BYTES / (weights->nb[1] > 0 ? weights->nb[1] : 1);
    const int64_t by_threads = weights->ne[1] / (4 * threads);
    const int64_t most = by_size < by_threads ? by_size : by_threads;
    return columns == 1 && most > rows ? (int) most : rows;
}
