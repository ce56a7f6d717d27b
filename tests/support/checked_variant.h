// The CPU variant that a program checks. Its arguments are VARIANT_LIBRARY [FACTOR], and a factor
// other than 1 spoils the expected values.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "ggml-backend.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

static ggml_backend_reg_t registry;
static ggml_backend_t backend;
static double factor = 1;

static inline void open_variant(int argc, char **argv) {
    if (argc > 2) factor = atof(argv[2]);
    if (argc < 2 || !(registry = ggml_backend_load(argv[1]))) exit(2);
    backend = ggml_backend_dev_init(ggml_backend_reg_dev_get(registry, 0), NULL);
}

// Left to itself, a pool uses no more threads than there are CPUs. One that is placed uses all.
static inline void place_threads(int most) {
    struct ggml_threadpool_params placed = ggml_threadpool_params_default(most);
    memset(placed.cpumask, true, sizeof(placed.cpumask));
    placed.poll = 0;
    ggml_threadpool_t (*new_pool)(struct ggml_threadpool_params *) = ggml_backend_reg_get_proc_address(registry, "ggml_threadpool_new");
    void (*set_pool)(ggml_backend_t, ggml_threadpool_t) = ggml_backend_reg_get_proc_address(registry, "ggml_backend_cpu_set_threadpool");
    set_pool(backend, new_pool(&placed));
}

static inline void use_threads(int count) {
    ((ggml_backend_set_n_threads_t) ggml_backend_reg_get_proc_address(registry, "ggml_backend_set_n_threads"))(backend, count);
}
