// Says whether a value satisfies a schema, and if not, which keyword it breaks.

#pragma once

#include "document.h"

namespace schema {

// It remembers values by their address, so they must outlive it.
class validator {
  public:
    explicit validator(work_limit & work) : work(work) {}

    // Such as `"minimum" at #/properties/age`, or empty for a valid value.
    std::string broken_keyword(const node & n, const json & value) {
        work.spend(300);
        if (const auto known = verdicts.find({&n, &value}); known != verdicts.end()) {
            return known->second;
        }
        if (++depth > 4 * MAX_DEPTH) {
            throw std::invalid_argument("a value is nested too deeply");
        }
        std::string broken = own_keyword(n, value);
        broken = broken.empty() ? keyword_of_parts(n, value) : "\"" + broken + "\" at " + n.path.substr(0, 200);
        depth--;
        return verdicts[{&n, &value}] = broken;
    }

    const json & keep(json value) { return kept.emplace_back(std::move(value)); }

  private:
    static unsigned type_of(const json & value) {
        if (value.is_number()) {
            return decimal(value).fraction.empty() ? INTEGER : FRACTION;
        }
        return value.is_null()      ? NIL
               : value.is_boolean() ? BOOLEAN
               : value.is_string()  ? STRING
               : value.is_array()   ? ARRAY
                                    : OBJECT;
    }

    static std::string count_keyword(count_range range, size_t count, const char * what) {
        return range.holds(count) ? "" : (count < range.min ? "min" : "max") + std::string(what);
    }

    std::string counted_canonical(const json & value) {
        std::string text = canonical(value);
        work.spend(20.0 * text.size());
        return text;
    }

    std::string own_keyword(const node & n, const json & value) {
        if (!(n.types & type_of(value))) {
            return "type";
        }
        if (!n.values_keyword.empty() && !n.canonical_values.count(counted_canonical(value))) {
            return n.values_keyword;
        }
        if (!n.choices.empty()) {
            const auto fits = [&](const node * choice) { return broken_keyword(*choice, value).empty(); };
            const auto n_fit = std::count_if(n.choices.begin(), n.choices.end(), fits);
            return n.is_one_of ? (n_fit == 1 ? "" : "oneOf") : (n_fit > 0 ? "" : "anyOf");
        }
        if (value.is_number()) {
            return number_keyword(n, value);
        }
        if (value.is_string()) {
            const auto text = decoded(value);
            work.spend(20.0 * text.size());
            for (const auto & [keyword, pattern] : n.patterns) {
                if (!pattern->matches(text)) {
                    return keyword;
                }
            }
            return count_keyword(n.length, text.size(), "Length");
        }
        if (value.is_array()) {
            std::set<std::string> seen;
            for (size_t i = 0; n.has_unique_items && i < value.size(); i++) {
                if (!seen.insert(counted_canonical(value.at(i))).second) {
                    return "uniqueItems";
                }
            }
            return count_keyword(n.n_items, value.size(), "Items");
        }
        if (value.is_object()) {
            work.spend(2.0 * n.required.size() * value.size());
            const auto is_there = [&](const std::string & name) { return value.contains(name); };
            return std::all_of(n.required.begin(), n.required.end(), is_there)
                       ? count_keyword(n.n_properties, value.size(), "Properties")
                       : "required";
        }
        return "";
    }

    static std::string number_keyword(const node & n, const json & value) {
        for (const bound & b : n.bounds) {
            if (!b.allows(decimal(value).compare_to(b.limit))) {
                return b.keyword;
            }
        }
        // Beyond 2^53 a double no longer tells a whole number from its neighbour.
        const double number = std::abs(value.get<double>());
        return n.factor > 0 && (number >= 0x1p53 || std::fmod(number, n.factor) != 0) ? "multipleOf" : "";
    }

    std::string keyword_of_parts(const node & n, const json & value) {
        std::string broken;
        const auto check = [&](const node * part, const json & against) {
            if (part && broken.empty()) {
                broken = broken_keyword(*part, against);
            }
        };
        for (const node * part : n.all_of) {
            check(part, value);
        }
        work.spend(100.0 * value.size());
        for (size_t i = 0; value.is_array() && i < value.size(); i++) {
            check(n.item(i), value.at(i));
        }
        if (value.is_object()) {
            for (const auto & [name, member] : value.items()) {
                work.spend(20.0 * name.size());
                if (n.property_names) {
                    check(n.property_names, keep(name));
                }
                for (const node * part : n.property(name)) {
                    check(part, member);
                }
            }
        }
        return broken;
    }

    work_limit & work;
    std::map<std::pair<const node *, const json *>, std::string> verdicts;
    std::deque<json> kept;
    int depth = 0;
};

} // namespace schema
