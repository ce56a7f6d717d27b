// Multiplies quantized matrices on one CPU variant, and compares them with sums of doubles.
// Usage: kernel_check VARIANT_LIBRARY [FACTOR]. A factor other than 1 spoils the expected values.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ggml-alloc.h"
#include "ggml-backend.h"
#include "ggml.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

// How the input lies in memory.
enum layout { DENSE, ROWS_APART, TRANSPOSED };

static ggml_backend_t backend;
static double factor = 1;

// The largest error, over the sum of the products' sizes. It is -1 if the buffer refuses the case.
static double worst_error(ggml_backend_buffer_type_t buffer, enum ggml_type type, int k, int m, int n, int extreme, enum layout layout) {
    struct ggml_init_params params = {ggml_tensor_overhead() * 8 + ggml_graph_overhead(), NULL, true};
    struct ggml_context *weights = ggml_init(params), *rest = ggml_init(params);
    struct ggml_tensor *a = ggml_new_tensor_2d(weights, type, k, m);
    struct ggml_tensor *b = layout == TRANSPOSED ? ggml_transpose(rest, ggml_new_tensor_2d(rest, GGML_TYPE_F32, n, k))
                                                 : ggml_new_tensor_2d(rest, GGML_TYPE_F32, layout == DENSE ? k : k + 40, n);
    if (layout == ROWS_APART) b = ggml_view_2d(rest, b, k, n, b->nb[1], 0);
    struct ggml_tensor *c = ggml_mul_mat(rest, a, b);
    ggml_backend_buffer_t held = ggml_backend_alloc_ctx_tensors_from_buft(weights, buffer);
    ggml_backend_buffer_t others = ggml_backend_alloc_ctx_tensors(rest, backend);
    float *left = malloc(sizeof(float) * k * m), *right = malloc(ggml_nbytes(b));
    void *quantized = malloc(ggml_nbytes(a));
    double worst = -1;
    if (ggml_backend_supports_op(backend, c)) {
        // Quantizing is slow, so the rows repeat, with a period that no tile shares.
        const int rows = m < 139 ? m : 139;
        // Extreme values give the largest sums. Whole numbers, with 127 in each block, quantize exactly.
        for (int i = 0; i < k * rows; i++) left[i] = extreme ? i % 32 != 5 : (rand() % 2001 - 1000) * (1 + i / 32 % 7) / 7e3;
        for (int i = 0; i < k * n; i++) right[i] = extreme || i % 32 == 0 ? 127 : rand() % 253 - 126;
        ggml_quantize_chunk(type, left, quantized, 0, rows, k, NULL);
        for (int row = rows; row < m; row++) memcpy((char *) quantized + row * a->nb[1], (char *) quantized + row % rows * a->nb[1], a->nb[1]);
        ggml_get_type_traits(type)->to_float(quantized, left, k * m);
        ggml_backend_tensor_set(a, quantized, 0, ggml_nbytes(a));
        memset(b->data, 0, ggml_nbytes(b));
        for (int i = 0; i < k * n; i++) *(float *) ((char *) b->data + i % k * b->nb[0] + i / k * b->nb[1]) = right[i];
        memset(c->data, 0xFF, ggml_nbytes(c));
        struct ggml_cgraph *graph = ggml_new_graph(rest);
        ggml_build_forward_expand(graph, c);
        if (ggml_backend_graph_compute(backend, graph) != GGML_STATUS_SUCCESS) abort();
        for (int at = 0; at < m * n; at++) {
            double sum = 0, size = 0;
            for (int i = 0; i < k; i++) {
                double product = (double) left[at % m * k + i] * right[at / m * k + i];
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

int main(int argc, char **argv) {
    if (argc > 2) factor = atof(argv[2]);
    ggml_backend_reg_t registry = ggml_backend_load(argv[1]);
    if (!registry) return 2;
    ggml_backend_dev_t device = ggml_backend_reg_dev_get(registry, 0);
    backend = ggml_backend_dev_init(device, NULL);
    ((ggml_backend_set_n_threads_t) ggml_backend_reg_get_proc_address(registry, "ggml_backend_set_n_threads"))(backend, 2);
    ggml_backend_buffer_type_t buffers[2] = {ggml_backend_dev_buffer_type(device)};
    ggml_backend_buffer_type_t *extra =
        ((ggml_backend_dev_get_extra_bufts_t) ggml_backend_reg_get_proc_address(registry, "ggml_backend_dev_get_extra_bufts"))(device);
    for (; *extra; extra++) {
        if (!strcmp(ggml_backend_buft_name(*extra), "CPU_REPACK")) buffers[1] = *extra;
    }

    enum ggml_type types[] = {GGML_TYPE_Q8_0, GGML_TYPE_Q5_0, GGML_TYPE_Q4_0, GGML_TYPE_IQ4_NL, GGML_TYPE_Q4_K, GGML_TYPE_Q6_K, GGML_TYPE_F16};
    // k, m and n: below, at and beyond each size of a tile. One is too large to be split once per thread.
    int shapes[][3] = {{256, 8, 1},  {768, 40, 3},  {256, 24, 4},   {512, 32, 16}, {768, 71, 19},
                       {576, 64, 17}, {32, 33, 16}, {1280, 136, 70}, {256, 520, 133}, {1024, 4104, 1},
                       {256, 16, 8},  {2816, 48, 37}, {256, 32, 8}, {2816, 96, 37}, {768, 1120, 9},
                       {272, 64, 49}};
    for (size_t u = 0; u < COUNT(buffers) && buffers[u]; u++) {
        for (size_t t = 0; t < COUNT(types); t++) {
            for (size_t s = 0; s < 2 * COUNT(shapes); s++) {
                int *shape = shapes[s / 2];
                if (shape[0] % ggml_blck_size(types[t])) continue;
                double error = worst_error(buffers[u], types[t], shape[0], shape[1], shape[2], s % 2, DENSE);
                if (error < 0) continue;
                printf("%s %s %dx%dx%d %g\n", ggml_backend_buft_name(buffers[u]), ggml_type_name(types[t]), shape[0], shape[1], shape[2], error);
            }
            // Plain weights refuse a transposed input with an assertion.
            for (enum layout layout = ROWS_APART; layout <= (u ? TRANSPOSED : ROWS_APART); layout++) {
                for (int n = 5; n < 20; n += 14) {
                    double error = worst_error(buffers[u], types[t], 256, 32, n, 0, layout);
                    if (error < 0) continue;
                    printf("%s %s %s %d %g\n", ggml_backend_buft_name(buffers[u]), ggml_type_name(types[t]), layout == TRANSPOSED ? "transposed" : "strided", n, error);
                }
            }
        }
    }
    return 0;
}
