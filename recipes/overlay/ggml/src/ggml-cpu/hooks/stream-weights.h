// Generation reads each weight once, so a matrix-vector product mostly waits for memory. These
// shorten the wait. They were measured only on x86, and do nothing elsewhere.

#pragma once

#include "ggml.h"
#include "simd-mappings.h"

#if defined(__x86_64__) || defined(_M_X64)
#define GEMV_CHUNK_BYTES (256 * 1024)
#define GEMV_SMALL_BYTES (2 * 1024 * 1024)
#else
#define GEMV_CHUNK_BYTES 0
#define GEMV_SMALL_BYTES 0
#endif

// Each chunk starts with cold caches, so a small matrix is split only once for each thread.
// Called from ggml/src/ggml-cpu/repack.cpp
static inline bool hook_is_one_chunk_each(const struct ggml_tensor * weights, int64_t columns) {
    return columns == 1 && ggml_nbytes(weights) < GEMV_SMALL_BYTES;
}

// The rows of a chunk, given upstream's choice. Short rows get more, while each thread has four chunks.
// Called from ggml/src/ggml-cpu/ggml-cpu.c
static inline int hook_rows_in_chunk(int rows, const struct ggml_tensor * weights, int64_t columns, int threads) {
    if (hook_is_one_chunk_each(weights, columns)) {
        return (int) weights->ne[1] + 1; // with too few chunks, the caller splits by thread
    }
    const int64_t by_size = GEMV_CHUNK_BYTES / (weights->nb[1] > 0 ? weights->nb[1] : 1);
    const int64_t by_threads = weights->ne[1] / (4 * threads);
    const int64_t most = by_size < by_threads ? by_size : by_threads;
    return columns == 1 && most > rows ? (int) most : rows;
}

#if defined(__AVX2__)
// Rows follow each other in memory, and the hardware does not prefetch across pages.
// Called from ggml/src/ggml-cpu/arch/x86/quants.c (2 times)
static inline void hook_prefetch_weights(const void * block, size_t size) {
    for (size_t line = 0; line < size; line += 64) {
        _mm_prefetch((const char *) ((uintptr_t) block + 2048 + line), _MM_HINT_T0);
    }
}

// The product of two blocks' scales. That of the weights comes from memory, and a table lookup that
// waits for it would hold up the loads behind it.
// Called from ggml/src/ggml-cpu/arch/x86/quants.c
static inline __m256 hook_scale_of_blocks(ggml_fp16_t weights, ggml_fp16_t inputs) {
#if defined(__F16C__)
    return _mm256_mul_ps(_mm256_cvtph_ps(_mm_set1_epi16(weights)), _mm256_set1_ps(GGML_CPU_FP16_TO_FP32(inputs)));
#else
    return _mm256_set1_ps(GGML_CPU_FP16_TO_FP32(weights) * GGML_CPU_FP16_TO_FP32(inputs));
#endif
}
#endif
