// Reads a JSON schema. A keyword that constrains values is understood, or refused by name. Any other is an annotation.

#pragma once

#include "formats.h"
#include "numbers.h"

#include <deque>
#include <optional>
#include <set>

namespace schema {

using json = common_json;

constexpr int MAX_DEPTH = 128;

enum type : unsigned { NIL = 1, BOOLEAN = 2, INTEGER = 4, FRACTION = 8, STRING = 16, ARRAY = 32, OBJECT = 64 };
constexpr unsigned NUMBER = INTEGER | FRACTION, ANY_TYPE = 127;

// The same text for values that a schema holds equal, such as 1 and 1.0.
inline std::string canonical(const json & value, int depth = 0) {
    if (depth > MAX_DEPTH) {
        throw std::invalid_argument("a value is nested more than " + std::to_string(MAX_DEPTH) + " deep");
    }
    if (!value.is_array() && !value.is_object()) {
        return value.is_number() ? decimal(value).text() : value.dump();
    }
    std::set<std::string> members;
    for (const auto & [key, member] : value.items()) {
        members.insert(json(key).dump() + canonical(member, depth + 1));
    }
    std::string text = value.is_array() ? "[" : "{";
    for (const auto & member : members) {
        text += member + ",";
    }
    return text + "]";
}

// One schema of a document. Its pointers lead to others, and are null where a keyword is missing.
struct node {
    size_t id = 0;
    std::string path;
    unsigned types = ANY_TYPE;
    unsigned implied_types = 0; // those that its keywords are about

    std::string values_keyword; // "enum" or "const", or empty for any value
    std::vector<const json *> values;
    std::set<std::string> canonical_values;

    std::vector<bound> bounds;
    double factor = 0;

    count_range length;
    std::vector<std::pair<std::string, const automaton *>> patterns; // each with its keyword

    count_range n_items;
    std::vector<const node *> first_items;
    const node * other_items = nullptr;
    bool has_unique_items = false;

    count_range n_properties;
    bool lists_properties = false;
    std::vector<std::string> names, required;
    std::map<std::string, const node *> properties;
    const automaton * name_pattern = nullptr;
    const node *matching_properties = nullptr, *other_properties = nullptr, *property_names = nullptr;

    std::vector<const node *> all_of;
    // A node with choices has nothing else, and is among the `all_of` of the schema that lists them.
    std::vector<const node *> choices;
    bool is_one_of = false;

    const node * item(size_t i) const { return i < first_items.size() ? first_items[i] : other_items; }

    // The schemas for the value of this property.
    std::vector<const node *> property(const std::string & name) const {
        std::vector<const node *> found;
        if (const auto listed = properties.find(name); listed != properties.end()) {
            found.push_back(listed->second);
        }
        if (name_pattern && name_pattern->matches(decoded(name))) {
            found.push_back(matching_properties);
        }
        return found.empty() && other_properties ? std::vector{other_properties} : found;
    }
};

class document {
  public:
    // `source` must outlive the document.
    document(const json & source, workspace & shared) : shared(shared), source(source) {
        node_for(source, "#");
        for (size_t i = 0; i < unread.size(); i++) {
            read(*unread[i].first, *unread[i].second);
        }
        if (has_reference && !inner_id.empty()) {
            throw refusal(inner_id, "$id", "it would change what a $ref means. Leave it out");
        }
        std::vector<int> heights(nodes.size(), 0);
        for (const node & n : nodes) {
            measure(n, heights, 0);
        }
    }

    const node & root() const { return nodes.front(); }

    node & add(const std::string & path) {
        work.spend(2000 + path.size());
        nodes.emplace_back().path = path;
        nodes.back().id = nodes.size() - 1;
        return nodes.back();
    }

    static std::invalid_argument refusal(const std::string & path, const std::string & keyword,
                                         const std::string & reason) {
        return std::invalid_argument("\"" + keyword + "\" at " + path.substr(0, 200) +
                                     " cannot be enforced: " + reason);
    }

    workspace & shared;
    work_limit & work = shared.work;

  private:
    static void require(bool condition, const char * otherwise) {
        if (!condition) {
            throw std::invalid_argument(otherwise);
        }
    }

    const node * node_for(const json & schema, const std::string & path) {
        require(schema.is_object() || schema.is_boolean(), "a schema must be an object or a boolean");
        const node *& known = by_address[&schema];
        if (!known) {
            known = unread.emplace_back(&add(path), &schema).first;
        }
        return known;
    }

    std::vector<const node *> nodes_for(const json & schemas, const std::string & path) {
        require(schemas.is_array(), "it must be a list of schemas");
        std::vector<const node *> list;
        for (const json & schema : schemas) {
            list.push_back(node_for(schema, path + "/" + std::to_string(list.size())));
        }
        return list;
    }

    void read(node & n, const json & schema) {
        if (schema.is_boolean()) {
            n.types = schema.get<bool>() ? ANY_TYPE : 0;
            return;
        }
        for (const auto & [key, value] : schema.items()) {
            work.spend(200 + n.path.size());
            try {
                if (!value.is_null() || key == "const") {
                    read_general(n, key, value);
                    n.implied_types |= read_number(n, key, value, schema) | read_string(n, key, value) |
                                       read_array(n, key, value, schema) | read_object(n, key, value);
                }
            } catch (const std::exception & error) {
                throw refusal(n.path, key, error.what());
            }
        }
    }

    void read_general(node & n, const std::string & key, const json & value) {
        static const std::set<std::string> unsupported = {"$dynamicRef",
                                                          "$recursiveRef",
                                                          "contains",
                                                          "dependencies",
                                                          "dependentRequired",
                                                          "dependentSchemas",
                                                          "disallow",
                                                          "divisibleBy",
                                                          "extends",
                                                          "if",
                                                          "not",
                                                          "unevaluatedItems",
                                                          "unevaluatedProperties"};
        if (key == "not" && (value == true || (value.is_object() && value.empty()))) {
            n.types = 0;
        } else if (unsupported.count(key)) {
            throw std::invalid_argument("this keyword is not supported. Leave it out, and check it in your program");
        } else if (key == "type") {
            n.types &= types_named(value);
        } else if (key == "enum" || key == "const") {
            read_values(part_of(n), key, value);
        } else if (key == "anyOf" || key == "oneOf") {
            node & choice = part_of(n);
            choice.choices = nodes_for(value, n.path + "/" + key);
            choice.is_one_of = key == "oneOf";
            require(!choice.choices.empty(), "it is empty");
        } else if (key == "allOf") {
            const auto parts = nodes_for(value, n.path + "/allOf");
            n.all_of.insert(n.all_of.end(), parts.begin(), parts.end());
        } else if (key == "$ref") {
            has_reference = true;
            n.all_of.push_back(node_for(target_of(value), value));
        } else if (key == "$id" && n.id != 0 && value.is_string() && value.get<std::string>()[0] != '#') {
            inner_id = n.path;
        } else if (key == "discriminator" && value.is_object() && value.contains("propertyName")) {
            // Pydantic does not require a tag that has a default, yet without it several choices would match.
            n.required.push_back(value.at("propertyName"));
        }
    }

    node & part_of(node & whole) {
        node & part = add(whole.path);
        whole.all_of.push_back(&part);
        return part;
    }

    static unsigned types_named(const json & names) {
        static const std::map<std::string, unsigned> known = {
            {"null", NIL},      {"boolean", BOOLEAN}, {"integer", INTEGER}, {"number", NUMBER},
            {"string", STRING}, {"array", ARRAY},     {"object", OBJECT}};
        unsigned types = 0;
        for (const json & name : names) { // a single name gives itself
            require(name.is_string() && known.count(name),
                    "the types are null, boolean, integer, number, string, array and object");
            types |= known.at(name);
        }
        return types;
    }

    void read_values(node & n, const std::string & key, const json & value) {
        require(key == "const" || value.is_array(), "it must be a list");
        n.values_keyword = key;
        for (size_t i = 0; i < (key == "const" ? 1 : value.size()); i++) {
            const json & one = key == "const" ? value : value.at(i);
            std::string text = canonical(one);
            work.spend(500 + 20 * text.size());
            if (n.canonical_values.insert(std::move(text)).second) {
                n.values.push_back(&one);
            }
        }
    }

    const json & target_of(const std::string & reference) {
        require(reference == "#" || reference.rfind("#/", 0) == 0, "it must be \"#\" or start with \"#/\"");
        const json * target = &source;
        for (size_t at = 1; at < reference.size();) {
            std::string step;
            for (at++; at < reference.size() && reference[at] != '/'; at++) {
                if (reference[at] == '~' && at + 1 < reference.size()) {
                    step += reference[++at] == '1' ? '/' : '~';
                } else if (reference[at] == '%' && at + 2 < reference.size()) {
                    step += char(strtol(reference.substr(at + 1, 2).c_str(), nullptr, 16));
                    at += 2;
                } else {
                    step += reference[at];
                }
            }
            work.spend(10 * target->size());
            const bool is_index = !step.empty() && step.find_first_not_of("0123456789") == std::string::npos;
            const size_t index = is_index ? strtoul(step.c_str(), nullptr, 10) : SIZE_MAX;
            require(target->is_array() ? index < target->size() : target->contains(step), "it points at nothing");
            target = target->is_array() ? &target->at(index) : &target->at(step);
        }
        return *target;
    }

    // Reads the keywords min<what> and max<what>.
    static bool read_count(count_range & range, const char * what, const std::string & key, const json & value) {
        const bool is_min = key == std::string("min") + what;
        if (!is_min && key != std::string("max") + what) {
            return false;
        }
        require(value.is_number() && value.get<double>() >= 0 && decimal(value).fraction.empty(),
                "it must be a whole number, and not negative");
        (is_min ? range.min : range.max) = size_t(std::min(value.get<double>(), 2e9));
        return true;
    }

    // This and the next three give the types that the keyword is about, or 0 if it is not theirs.
    static unsigned read_number(node & n, const std::string & key, const json & value, const json & schema) {
        const bool is_minimum = key == "minimum" || key == "exclusiveMinimum";
        if (key == "multipleOf") {
            require(value.is_number() && value.get<double>() > 0, "it must be a number above 0");
            decimals_of_factor(n.factor = value.get<double>());
        } else if (is_minimum || key == "maximum" || key == "exclusiveMaximum") {
            // In draft 4, exclusiveMinimum is a boolean that changes the meaning of minimum.
            if (key[0] == 'm' || !value.is_boolean()) {
                require(value.is_number(), "it must be a number");
                const char * flag = is_minimum ? "exclusiveMinimum" : "exclusiveMaximum";
                const bool is_exclusive = key[0] == 'e' || (schema.contains(flag) && schema.at(flag) == true);
                n.bounds.push_back({key, decimal(value), is_minimum ? 1 : -1, is_exclusive});
            }
        } else {
            return 0;
        }
        return NUMBER;
    }

    unsigned read_string(node & n, const std::string & key, const json & value) {
        static const auto formats = format_patterns();
        if (key == "pattern") {
            require(value.is_string(), "it must be a string");
            n.patterns.emplace_back(key, &compiled(value, shared));
            return STRING;
        }
        if (key == "format" && value.is_string() && formats.count(value)) {
            n.patterns.emplace_back(key, &compiled(formats.at(value), shared));
            return STRING;
        }
        require(key != "format" || (value != "regex" && value != "uri-template"), "this format is not supported");
        return read_count(n.length, "Length", key, value) ? unsigned(STRING) : 0;
    }

    unsigned read_array(node & n, const std::string & key, const json & value, const json & schema) {
        if (key == "prefixItems" || (key == "items" && value.is_array())) {
            n.first_items = nodes_for(value, n.path + "/" + key);
        } else if (key == "items" ||
                   (key == "additionalItems" && schema.contains("items") && schema.at("items").is_array())) {
            n.other_items = node_for(value, n.path + "/" + key);
        } else if (key == "uniqueItems") {
            require(value.is_boolean(), "it must be a boolean");
            n.has_unique_items = value.get<bool>();
        } else if (!read_count(n.n_items, "Items", key, value)) {
            return 0;
        }
        return ARRAY;
    }

    unsigned read_object(node & n, const std::string & key, const json & value) {
        if (key == "properties") {
            require(value.is_object(), "it must be an object");
            n.lists_properties = true;
            for (const auto & [name, schema] : value.items()) {
                n.names.push_back(name);
                n.properties[name] = node_for(schema, n.path + "/properties/" + name);
            }
        } else if (key == "required") {
            require(value.is_array(), "it must be a list of names");
            work.spend(200.0 * value.size());
            const auto names = value.get<std::vector<std::string>>();
            n.required.insert(n.required.end(), names.begin(), names.end());
        } else if (key == "patternProperties") {
            require(value.is_object() && value.size() <= 1, "it must be an object with one pattern");
            for (const auto & [pattern, schema] : value.items()) {
                n.name_pattern = &compiled(pattern, shared);
                n.matching_properties = node_for(schema, n.path + "/patternProperties/" + pattern);
            }
        } else if (key == "additionalProperties") {
            n.other_properties = node_for(value, n.path + "/" + key);
        } else if (key == "propertyNames") {
            n.property_names = node_for(value, n.path + "/" + key);
        } else if (!read_count(n.n_properties, "Properties", key, value)) {
            return 0;
        }
        return OBJECT;
    }

    // The length of the longest chain of schemas that apply to the same value as `n`. A circle has none.
    static int measure(const node & n, std::vector<int> & heights, int depth) {
        if (heights[n.id] == 0 && depth <= MAX_DEPTH) {
            int below = 0;
            for (const node * part : n.choices.empty() ? n.all_of : n.choices) {
                below = std::max(below, measure(*part, heights, depth + 1));
            }
            heights[n.id] = below + 1;
        }
        if (depth + heights[n.id] > MAX_DEPTH) {
            throw refusal(n.path, "$ref",
                          "it leads back to itself, or through more than " + std::to_string(MAX_DEPTH) +
                              " schemas, with no object or array in between");
        }
        return heights[n.id];
    }

    const json & source;
    std::deque<node> nodes;
    std::map<const json *, const node *> by_address;
    std::deque<std::pair<node *, const json *>> unread;
    bool has_reference = false;
    std::string inner_id;
};

} // namespace schema
