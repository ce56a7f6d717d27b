// Quantizing rounds a NaN to a number, which would hide damaged weights from every later check.
// These put it into the first block's scale, through which it reaches every product with the row.

#pragma once

#include "ggml-cpu.h"
#include "ggml.h"
#include "quants.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

// The blocks of `type` start with their scale, or with one for each of the `rows` that they interleave.
// Called from ggml/src/ggml-cpu/repack.cpp, ggml/src/ggml-cpu/amx/mmq.cpp
static inline void hook_keep_nan(enum ggml_type type, const float * x, void * blocks, int rows, int64_t count) {
    for (int row = 0; row < rows; row++) {
        int32_t largest = 0; // compared as integers, so that the loop is vectorized
        for (int64_t i = 0; i < count; i++) {
            int32_t magnitude;
            memcpy(&magnitude, x + row * count + i, sizeof(magnitude));
            magnitude &= 0x7FFFFFFF;
            largest = magnitude > largest ? magnitude : largest;
        }
        if (largest < 0x7F800000) {
            continue;
        }
        if (type == GGML_TYPE_Q8_K) {
            ((float *) blocks)[row] = NAN;
        } else {
            ((ggml_fp16_t *) blocks)[row] = 0x7E00;
        }
    }
}

// The types that hold activations or a cache.
#define KEEPING_NAN(name, type)                                                                                        \
    static inline void keeping_nan_##name(const float * GGML_RESTRICT x, void * GGML_RESTRICT y, int64_t count) {      \
        quantize_row_##name(x, y, count);                                                                              \
        hook_keep_nan(type, x, y, 1, count);                                                                           \
    }

KEEPING_NAN(q4_0, GGML_TYPE_Q4_0)
KEEPING_NAN(q4_1, GGML_TYPE_Q4_1)
KEEPING_NAN(q5_0, GGML_TYPE_Q5_0)
KEEPING_NAN(q5_1, GGML_TYPE_Q5_1)
KEEPING_NAN(q8_0, GGML_TYPE_Q8_0)
KEEPING_NAN(q8_1, GGML_TYPE_Q8_1)
KEEPING_NAN(q8_K, GGML_TYPE_Q8_K)
KEEPING_NAN(iq4_nl, GGML_TYPE_IQ4_NL)

#undef KEEPING_NAN

// The from_float of one of those types.
// Called from ggml/src/ggml-cpu/ggml-cpu.c (8 times)
#define hook_keeping_nan(name) keeping_nan_##name
