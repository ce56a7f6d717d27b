// Computes flash attention on one CPU variant, and compares it with doubles.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checked_variant.h"
#include "ggml-alloc.h"
#include "ggml-backend.h"
#include "ggml.h"

enum { HEADS = 4, KV_HEADS = 2 };
enum { HOLES = 1, SINKS = 2, ALIBI = 4, SOFTCAP = 8, CAUSAL = 16, TEXTS = 32 };

struct shape {
    int dk, dv, cells, used, queries;
};

static float half(const struct ggml_tensor *tensor, int at) {
    return ggml_fp16_to_fp32(((ggml_fp16_t *) tensor->data)[at]);
}

static void set_half(struct ggml_tensor *tensor, int at, float value) {
    ((ggml_fp16_t *) tensor->data)[at] = ggml_fp32_to_fp16(value);
}

// The largest error, over the weighted sum of the values' sizes.
static double worst_error(struct shape s, int options) {
    struct ggml_init_params params = {ggml_tensor_overhead() * 8 + ggml_graph_overhead(), NULL, true};
    struct ggml_context *context = ggml_init(params);
    struct ggml_tensor *q = ggml_new_tensor_3d(context, GGML_TYPE_F32, s.dk, s.queries, HEADS);
    struct ggml_tensor *k = ggml_new_tensor_3d(context, GGML_TYPE_F16, s.dk, s.cells, KV_HEADS);
    struct ggml_tensor *v = ggml_new_tensor_3d(context, GGML_TYPE_F16, s.dv, s.cells, KV_HEADS);
    struct ggml_tensor *mask = ggml_new_tensor_2d(context, GGML_TYPE_F16, s.cells, s.queries);
    struct ggml_tensor *sinks = ggml_new_tensor_1d(context, GGML_TYPE_F32, HEADS);
    const float scale = 0.0625f, max_bias = options & ALIBI ? 8 : 0, cap = options & SOFTCAP ? 2 : 0;
    struct ggml_tensor *out = ggml_flash_attn_ext(context, q, k, v, mask, scale, max_bias, cap);
    if (options & SINKS) ggml_flash_attn_ext_add_sinks(out, sinks);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(context, backend);

    // Small whole numbers multiply and add exactly, even in F16. A masked cell must never be read,
    // except by upstream's kernel for 64 queries or more.
    const float unread = s.queries < 64 ? NAN : 1000;
    float *queries = q->data;
    for (int i = 0; i < ggml_nelements(q); i++) queries[i] = rand() % 7 - 3;
    for (int h = 0; h < HEADS; h++) ((float *) sinks->data)[h] = 3 * h - 2;
    for (int c = 0; c < s.cells; c++) {
        int hidden = c >= s.used || (options & HOLES && c + 1 < s.used && (c < 40 || rand() % 3 == 0));
        for (int t = 0; t < s.queries; t++) {
            float bias = !(options & CAUSAL) ? -(rand() % 4) : c > 0 && c > s.used - s.queries + t ? -INFINITY : 0;
            // Short texts lie one after the other, and each sees only itself.
            if (options & TEXTS && c / 21 != t % s.used / 21) bias = -INFINITY;
            set_half(mask, t * s.cells + c, hidden ? -INFINITY : bias);
        }
        for (int row = c; row < KV_HEADS * s.cells; row += s.cells) {
            for (int i = 0; i < s.dk; i++) set_half(k, row * s.dk + i, hidden ? unread : rand() % 7 - 3);
            for (int i = 0; i < s.dv; i++) set_half(v, row * s.dv + i, hidden ? unread : (rand() % 2000 - 499.5f) / 500);
        }
    }
    struct ggml_cgraph *graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, out);
    if (ggml_backend_graph_compute(backend, graph) != GGML_STATUS_SUCCESS) abort();

    double worst = 0, *weights = malloc(sizeof(double) * s.cells);
    for (int at = 0; at < s.queries * HEADS; at++) {
        int t = at / HEADS, h = at % HEADS, first = h / (HEADS / KV_HEADS) * s.cells;
        double total = options & SINKS ? exp(((float *) sinks->data)[h]) : 0;
        for (int c = 0; c < s.cells; c++) {
            double score = 0, bias = half(mask, t * s.cells + c) * pow(2, -max_bias * (h + 1) / HEADS);
            for (int i = 0; i < s.dk; i++) score += scale * queries[(h * s.queries + t) * s.dk + i] * half(k, (first + c) * s.dk + i);
            total += weights[c] = isinf(bias) ? 0 : exp((cap ? cap * tanh(score / cap) : score) + bias);
        }
        for (int i = 0; i < s.dv; i++) {
            double sum = 0, size = 0;
            for (int c = 0; c < s.cells; c++) {
                double part = weights[c] ? weights[c] / total * half(v, (first + c) * s.dv + i) : 0;
                sum += part, size += fabs(part);
            }
            double error = fabs(((float *) out->data)[at * s.dv + i] - sum * factor) / size;
            worst = fmax(worst, isnan(error) ? INFINITY : error);
        }
    }
    free(weights);
    ggml_backend_buffer_free(buffer);
    ggml_free(context);
    return worst;
}

int main(int argc, char **argv) {
    open_variant(argc, argv);
    place_threads(3);

    // Below, at and beyond each size of a block. One query is split between threads from 512 cells on.
    struct shape shapes[] = {{64, 64, 256, 1, 1},    {64, 64, 256, 32, 1},  {80, 80, 113, 113, 3},
                             {192, 128, 256, 71, 2}, {36, 36, 64, 45, 1},   {64, 64, 512, 1, 1},
                             {64, 64, 512, 2, 1},    {64, 72, 512, 301, 1}, {128, 128, 768, 768, 1},
                             {32, 32, 21, 21, 8},    {64, 40, 256, 135, 19}, {16, 24, 150, 141, 70},
                             {8, 16, 200, 197, 150}};
    int options[] = {0, HOLES, SINKS, ALIBI, SOFTCAP, HOLES | SINKS | ALIBI, CAUSAL, TEXTS};
    for (int threads = 1; threads <= 3; threads += 2) {
        use_threads(threads);
        for (struct shape *s = shapes; s < shapes + COUNT(shapes); s++) {
            for (size_t o = 0; o < COUNT(options); o++) {
                printf("%dx%d, %d of %d cells, %d queries, options %d, %d threads %g\n", s->dk, s->dv, s->used,
                       s->cells, s->queries, options[o], threads, worst_error(*s, options[o]));
            }
        }
    }
    return 0;
}
