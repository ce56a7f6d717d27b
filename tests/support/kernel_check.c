// Multiplies quantized matrices on one CPU variant, and compares them with sums of doubles.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "checked_variant.h"
#include "ggml-alloc.h"
#include "ggml-backend.h"
#include "ggml-cpu.h"
#include "ggml.h"

// How the input lies in memory. PLANES are three matrices of inputs for the same weights.
enum layout { DENSE, ROWS_APART, TRANSPOSED, PLANES };
// EXTREME values give the largest sums that are exact. FULL ones are all the largest input, which may be rounded.
// LARGE ones are random, and beyond the range of F16. SPARSE ones are for F16: a block has a lone value, or only zeros.
enum values { RANDOM, EXTREME, FULL, LARGE, SPARSE };

// m rows of k weights, times n inputs. With experts, each of n tokens goes to `used` of them, with one input or one for each.
struct product {
    int k, m, n, experts, used, inputs_each;
    enum layout layout;
    enum values values;
};

// Whole numbers with 127 in each block are quantized exactly. For values of 8 bits, the sum of two neighbours must not be more.
static void fill_inputs(float *x, int count, enum ggml_type type, enum values values) {
    const int limits_pairs = values != FULL && (type == GGML_TYPE_Q8_0 || type == GGML_TYPE_IQ4_NL || type == GGML_TYPE_IQ4_XS);
    for (int i = 0; i < count; i++) {
        x[i] = values == EXTREME || values == FULL || i % 32 == 0 ? 127 : rand() % 253 - 126;
        if (limits_pairs && i % 2) x[i] = fmax(-127 - x[i - 1], fmin(x[i], 127 - x[i - 1]));
    }
    for (int i = 0; i < count && values == LARGE; i++) x[i] *= 1024;
    for (int i = 0; i < count && values == SPARSE; i++) x[i] *= i % 128 == 0;
}

// Quantizing is slow, so the blocks repeat, with a period that no tile shares.
static void fill_weights(char *blocks, int64_t count, enum ggml_type type, enum values values) {
    enum { POOL = 139 * 256 };
    static char pools[GGML_TYPE_COUNT][SPARSE + 1][2 * POOL], is_made[GGML_TYPE_COUNT][SPARSE + 1];
    const enum values kind = values == FULL ? EXTREME : values == LARGE ? RANDOM : values;
    if (!is_made[type][kind]) {
        static float x[POOL];
        for (int i = 0; i < POOL; i++) x[i] = kind == EXTREME ? i % 32 != 5 : (rand() % 2001 - 1000) * (1 + i / 16 % 7) / 7e3;
        for (int i = 0; i < POOL && kind == SPARSE; i++) x[i] *= i % 192 == 0;
        ggml_quantize_chunk(type, x, pools[type][kind], 0, 1, POOL, NULL);
        is_made[type][kind] = 1;
    }
    for (int64_t at = 0; at < count; at += POOL) {
        memcpy(blocks + ggml_row_size(type, at), pools[type][kind], ggml_row_size(type, count - at < POOL ? count - at : POOL));
    }
}

// Plain weights end where the readable memory ends, as the last tensor of a file may.
static ggml_backend_buffer_t before_a_hole(struct ggml_tensor *a) {
    enum { ROOM = 16 << 20 };
    static char *room;
    if (!room) {
        room = mmap(NULL, ROOM + getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mprotect(room + ROOM, getpagesize(), PROT_NONE)) abort();
    }
    ggml_backend_buffer_t buffer = ggml_backend_cpu_buffer_from_ptr(room, ROOM);
    ggml_backend_tensor_alloc(buffer, a, room + ROOM - ggml_nbytes(a));
    return buffer;
}

static struct ggml_tensor *new_inputs(struct ggml_context *context, struct product p) {
    if (p.experts) return ggml_new_tensor_3d(context, GGML_TYPE_F32, p.k, p.inputs_each ? p.used : 1, p.n);
    if (p.layout == TRANSPOSED) return ggml_transpose(context, ggml_new_tensor_2d(context, GGML_TYPE_F32, p.n, p.k));
    if (p.layout != ROWS_APART) return ggml_new_tensor_3d(context, GGML_TYPE_F32, p.k, p.n, p.layout == PLANES ? 3 : 1);
    struct ggml_tensor *wider = ggml_new_tensor_2d(context, GGML_TYPE_F32, p.k + 40, p.n);
    return ggml_view_2d(context, wider, p.k, p.n, wider->nb[1], 0);
}

// The first slots crowd on a few experts, some experts get no token, and some slots name none (-1).
static int expert_of(struct product p, int token, int slot) {
    const int share = p.experts / p.used;
    return (token + slot) % 11 == 2 ? -1 : slot * share + (slot ? token * token % share : 0);
}

// The largest error, over the sum of the products' sizes. It is -1 if the buffer refuses the case.
static double worst_error(ggml_backend_buffer_type_t repacking, enum ggml_type type, struct product p) {
    struct ggml_init_params params = {ggml_tensor_overhead() * 8 + ggml_graph_overhead(), NULL, true};
    struct ggml_context *weights = ggml_init(params), *rest = ggml_init(params);
    struct ggml_tensor *a = ggml_new_tensor_3d(weights, type, p.k, p.m, p.experts ? p.experts : 1), *b = new_inputs(rest, p);
    // As in a model, the chosen experts are the start of a longer row.
    struct ggml_tensor *ranks = ggml_new_tensor_2d(rest, GGML_TYPE_I32, p.experts + 1, p.n);
    struct ggml_tensor *c = p.experts ? ggml_mul_mat_id(rest, a, b, ggml_view_2d(rest, ranks, p.used, p.n, ranks->nb[1], 0))
                                      : ggml_mul_mat(rest, a, b);
    ggml_backend_buffer_t held = repacking ? ggml_backend_alloc_ctx_tensors_from_buft(weights, repacking) : before_a_hole(a);
    ggml_backend_buffer_t others = ggml_backend_alloc_ctx_tensors(rest, backend);
    float *left = malloc(sizeof(float) * ggml_nelements(a)), *right = malloc(ggml_nbytes(b));
    char *quantized = malloc(ggml_nbytes(a));
    double worst = -1;
    if (ggml_backend_supports_op(backend, c)) {
        fill_weights(quantized, ggml_nelements(a), type, p.values);
        ggml_get_type_traits(type)->to_float(quantized, left, ggml_nelements(a));
        ggml_backend_tensor_set(a, quantized, 0, ggml_nbytes(a));
        fill_inputs(right, ggml_nelements(b), type, p.values);
        memset(b->data, 0, ggml_nbytes(b));
        for (int i = 0; i < ggml_nelements(b); i++) *(float *) ((char *) b->data + i % p.k * b->nb[0] + i / p.k * b->nb[1]) = right[i];
        for (int i = 0; i < p.n * p.used; i++) ((int *) ranks->data)[i / p.used * ranks->ne[0] + i % p.used] = expert_of(p, i / p.used, i % p.used);
        memset(c->data, 0xFF, ggml_nbytes(c));
        struct ggml_cgraph *graph = ggml_new_graph(rest);
        ggml_build_forward_expand(graph, c);
        if (ggml_backend_graph_compute(backend, graph) != GGML_STATUS_SUCCESS) abort();
        for (int at = 0; at < ggml_nelements(c); at++) {
            const int column = at / p.m, expert = p.experts ? expert_of(p, column / p.used, column % p.used) : 0;
            const float *x = right + (p.experts && !p.inputs_each ? column / p.used : column) * p.k;
            double sum = 0, size = 1e-30;
            for (int i = 0; i < p.k && expert >= 0; i++) {
                double product = (double) left[(expert * p.m + at % p.m) * p.k + i] * x[i];
                sum += product, size += fabs(product);
            }
            double error = fabs(((float *) c->data)[at] - sum * factor) / size;
            worst = fmax(worst, isnan(error) ? INFINITY : error);
        }
    }
    free(left), free(right), free(quantized);
    ggml_backend_buffer_free(held), ggml_backend_buffer_free(others);
    ggml_free(weights), ggml_free(rest);
    return worst;
}

static void report(ggml_backend_buffer_type_t repacking, enum ggml_type type, struct product p, int threads) {
    const char *layouts[] = {"", " strided", " transposed", " in planes"}, *values[] = {"", " extreme", " full", " large", " sparse"};
    // Plain weights refuse a transposed input with an assertion.
    if (p.k % ggml_blck_size(type) || (p.layout == TRANSPOSED && !repacking)) return;
    if (p.values == SPARSE && type != GGML_TYPE_F16) return;
    const double error = worst_error(repacking, type, p);
    if (error < 0) return;
    printf("%s %s %dx%dx%d%s%s", repacking ? "repacked" : "plain", ggml_type_name(type), p.k, p.m, p.n, layouts[p.layout], values[p.values]);
    if (p.experts) printf(", %d of %d experts", p.used, p.experts);
    printf(", %d threads %g\n", threads, error);
}

int main(int argc, char **argv) {
    open_variant(argc, argv);
    ggml_backend_buffer_type_t repacking = NULL, *extra =
        ((ggml_backend_dev_get_extra_bufts_t) ggml_backend_reg_get_proc_address(registry, "ggml_backend_dev_get_extra_bufts"))(ggml_backend_get_device(backend));
    for (; *extra; extra++) {
        if (!strcmp(ggml_backend_buft_name(*extra), "CPU_REPACK")) repacking = *extra;
    }
    place_threads(7);

    enum ggml_type types[] = {GGML_TYPE_Q8_0, GGML_TYPE_Q5_0, GGML_TYPE_Q4_0, GGML_TYPE_IQ4_NL, GGML_TYPE_MXFP4, GGML_TYPE_F16,
                              GGML_TYPE_Q3_K, GGML_TYPE_Q4_K, GGML_TYPE_Q5_K, GGML_TYPE_Q6_K,   GGML_TYPE_IQ4_XS};
    // Below, at and beyond each size of a tile, a panel and a slice.
    struct product products[] = {
        {256, 8, 1}, {768, 40, 1}, {512, 71, 1}, {1024, 4104, 1}, {768, 40, 3}, {256, 24, 4}, {256, 32, 2}, {256, 32, 5},
        {256, 16, 8}, {512, 32, 16}, {768, 71, 19}, {576, 64, 17}, {32, 33, 16}, {2816, 48, 37}, {768, 1120, 9},
        {272, 64, 49}, {64, 48, 48}, {1280, 136, 70}, {256, 520, 67},
        {256, 32, 5, .layout = ROWS_APART}, {256, 32, 19, .layout = ROWS_APART}, {256, 32, 5, .layout = TRANSPOSED},
        {256, 32, 19, .layout = TRANSPOSED}, {256, 40, 1, .layout = PLANES}, {256, 40, 17, .layout = PLANES},
        {512, 40, 1, 12, 4, 0}, {256, 64, 1, 12, 4, 1}, {256, 32, 3, 12, 4, 0}, {1280, 40, 23, 12, 3, 1}, {256, 72, 150, 4, 2, 0},
        {256, 32, 1, .values = EXTREME}, {1280, 64, 49, .values = EXTREME}, {256, 64, 49, .values = LARGE},
        {256, 32, 1, .values = FULL}, {256, 32, 7, .values = FULL}, {256, 64, 49, .values = SPARSE},
        // Large enough to be repacked by several threads, in parts of unequal size.
        {1024, 4112, 1}, {1024, 1392, 3, 3, 3, 0},
    };
    for (size_t t = 0; t < COUNT(types); t++) {
        for (struct product *p = products; p < products + COUNT(products); p++) {
            // Large products take the test's time, and many threads divide the small ones in more ways.
            for (int threads = 2; threads <= (p->k * p->m * p->n < 2e6 ? 7 : 2); threads += 5) {
                use_threads(threads);
                report(NULL, types[t], *p, threads);
                if (repacking) report(repacking, types[t], *p, threads);
            }
        }
    }
    return 0;
}
