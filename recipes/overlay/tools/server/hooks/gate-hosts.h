// Which host names and which sites reach the server.
//
// A site can point its own name at this machine, and its page then counts as the server's own. So
// without a key, a request must name the server by an address, or by a name that the user trusts.

#pragma once

#include "common.h"
#include "hooks/server-access.h"

#include <cpp-httplib/httplib.h>

#include <algorithm>
#include <cctype>
#include <string>

namespace hooks {

// Of "NAME:PORT" or "SCHEME://NAME:PORT": in lower case, and without a final dot.
inline std::string bare_host(std::string text) {
    text = string_strip(text);
    if (const size_t at = text.find("://"); at != std::string::npos) {
        text.erase(0, at + 3);
    }
    text = string_starts_with(text, "[") ? text.substr(1, text.find(']') - 1) : text.substr(0, text.find(':'));
    std::transform(text.begin(), text.end(), text.begin(), [](unsigned char c) { return std::tolower(c); });
    return string_ends_with(text, ".") ? text.substr(0, text.size() - 1) : text;
}

inline bool is_own_host(const std::string & name) {
    unsigned char address[16];
    char machine[256] = {};
    gethostname(machine, sizeof(machine) - 1);
    return inet_pton(AF_INET, name.c_str(), address) == 1 || inet_pton(AF_INET6, name.c_str(), address) == 1 ||
           name == "localhost" || string_ends_with(name, ".localhost") || name == bare_host(machine);
}

inline bool lists_host(const std::vector<std::string> & list, const std::string & name) {
    return std::any_of(list.begin(), list.end(),
                       [&](const std::string & each) { return string_strip(each) == "*" || bare_host(each) == name; });
}

} // namespace hooks

// Called from tools/server/server-http.cpp
inline bool hook_refuses_host(const common_params & params, const httplib::Request & request,
                              httplib::Response & response) {
    const std::string name = hooks::bare_host(request.get_header_value("Host"));
    const bool is_socket_file = request.local_addr.empty();
    if (!params.api_keys.empty() || is_socket_file || name.empty() || hooks::is_own_host(name) ||
        hooks::lists_host(hooks::allowed_hosts, name) || hooks::lists_host(params.hostnames, name) ||
        hooks::lists_host(string_split<std::string>(params.cors_origins, ','), name)) {
        return false;
    }
    const std::string why = "This server has no API key, so it does not answer to the name '" + name +
                            "'. Use its address, give it a key, or start it with --allowed-hosts " + name;
    const common_json error = {{"message", why}, {"type", "permission_error"}, {"code", 403}};
    response.status = 403;
    response.set_content(common_json({{"error", error}}).dump_safe(), "application/json; charset=utf-8");
    return true;
}

// A browser takes only one origin in Access-Control-Allow-Origin: of a list, it is the request's own.
// Called from tools/server/server-http.cpp
inline std::string hook_origin_to_allow(const std::string & origins, const httplib::Request & request) {
    const auto list = string_split<std::string>(origins, ',');
    const std::string origin = request.get_header_value("Origin");
    const bool is_listed =
        std::any_of(list.begin(), list.end(), [&](const std::string & each) { return string_strip(each) == origin; });
    return is_listed ? origin : list.empty() ? origins : string_strip(list.front());
}
