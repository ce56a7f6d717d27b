// What both kernels for flash attention ask of their operands.

#pragma once

#include "ggml.h"

constexpr ggml_fp16_t HIDDEN = 0xFC00; // -INFINITY, in a mask

// Whether the queries are F32 and the keys and values F16, in rows of whole vectors.
static inline bool has_plain_halves(const ggml_tensor * dst) {
    const ggml_tensor *q = dst->src[0], *k = dst->src[1], *v = dst->src[2];
    return q->type == GGML_TYPE_F32 && k->type == GGML_TYPE_F16 && v->type == GGML_TYPE_F16 && k->ne[0] % 8 == 0 &&
           v->ne[0] % 8 == 0 && q->nb[0] == sizeof(float) && k->nb[0] == sizeof(ggml_fp16_t) &&
           v->nb[0] == sizeof(ggml_fp16_t);
}
