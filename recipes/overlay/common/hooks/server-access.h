// The options that say who may call the server, and with what.

#pragma once

#include "arg.h"
#include "common.h"

#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace hooks {

inline std::vector<std::string> allowed_hosts;
inline bool allows_unknown_fields = false;

inline void require_a_key(size_t count, const std::string & where) {
    if (count == 0) {
        throw std::invalid_argument(
            where + " holds no key, so the server would answer everyone. Give a key, or leave that out");
    }
}

} // namespace hooks

// Called from common/arg.cpp
template <class Add> void hook_add_server_options(common_params & defaults, Add add) {
    defaults.cors_origins = defaults.cors_origins_explicit ? defaults.cors_origins : "localhost";

    const auto set_hosts = [](common_params &, const std::string & names) {
        hooks::allowed_hosts = string_split<std::string>(names, ',');
    };
    add(common_arg({"--allowed-hosts"}, "NAMES",
                   "comma-separated host names by which a server with no API key may be reached, or '*' for all "
                   "(default: IP addresses, localhost and this machine's name)",
                   +set_hosts)
            .set_examples({LLAMA_EXAMPLE_SERVER})
            .set_env("LLAMA_ARG_ALLOWED_HOSTS"));

    const auto allow = [](common_params &) { hooks::allows_unknown_fields = true; };
    add(common_arg({"--ignore-unknown-fields"},
                   "answer a request as if it lacked the fields and kinds of tools that the server does not know "
                   "(default: refuse it with 400)",
                   +allow)
            .set_examples({LLAMA_EXAMPLE_SERVER})
            .set_env("LLAMA_ARG_IGNORE_UNKNOWN_FIELDS"));
}

// With no key, only the server's own page may call it. With one, any page that has the key may.
// Called from common/arg.cpp
inline void hook_default_origins(common_params & params) {
    if (!params.cors_origins_explicit) {
        params.cors_origins = params.api_keys.empty() ? "localhost" : "*";
    }
}

// A header cannot carry the spaces around a key, so they are dropped.
// Called from common/arg.cpp
inline void hook_add_keys(common_params & params, const std::vector<std::string> & keys, const std::string & where) {
    const size_t before = params.api_keys.size();
    for (const std::string & each : keys) {
        if (const std::string key = string_strip(each); !key.empty()) {
            params.api_keys.push_back(key);
        }
    }
    hooks::require_a_key(params.api_keys.size() - before, where);
}

// One key on each line, in UTF-8. A line that starts with '#' is a comment.
// Called from common/arg.cpp
inline void hook_add_keys_of_file(common_params & params, std::istream & file, const std::string & name) {
    std::vector<std::string> keys;
    for (std::string line; std::getline(file, line);) {
        if (line.find('\0') != std::string::npos) {
            throw std::invalid_argument(name + " is not UTF-8 text: it has NUL bytes. Save it as UTF-8");
        }
        line = string_strip(string_starts_with(line, "\xEF\xBB\xBF") ? line.substr(3) : line);
        if (!string_starts_with(line, "#")) {
            keys.push_back(line);
        }
    }
    hook_add_keys(params, keys, name);
}
