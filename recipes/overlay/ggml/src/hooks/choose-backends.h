// Which backends ggml_backend_load_all() loads. A launcher that has already chosen passes its choice
// in these variables, one entry on each line:
//
//   GGML_BACKEND_LIST          the backends to load, in order; nothing is searched
//   GGML_BACKEND_PRELOAD       libraries to open before them
//   GGML_BACKEND_SKIP_DEVICES  names of devices to leave unregistered

#pragma once

#include "../ggml-backend-dl.h"
#include "../ggml-impl.h"
#include "ggml-backend.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

namespace hooks {

inline std::string utf8_of(const std::filesystem::path & path) {
    const auto text = path.u8string();
    return std::string(text.begin(), text.end());
}

// The lines of a variable that are not empty. Unlike ':' and ';', a newline is not found in paths.
inline std::vector<std::string> lines_of_variable(const char * name) {
    std::string value;
#ifdef _WIN32
    if (const wchar_t * wide = _wgetenv(std::filesystem::path(name).c_str())) {
        value = utf8_of(wide);
    }
#else
    if (const char * text = std::getenv(name)) {
        value = text;
    }
#endif
    std::vector<std::string> lines;
    for (size_t start = 0, end; start < value.size(); start = end + 1) {
        end = std::min(value.find('\n', start), value.size());
        if (end > start) {
            lines.push_back(value.substr(start, end - start));
        }
    }
    return lines;
}

template <class Load> bool load_listed_backends(Load load) {
    const auto backends = lines_of_variable("GGML_BACKEND_LIST");
    if (backends.empty()) {
        return false;
    }
    // The backends need these, and the system would not find them. They stay loaded.
    for (const auto & path : lines_of_variable("GGML_BACKEND_PRELOAD")) {
        if (!dl_load_library(std::filesystem::u8path(path))) {
            GGML_LOG_ERROR("%s: failed to load %s: %s\n", __func__, path.c_str(), dl_error());
        }
    }
    for (const auto & path : backends) {
        load(std::filesystem::u8path(path));
    }
    return true;
}

} // namespace hooks

// Called from ggml/src/ggml-backend-reg.cpp
static bool hook_skips_device(ggml_backend_dev_t device) {
    const auto names = hooks::lines_of_variable("GGML_BACKEND_SKIP_DEVICES");
    return std::find(names.begin(), names.end(), ggml_backend_dev_name(device)) != names.end();
}

// Loads the listed backends, once. Returns false if a search of `folder` is still wanted.
// Called from ggml/src/ggml-backend-reg.cpp
template <class Load> static bool hook_backends_are_chosen(const char * folder, Load load) {
    static const bool are_listed = hooks::load_listed_backends(load);
#ifdef GGML_BACKEND_DL
    // With a CPU backend, the program has made its choice, and a search could add a second variant.
    return are_listed || (!folder && ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU));
#else
    GGML_UNUSED(folder);
    return are_listed;
#endif
}

// The folder of the binary that holds this code, in UTF-8, or `fallback` where the system does not say.
// Called from ggml/src/ggml-backend-reg.cpp
static std::string hook_library_folder(const std::filesystem::path & fallback) {
    static const char anchor = 0;
#if defined(_WIN32)
    HMODULE handle = NULL;
    if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                           (LPCWSTR) (const void *) &anchor, &handle)) {
        std::vector<wchar_t> path(32768);
        if (const DWORD length = GetModuleFileNameW(handle, path.data(), (DWORD) path.size())) {
            return hooks::utf8_of(std::filesystem::path(std::wstring(path.data(), length)).parent_path());
        }
    }
#elif defined(__linux__) || defined(__APPLE__) || defined(__FreeBSD__)
    Dl_info info;
    if (dladdr(&anchor, &info) && info.dli_fname && std::filesystem::path(info.dli_fname).has_parent_path()) {
        return hooks::utf8_of(std::filesystem::path(info.dli_fname).parent_path());
    }
#else
    GGML_UNUSED(anchor);
#endif
    return hooks::utf8_of(fallback);
}
