// Models that are large for the GPU's memory. llama/_model/load/fitting.py and compute/contexts.py call these.

#include "../../llama-ext.h"
#include "../assertions-throw.h"
#include "common.h"
#include "hooks/fit-outcome.h"
#include "json.h"
#include "log.h"

// All that fit.cpp includes must come before the namespace that it is compiled in.
#include <array>
#include <cassert>
#include <cinttypes>
#include <cstring>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

// Its header, llama-impl.h, is not made to stand beside common.h.
void llama_log_internal(ggml_log_level level, const char * format, ...);

// Upstream's fitting, with stand-ins for the rest of common/. The namespace keeps it apart from the tools' own copy.
namespace llama_private_fitting {

static int n_layer = 0, n_layer_nextn = 0;

// The fitting loads the model many times, without its weights. The caller can stop it before each.
static llama_model * load_for_trial(const std::vector<std::string> & paths, const llama_model_params & params) {
    if (params.progress_callback && !params.progress_callback(0, params.progress_callback_user_data)) {
        return nullptr;
    }
    llama_model * model = llama_model_load_from_file(paths.at(0).c_str(), params);
    if (model) {
        n_layer = llama_model_n_layer(model);
        n_layer_nextn = llama_model_n_layer_nextn(model);
    }
    return model;
}

// It would replace the process's log callback with one on its stack, while other models' threads log.
static void keep_log_callback(ggml_log_callback, void *) {}

// Only common_measure_memory uses these, and nothing here calls that.
struct common_params : ::common_params {};
static llama_model_params common_model_params_to_llama(common_params &) { GGML_ABORT("not linked"); }
static llama_context_params common_context_params_to_llama(const common_params &) { GGML_ABORT("not linked"); }
static void common_fit_apply(common_params &, llama_model_params &, llama_context_params &) {
    GGML_ABORT("not linked");
}

#define common_model_load load_for_trial
#define llama_log_set keep_log_callback
#undef LOG_TMPL
#define LOG_TMPL(level, verbosity, ...) llama_log_internal(level, __VA_ARGS__)
#undef LOG_JSON
#define LOG_JSON(type, data) ((void) 0)

#include "fit.cpp"

} // namespace llama_private_fitting

// The CUDA, ROCm and SYCL backends log the driver's reason, such as "out of memory", and then abort with these words.
static bool is_gpu_failure(const char * message) {
    for (const char * words : {"CUDA error", "ROCm error", "MUSA error", "SYCL error"}) {
        if (std::strstr(message, words)) {
            return true;
        }
    }
    return false;
}

extern "C" {

// Changes `params` so that the model and `context` leave upstream's margin free on each device, and `reserve` bytes
// more. `split` and `overrides` are as for common_fit_params, and `params` then points to them. Hands `take` the number
// of layers on a GPU, and what does not fit, in words; or nothing, if the model cannot be measured.
// Only one thread may be in here at a time.
LLAMA_API void llama_private_fit(const char * path, llama_model_params * params, llama_context_params * context,
                                 size_t reserve, float * split, llama_model_tensor_buft_override * overrides,
                                 void (*take)(int32_t on_gpu, const char * shortfall)) {
    namespace fitting = llama_private_fitting;
    try {
        std::vector<size_t> margins(llama_max_devices(), (size_t(1) << 30) + reserve);
        for (size_t i = 0; i < margins.size() && params->devices[i]; i++) {
            // With a margin above what is free, upstream divides by zero for a device that uses the host's memory.
            size_t free = 0, total = 0;
            ggml_backend_dev_memory(params->devices[i], &free, &total);
            margins[i] = std::min(margins[i], free);
        }
        llama_model_params fitted = *params;
        if (fitting::common_fit_params({path}, &fitted, context, split, overrides, margins.data(), context->n_ctx,
                                       nullptr, GGML_LOG_LEVEL_ERROR) == fitting::COMMON_PARAMS_FIT_STATUS_SUCCESS) {
            const hooks::fit_outcome outcome(fitted, fitting::n_layer, fitting::n_layer_nextn);
            take(outcome.on_gpu, outcome.shortfall().c_str());
            *params = fitted;
        }
    } catch (const std::exception & error) {
        llama_log_internal(GGML_LOG_LEVEL_ERROR, "%s: %s\n", __func__, error.what());
    }
}

// As llama_process, but a GPU's failure gives the status -3 and does not end the process. Free the context after that.
LLAMA_API int32_t llama_private_process(llama_context * context, llama_process_type type, llama_batch_ext * batch) {
    // Not any assertion: one in a CPU kernel would leave the other threads waiting for this one.
    const hook_assertions_throw gpu_failures_throw(is_gpu_failure);
    return llama_process(context, type, batch);
}
}
