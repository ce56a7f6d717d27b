// JSON schemas as promises: a grammar that allows only valid values, and a check of the finished value.
//
// Upstream's converter ignores what it cannot express. It remains for the tools that are not strict, whose schemas
// must never be refused for a keyword, and for the chat formats that do not write arguments as JSON.

#pragma once

#include "json-schema.h"
#include "schema/automaton.h"

#include <map>
#include <optional>
#include <string>

namespace schema {

// Throws std::invalid_argument, with the keyword and its place, unless the schema can be enforced.
void require_enforceable(const common_json & schema, workspace & shared);

// Such as `"minimum" at #/properties/age`, or empty for a valid value.
std::string broken_keyword(const common_json & schema, const common_json & value);

} // namespace schema

// The grammar of a schema. It throws as require_enforceable does.
// Called from common/json-schema-to-grammar.cpp
std::string hook_schema_grammar(const common_json & schema);

// A schema for a chat format's grammar, with all its keywords.
// Called from common/peg-parser.cpp
common_chat_schema_document hook_whole_schema(const common_json & schema);

// The schemas of one grammar.
// Called from common/json-schema-to-grammar.cpp
class hook_schema_rules {
  public:
    // Adds the rules of a whole schema, and gives the name of the first. If it cannot be enforced, or `node` is not
    // from hook_whole_schema, there is no name, and `node` then points at what upstream's converter should take.
    std::optional<std::string> add(const common_chat_schema *& node, std::map<std::string, std::string> & rules);

    // For upstream's converter, some of whose steps take cubic time.
    schema::work_limit converter_work;

  private:
    schema::workspace shared;
    common_chat_schema_document for_converter;
};
