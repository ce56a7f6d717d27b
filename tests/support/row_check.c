// Computes the operations on single rows on one CPU variant, and compares them with doubles.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "checked_variant.h"
#include "ggml-alloc.h"
#include "ggml-backend.h"
#include "ggml.h"

enum operation { GELU, GEGLU, NORM, WEIGHT, OPERATIONS };
enum { ROWS = 5, PLANES = 3 };

static float *row(const struct ggml_tensor *t, int r) { return (float *) ((char *) t->data + r % ROWS * t->nb[1] + r / ROWS * t->nb[2]); }

static double expected(enum operation operation, const float *x, const float *other, int n, int i) {
    if (operation == WEIGHT) return (double) x[i] * *other;
    if (operation != NORM) return x[i] / 2.0 * (1 + tanh(sqrt(2 / M_PI) * (x[i] + 0.044715 * pow(x[i], 3)))) * (operation == GEGLU ? other[i] : 1);
    double mean = 0, variance = 0;
    for (int j = 0; j < n; j++) mean += (double) x[j] / n;
    for (int j = 0; j < n; j++) variance += pow(x[j] - mean, 2) / n;
    return (x[i] - mean) / sqrt(variance + 0.5);
}

// The largest error, over the size of the value or over 1. The input is a view, and a NaN in it must be kept.
static double worst_error(enum operation operation, int n) {
    struct ggml_init_params params = {ggml_tensor_overhead() * 8 + ggml_graph_overhead(), NULL, true};
    struct ggml_context *context = ggml_init(params);
    struct ggml_tensor *wider = ggml_new_tensor_3d(context, GGML_TYPE_F32, n + 3, ROWS, PLANES);
    struct ggml_tensor *a = ggml_view_3d(context, wider, n, ROWS, PLANES, wider->nb[1], wider->nb[2], 0);
    struct ggml_tensor *b = ggml_new_tensor_3d(context, GGML_TYPE_F32, operation == WEIGHT ? 1 : n, ROWS, PLANES);
    struct ggml_tensor *out = operation == GELU    ? ggml_gelu(context, a)
                              : operation == GEGLU ? ggml_geglu_split(context, a, b)
                              : operation == NORM  ? ggml_norm(context, a, 0.5f)
                                                   : ggml_mul(context, a, b);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(context, backend);
    for (int i = 0; i < ggml_nelements(wider); i++) ((float *) wider->data)[i] = (rand() % 2401 - 1100) / 100.0f;
    for (int i = 0; i < ggml_nelements(b); i++) ((float *) b->data)[i] = (rand() % 401 - 200) / 100.0f;
    row(a, 1)[2] = NAN, row(a, 2)[3] = 1e15f, row(a, 3)[4] = -1e15f;
    struct ggml_cgraph *graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, out);
    if (ggml_backend_graph_compute(backend, graph) != GGML_STATUS_SUCCESS) abort();

    double worst = 0;
    for (int r = 0; r < ROWS * PLANES; r++) {
        for (int i = 0; i < n; i++) {
            const double wanted = expected(operation, row(a, r), row(b, r), n, i) * factor, found = row(out, r)[i];
            worst = fmax(worst, !isnan(wanted) != !isnan(found) ? INFINITY : fabs(found - wanted) / fmax(fabs(wanted), 1));
        }
    }
    ggml_backend_buffer_free(buffer);
    ggml_free(context);
    return worst;
}

int main(int argc, char **argv) {
    open_variant(argc, argv);
    const char *names[] = {"gelu", "geglu", "norm", "weight"};
    for (enum operation operation = 0; operation < OPERATIONS; operation++) {
        for (int n = 16; n < 500; n *= 3) printf("%s %d %g\n", names[operation], n, worst_error(operation, n));
    }
    return 0;
}
