// Prints the bytes of scratch memory that one CPU variant plans for a prompt of 512 tokens.
// Usage: scratch_check VARIANT_LIBRARY THREADS
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "ggml-backend.h"
#include "ggml-cpu.h"

int main(int argc, char **argv) {
    if (argc < 3 || !ggml_backend_load(argv[1])) return 2;
    __typeof__(ggml_graph_plan) *plan = dlsym(dlopen(argv[1], RTLD_NOW), "ggml_graph_plan");
    struct ggml_context *c = ggml_init((struct ggml_init_params) {1 << 22, NULL, true});
    struct ggml_tensor *cache = ggml_new_tensor_3d(c, GGML_TYPE_F16, 128, 4096, 8);
    const char *names[] = {"product", "experts", "attention", "scores"};
    struct ggml_tensor *results[] = {
        ggml_mul_mat(c, ggml_new_tensor_2d(c, GGML_TYPE_Q8_0, 14336, 4096), ggml_new_tensor_2d(c, GGML_TYPE_F32, 14336, 512)),
        ggml_mul_mat_id(c, ggml_new_tensor_3d(c, GGML_TYPE_MXFP4, 768, 2048, 128), ggml_new_tensor_3d(c, GGML_TYPE_F32, 768, 8, 512),
                        ggml_new_tensor_2d(c, GGML_TYPE_I32, 8, 512)),
        ggml_flash_attn_ext(c, ggml_new_tensor_3d(c, GGML_TYPE_F32, 128, 512, 32), cache, cache, NULL, 1, 0, 0),
        // Without flash attention, and with one key head.
        ggml_mul_mat(c, ggml_new_tensor_2d(c, GGML_TYPE_F16, 32768, 512), ggml_new_tensor_3d(c, GGML_TYPE_F32, 32768, 512, 16)),
    };
    for (int i = 0; i < 4; i++) {
        struct ggml_cgraph *graph = ggml_new_graph(c);
        ggml_build_forward_expand(graph, results[i]);
        printf("%s %zu\n", names[i], plan(graph, atoi(argv[2]), NULL).work_size);
    }
    return 0;
}
