// A router's children listen on ports of their own, so they ask for the router's keys too.

#pragma once

#include "common.h"

#include <algorithm>
#include <string>
#include <vector>

// Other users can read a command line, so the keys go into the environment, as one row of CSV.
// Called from tools/server/server-models.cpp
inline std::vector<std::string> hook_with_keys(std::vector<std::string> environment,
                                               const std::vector<std::string> & keys) {
    const std::string variable = "LLAMA_API_KEY=";
    const auto is_old = [&](const std::string & entry) { return string_starts_with(entry, variable); };
    environment.erase(std::remove_if(environment.begin(), environment.end(), is_old), environment.end());

    std::string row;
    for (std::string key : keys) {
        string_replace_all(key, "\"", "\"\"");
        row += (row.empty() ? "\"" : ",\"") + key + "\"";
    }
    if (!row.empty()) {
        environment.push_back(variable + row);
    }
    return environment;
}

// For the router's own requests. Those that it passes on carry the client's key.
// Called from tools/server/server-models.cpp (2 times)
template <class Client> void hook_send_key(Client & client, const common_params & params) {
    if (!params.api_keys.empty()) {
        client.set_bearer_token_auth(params.api_keys.front());
    }
}
