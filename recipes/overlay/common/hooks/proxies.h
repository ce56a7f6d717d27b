// Reads the proxy variables as curl does. common/http.h includes this after its common_http_url.

#pragma once

#include <cpp-httplib/httplib.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

static common_http_url common_http_parse_url(const std::string & url);
static bool common_http_is_loopback(const std::string & host);
static bool common_http_proxy_bypass(const std::string & no_proxy, const std::string & host);

namespace hooks {

// An empty variable counts as not set.
static std::string first_variable(std::initializer_list<const char *> names) {
    for (const char * name : names) {
        if (const char * value = std::getenv(name); value && *value) {
            return value;
        }
    }
    return "";
}

// [scheme://][user[:password]@]host[:port], where the credentials are percent-encoded.
// One that cannot be used is an error, not a direct connection. The message leaves out the credentials.
static common_http_url parse_proxy(const std::string & url) {
    const size_t scheme_end = url.find("://");
    const bool has_scheme = scheme_end != std::string::npos;

    std::string scheme = has_scheme ? url.substr(0, scheme_end) : "http";
    std::transform(scheme.begin(), scheme.end(), scheme.begin(), [](unsigned char c) { return std::tolower(c); });

    const std::string rest = has_scheme ? url.substr(scheme_end + 3) : url;
    const size_t at = rest.rfind('@');
    const std::string address = at == std::string::npos ? rest : rest.substr(at + 1);

    common_http_url proxy = {};
    try {
        proxy = common_http_parse_url(scheme + "://" + address);
    } catch (const std::exception &) {
        // reported below
    }
    if (proxy.host.empty() || proxy.port < 1 || proxy.port > 65535) {
        throw std::runtime_error("the proxy '" + scheme + "://" + address +
                                 "' of https_proxy, http_proxy or all_proxy cannot be used: "
                                 "it must be an HTTP proxy, as in http://user:password@host:port");
    }
    if (!has_scheme && address.find(':', address.find(']') + 1) == std::string::npos) {
        proxy.port = 1080;
    }
    if (at != std::string::npos) {
        const size_t colon = std::min(rest.find(':'), at);
        proxy.user = httplib::decode_path_component(rest.substr(0, colon));
        proxy.password = httplib::decode_path_component(colon < at ? rest.substr(colon + 1, at - colon - 1) : "");
    }
    return proxy;
}

} // namespace hooks

// Called from common/http.h
static httplib::Client hook_with_proxy(httplib::Client client, const common_http_url & target) {
    const std::string url = target.scheme == "https"
                                ? hooks::first_variable({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})
                                : hooks::first_variable({"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"});

    std::string no_proxy = hooks::first_variable({"no_proxy", "NO_PROXY"});
    std::replace(no_proxy.begin(), no_proxy.end(), ' ', ',');
    if (url.empty() || common_http_is_loopback(target.host) || common_http_proxy_bypass(no_proxy, target.host)) {
        return client;
    }
    const common_http_url proxy = hooks::parse_proxy(url);
    client.set_proxy(proxy.host, proxy.port);
    if (!proxy.user.empty()) {
        client.set_proxy_basic_auth(proxy.user, proxy.password);
    }
    // For address ranges, and for the targets of redirects.
    std::vector<std::string> entries;
    std::istringstream list(no_proxy);
    for (std::string entry; std::getline(list, entry, ',');) {
        entries.push_back(entry);
    }
    client.set_no_proxy(entries);
    return client;
}
