// The formats of strings, as patterns. Each allows the usual spellings of its format, and nothing that is invalid.

#pragma once

#include <map>
#include <string>

namespace schema {

inline std::map<std::string, std::string> format_patterns() {
    using std::string;
    const string leap_year = R"((\d\d(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00))";
    const string day = R"(((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31))";
    const string date = R"(((?!0000)\d{4}-)" + day + "|" + leap_year + "-02-29)";
    const string hour_and_minute = R"(([01]\d|2[0-3]):[0-5]\d)";
    const string time = hour_and_minute + R"(:[0-5]\d(\.\d{1,9})?(Z|[+-])" + hour_and_minute + ")";
    const string n = R"(\d{1,6})";
    const string duration = "P(" + n + R"(W|(?=[\dT])()" + n + "Y)?(" + n + "M)?(" + n + R"(D)?(T(?=\d)()" + n +
                            "H)?(" + n + "M)?(" + n + "S)?)?)";
    const string byte = R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))";
    const string ipv4 = "(" + byte + R"(\.){3})" + byte;
    const string hex = "[0-9a-fA-F]", group = hex + "{1,4}";
    string ipv6 = "(" + group + ":){7}" + group + "|::(" + group + "(:" + group + "){0,6})?";
    ipv6 += "|(" + group + ":){1,7}:";
    for (int before = 1; before <= 6; before++) {
        ipv6 +=
            "|(" + group + ":){" + std::to_string(before) + "}(:" + group + "){1," + std::to_string(7 - before) + "}";
    }
    const string label = "[a-zA-Z0-9]+(-+[a-zA-Z0-9]+)*";
    const string short_label = "[a-zA-Z0-9]([a-zA-Z0-9-]{0,38}[a-zA-Z0-9])?"; // six of them fit in 253 characters
    const string hostname = short_label + R"((\.)" + short_label + "){0,5}";
    const string email = R"([\w+'-]+(\.[\w+'-]+)*@()" + label + R"(\.)+[a-zA-Z]{2,})";
    const string in_path = R"(([\w.~!$&'()*+,;=:@/-]|%)" + hex + "{2})";
    const string query = R"((\?()" + in_path + R"(|\?)*)?(#()" + in_path + R"(|\?)*)?)";
    const string authority = R"(//([\w.~:-]+@)?[\w-]+(\.[\w-]+)*(:\d{1,5})?)";
    const string uri =
        "[a-z][a-z0-9+.-]*:(" + authority + "(/" + in_path + "*)?|///" + in_path + "*|(?!//)" + in_path + "+)" + query;
    const string uri_reference = uri + R"(|(?!//|[^/]*:))" + in_path + "*" + query;
    const string pointer = "(/([^~/]|~[01])*)*";
    const auto uuid = [&](const string & version, const string & variant) {
        return hex + "{8}-" + hex + "{4}-" + version + hex + "{3}-" + variant + hex + "{3}-" + hex + "{12}";
    };
    std::map<string, string> formats = {
        {"date", date},
        {"time", time},
        {"date-time", date + "T" + time},
        {"duration", duration},
        {"email", email},
        {"idn-email", email},
        {"hostname", hostname},
        {"idn-hostname", "(?!.*--)" + hostname},
        {"ipv4", ipv4},
        {"ipv6", ipv6},
        {"ipvanyaddress", ipv4 + "|" + ipv6},
        {"uri", uri},
        {"iri", uri},
        {"uri-reference", uri_reference},
        {"iri-reference", uri_reference},
        {"json-pointer", pointer},
        {"relative-json-pointer", R"((0|[1-9]{1,3})(#|)" + pointer + ")"},
        {"base64", "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"},
        {"uuid", uuid(hex, hex)},
    };
    for (char version = '1'; version <= '8'; version++) {
        formats[string("uuid") + version] = uuid(string(1, version), "[89abAB]");
    }
    for (auto & [name, pattern] : formats) {
        pattern = "^(" + pattern + ")$";
    }
    return formats;
}

} // namespace schema
