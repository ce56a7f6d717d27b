#include "schemas.h"

#include "schema/enforce.h"

namespace {

struct whole_schema : common_chat_schema_any {
    common_json source;
};

} // namespace

void schema::require_enforceable(const common_json & source, workspace & shared) { rules_of(source, "", shared); }

std::string schema::broken_keyword(const common_json & source, const common_json & value) {
    return validate(source, value);
}

std::string hook_schema_grammar(const common_json & source) { return schema::grammar_of(source); }

common_chat_schema_document hook_whole_schema(const common_json & source) {
    auto root = std::make_unique<whole_schema>();
    root->source = source;
    return {std::move(root), {}};
}

std::optional<std::string> hook_schema_rules::add(const common_chat_schema *& node,
                                                  std::map<std::string, std::string> & rules) {
    const auto * whole = dynamic_cast<const whole_schema *>(node);
    if (!whole) {
        return std::nullopt;
    }
    try {
        const auto added = schema::rules_of(whole->source, "j" + std::to_string(rules.size()) + "-", shared);
        rules.insert(added.begin(), added.end());
        return added[0].first;
    } catch (const std::invalid_argument &) {
        for_converter = common_chat_schema_from_json(whole->source);
        node = for_converter.root.get();
        return std::nullopt;
    }
}
