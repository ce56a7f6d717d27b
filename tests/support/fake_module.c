// A ggml module whose "GPUs" compute with the baseline CPU variant, or fail as drivers do.
//
// STATE is a folder. Its file `devices` has a line "name|description|address" for each device, and
// `behaviour` one of the words below. Each process that opens the module is noted in `opened`,
// and each device that is started in `touched`.

#define _GNU_SOURCE
#include "ggml-backend-impl.h"

#include <libgen.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef _WIN32
#include <windows.h>
#define pause() Sleep(INFINITE)
#define getpid() (int) GetCurrentProcessId()
#define EXPORT __declspec(dllexport)
#else
#include <dlfcn.h>
#define EXPORT
#endif

#ifndef API_VERSION
#define API_VERSION GGML_BACKEND_API_VERSION
#endif

// A function from another library, which the module cannot be opened without.
#ifdef NEEDS
void NEEDS(void);
void (*needed)(void) = NEEDS;
#endif

struct gpu {
    char line[256];
    const char *name, *description, *address;
    struct ggml_backend_device device;
    struct ggml_backend_buffer_type memory;
};

static struct gpu gpus[8];
static size_t count;
static char behaviour[64];
static ggml_backend_reg_t cpu;
static struct ggml_backend_reg registry;

static bool does(const char * word) { return strcmp(behaviour, word) == 0; }
static struct gpu * gpu_of(ggml_backend_dev_t device) { return device->context; }
static bool is_last(ggml_backend_dev_t device) { return gpu_of(device) == &gpus[count - 1]; }

static void shout(int megabytes) {
    for (int i = 0; i < megabytes * 1024; i++) {
        fprintf(stderr, "%1023d\n", i);
    }
}

static void leave_grandchild(void) {
#ifdef _WIN32
    PROCESS_INFORMATION process;
    STARTUPINFOA startup = {sizeof startup};
    if (!CreateProcessA(NULL, strdup(getenv("SLEEPER")), NULL, NULL, TRUE, 0, NULL, NULL, &startup, &process)) abort();
    int pid = process.dwProcessId;
#else
    pid_t pid = fork();
    if (pid == 0) {
        sleep(900);
        _exit(0);
    }
#endif
    FILE * file = fopen(STATE "/grandchild", "w");
    fprintf(file, "%d\n", pid);
    fclose(file);
}

__attribute__((constructor)) static void opened(int argc, char ** argv) {
    FILE * file = fopen(STATE "/behaviour", "r");
    if (fscanf(file, "%63s", behaviour) != 1) abort();
    fclose(file);
#ifdef _WIN32
    bool in_python = strstr(GetCommandLineA(), " probe ");
    const char * program = strstr(GetCommandLineA(), "llama-probe.exe") ? "llama-probe" : "other";
#else
    bool in_python = false;
    for (int i = 0; i < argc; i++) in_python |= strcmp(argv[i], "probe") == 0;
    const char * program = basename(strdup(argv[0]));
#endif
    file = fopen(STATE "/opened", "a");
    fprintf(file, "%d %s\n", getpid(), in_python ? "child.py" : program);
    fclose(file);

    if (does("abort-on-opening")) abort();
    if (does("grandchild") || does("grandchild-and-hang")) leave_grandchild();
    while (does("wait") && access(STATE "/go", F_OK) != 0) usleep(10000);
}

// The first parameter of both operations is the scale of the scores.
static void distort_attention(struct ggml_cgraph * graph, float factor) {
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
        struct ggml_tensor * node = ggml_graph_node(graph, i);
        if ((node->op == GGML_OP_FLASH_ATTN_EXT && does("miscompute-flash")) ||
            (node->op == GGML_OP_SOFT_MAX && does("miscompute-softmax"))) {
            *(float *) node->op_params *= factor;
        }
    }
}

// A second call undoes the first.
static void distort_products(struct ggml_cgraph * graph) {
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
        struct ggml_tensor *node = ggml_graph_node(graph, i), *left = node->src[0], *right = node->src[1];
        if (node->op != GGML_OP_MUL_MAT) continue;
        // As in "miscompute-q4_K-batch": an eighth of the weights' rows are in the wrong place.
        char word[64], *rows = left->data;
        snprintf(word, sizeof word, "miscompute-%s-%s", ggml_type_name(left->type), right->ne[1] > 1 ? "batch" : "token");
        size_t size = does(word) && ggml_is_matrix(left) ? ggml_nbytes(left) / 16 : 0;
        for (size_t j = 0; j < size; j++) {
            char byte = rows[j];
            rows[j] = rows[size + j], rows[size + j] = byte;
        }
        // A batch of queries is read as if it were contiguous, so tokens and heads are mixed up.
        if (does("miscompute-strides") && right->op == GGML_OP_PERMUTE) {
            bool is_undone = right->nb[1] != right->src[0]->nb[2];
            right->nb[1] = right->src[0]->nb[is_undone ? 2 : 1];
            right->nb[2] = right->src[0]->nb[1] * (is_undone ? 1 : right->ne[1]);
        }
    }
}

// "lacks-ROPE" lacks an operation, and "lacks-q6_K" a type.
static bool lacks(const struct ggml_tensor * op) {
    return strncmp(behaviour, "lacks-", 6) == 0 &&
           (strcmp(behaviour + 6, ggml_op_name(op->op)) == 0 ||
            (op->src[0] && strcmp(behaviour + 6, ggml_type_name(op->src[0]->type)) == 0));
}

static enum ggml_status compute(ggml_backend_t backend, struct ggml_cgraph * graph) {
    if (does("abort")) GGML_ABORT("error: no kernel image is available");
    if (does("abort-for-memory")) GGML_ABORT("error: out of memory");
    if (does("exit")) exit(0);
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) GGML_ASSERT(!lacks(ggml_graph_node(graph, i)));
    if (access(STATE "/full", F_OK) == 0) {  // as ggml_cuda_error does when a pool cannot grow
        void ggml_log_internal(enum ggml_log_level level, const char * format, ...);
        ggml_log_internal(GGML_LOG_LEVEL_ERROR, "CUDA error: out of memory\n");
        backend->iface.graph_compute = NULL;  // it cannot be used again
        GGML_ABORT("CUDA error");
    }
#ifdef _WIN32
    if (does("fault")) *(volatile int *) NULL = 0;
#else
    if (does("killed")) raise(SIGKILL);
#endif
    if (does("chatter")) shout(8);
    while (does("flood")) shout(1);
    while (does("hang") || does("grandchild-and-hang")) pause();

    distort_attention(graph, 2.0f);
    distort_products(graph);
    enum ggml_status status = ggml_backend_graph_compute(backend->context, graph);
    distort_attention(graph, 0.5f);
    distort_products(graph);
    float * result = ggml_graph_node(graph, -1)->data;
    if (does("nan")) result[0] = NAN;
    bool is_model = ggml_graph_get_tensor(graph, "result_output");
    if (does("abort-on-models") && is_model) abort();
    if (does("miscompute") || (does("miscompute-models") && is_model) ||
        (does("miscompute-on-last") && is_last(backend->device))) {
        for (int64_t i = 0; i < ggml_nelements(ggml_graph_node(graph, -1)); i++) result[i] *= ggml_graph_n_nodes(graph) > 1 ? 1.5f : 1.1f;
    }
    return status;
}

static const char * backend_name(ggml_backend_t backend) { return gpu_of(backend->device)->name; }

static void backend_free(ggml_backend_t backend) {
    ggml_backend_free(backend->context);
    free(backend);
}

static ggml_backend_t start(ggml_backend_dev_t device, const char * params) {
    static ggml_guid guid = {0xfa, 0xce};
    while (does("busy") && access(STATE "/hold", F_OK) == 0) usleep(10000);
    if (does("busy")) return NULL;
    FILE * file = fopen(STATE "/touched", "a");
    fprintf(file, "%s\n", gpu_of(device)->name);
    fclose(file);
    ggml_backend_t inner = ggml_backend_dev_init(ggml_backend_reg_dev_get(cpu, 0), params);
    ggml_backend_set_n_threads_t set_threads = ggml_backend_reg_get_proc_address(cpu, "ggml_backend_set_n_threads");
    set_threads(inner, 1);
    ggml_backend_t backend = malloc(sizeof *backend);
    *backend = (struct ggml_backend){
        &guid, {.get_name = backend_name, .free = backend_free, .graph_compute = compute}, device, inner};
    return backend;
}

static const char * name(ggml_backend_dev_t device) { return gpu_of(device)->name; }
static const char * description(ggml_backend_dev_t device) { return gpu_of(device)->description; }
static enum ggml_backend_dev_type type(ggml_backend_dev_t device) { return GGML_BACKEND_DEVICE_TYPE_GPU; }
static void memory(ggml_backend_dev_t device, size_t * free, size_t * total) { *free = *total = 1 << 30; }
static const char * memory_name(ggml_backend_buffer_type_t memory) { return name(memory->device); }
static ggml_backend_buffer_type_t memory_type(ggml_backend_dev_t device) { return &gpu_of(device)->memory; }
static bool supports_memory(ggml_backend_dev_t device, ggml_backend_buffer_type_t memory) { return memory->device == device; }

static bool supports(ggml_backend_dev_t device, const struct ggml_tensor * op) {
    if (lacks(op)) return false;
    return !(does("list-last-only") && is_last(device)) && ggml_backend_dev_supports_op(ggml_backend_reg_dev_get(cpu, 0), op);
}

static void properties(ggml_backend_dev_t device, struct ggml_backend_dev_props * props) {
    *props = (struct ggml_backend_dev_props){.name = name(device), .description = description(device),
                                             .type = type(device), .device_id = gpu_of(device)->address};
    memory(device, &props->memory_free, &props->memory_total);
}

static const char * registry_name(ggml_backend_reg_t reg) { return "Fake"; }
static size_t device_count(ggml_backend_reg_t reg) { return does("no-device") ? 0 : count; }
static ggml_backend_dev_t device_at(ggml_backend_reg_t reg, size_t index) { return &gpus[index].device; }

static ggml_backend_reg_t baseline_cpu(void) {
#ifdef _WIN32
    wchar_t path[4096];
    GetModuleFileNameW(GetModuleHandleW(L"ggml-base.dll"), path, 4000);
    wcscpy(wcsrchr(path, L'\\'), L"\\ggml-cpu-x64.dll");
    return ((ggml_backend_init_t) GetProcAddress(LoadLibraryW(path), "ggml_backend_init"))();
#else
    Dl_info base;
    char path[4096];
    dladdr(ggml_init, &base);
    snprintf(path, sizeof path, "%s/libggml-cpu-x64.so", dirname(strdup(base.dli_fname)));
    return ((ggml_backend_init_t) dlsym(dlopen(path, RTLD_NOW), "ggml_backend_init"))();
#endif
}

EXPORT ggml_backend_reg_t ggml_backend_init(void) {
    if (cpu) return &registry;
    cpu = baseline_cpu();
    registry = (struct ggml_backend_reg){API_VERSION, {registry_name, device_count, device_at}};
    FILE * file = fopen(STATE "/devices", "r");
    for (struct gpu * gpu = gpus; fgets(gpu->line, sizeof gpu->line, file); gpu = &gpus[++count]) {
        gpu->name = strtok(gpu->line, "|\n");
        gpu->description = strtok(NULL, "|\n");
        gpu->address = strtok(NULL, "|\n");
        gpu->device = (struct ggml_backend_device){
            {.get_name = name, .get_description = description, .get_memory = memory, .get_type = type,
             .get_props = properties, .init_backend = start, .get_buffer_type = memory_type,
             .supports_op = supports, .supports_buft = supports_memory},
            &registry, gpu};
        gpu->memory = (struct ggml_backend_buffer_type){ggml_backend_cpu_buffer_type()->iface, &gpu->device};
        gpu->memory.iface.get_name = memory_name;
    }
    fclose(file);
    return &registry;
}
