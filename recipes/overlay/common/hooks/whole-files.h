// Ends a tool whose result could not be written, as on a full disk.

#pragma once

#include "ggml.h"
#include "gguf.h"
#include "log.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

namespace hooks {

// Results are also saved from inside a computation, which an exception must not cross.
[[noreturn]] inline void exit_unwritten(const std::string & path) {
    LOG_ERR("failed to write %s: %s\n", path.c_str(), strerror(errno));
    common_log_flush(common_log_main());
    std::_Exit(1);
}

} // namespace hooks

// Called from tools/imatrix/imatrix.cpp
inline void hook_write_whole_gguf(const gguf_context * gguf, const std::string & path) {
    FILE * file = ggml_fopen(path.c_str(), "wb");
    if (!file || !gguf_write_to_file_ptr(gguf, file, false) || fclose(file) != 0) {
        hooks::exit_unwritten(path);
    }
}

// Called from tools/imatrix/imatrix.cpp
inline void hook_close_whole_file(std::ofstream & file, const std::string & path) {
    file.close();
    if (!file) {
        hooks::exit_unwritten(path);
    }
}
