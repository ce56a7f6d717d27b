// What the tools and the Python package both do with a schema. It needs nothing of common/ but JSON and Unicode.

#pragma once

#include "compiler.h"

namespace schema {

// Throws std::invalid_argument, with the keyword and its place, unless the schema can be enforced.
inline auto rules_of(const common_json & source, const std::string & prefix, workspace & shared) {
    document doc(source, shared);
    return compiler(doc).write(prefix);
}

inline std::string grammar_of(const common_json & source) {
    workspace shared;
    std::string grammar = "root ::= j0\n";
    for (const auto & [name, body] : rules_of(source, "j", shared)) {
        grammar += name + " ::= " + body + "\n";
    }
    return grammar;
}

// The keyword that `value` breaks, with its place, or nothing.
inline std::string validate(const common_json & source, const common_json & value) {
    workspace reading;
    work_limit checking;
    return validator(checking).broken_keyword(document(source, reading).root(), value);
}

} // namespace schema
