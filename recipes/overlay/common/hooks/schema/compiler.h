// Makes the grammar of a schema. It may leave out rare spellings of a valid value, and allows no invalid value, but for
// the few keywords that a grammar cannot express. Those are left to the validator, and say so here.

#pragma once

#include "rules.h"
#include "validator.h"

namespace schema {

class compiler {
  public:
    explicit compiler(document & doc) : doc(doc), work(doc.work), rules(work), check(work) {}

    std::vector<std::pair<std::string, std::string>> write(const std::string & prefix) {
        const int root = rule_for({&doc.root()});
        for (size_t i = 0; i < unwritten.size(); i++) {
            fill(unwritten[i].first, unwritten[i].second);
        }
        auto written = rules.write(root, prefix);
        if (written.empty()) {
            throw std::invalid_argument("no value satisfies the schema. Look for limits that contradict each other, "
                                        "and for a required property that always holds another");
        }
        return written;
    }

  private:
    // Schemas that all apply to one value.
    using nodes = std::vector<const node *>;

    static constexpr const char *QUOTE = R"("\"")", *COMMA = R"(",")", *COLON = R"(":")";
    static constexpr size_t MAX_COUNTED_STATES = 10'000, MAX_SUBSET_WAYS = 12'000, MAX_LISTED_INTEGERS = 256;

    // `all` and what they bring with them through allOf and $ref.
    nodes with_parts(nodes all, const nodes & complete = {}) {
        std::map<size_t, const node *> by_id;
        for (const node * n : complete) {
            by_id[n->id] = n;
        }
        for (size_t i = 0; i < all.size(); i++) {
            if (all[i] && by_id.emplace(all[i]->id, all[i]).second) {
                all.insert(all.end(), all[i]->all_of.begin(), all[i]->all_of.end());
            }
        }
        work.spend(200.0 * (1 + all.size() + complete.size()));
        all.clear();
        for (const auto & [id, n] : by_id) {
            // A mere $ref is left out, so that all uses of its target share a rule.
            if (n->types != ANY_TYPE || n->implied_types || !n->values_keyword.empty() || !n->choices.empty() ||
                !n->required.empty()) {
                all.push_back(n);
            }
        }
        return all;
    }

    int rule_for(const nodes & all, const nodes & complete = {}) {
        const auto [found, is_new] = rule_ids.try_emplace(with_parts(all, complete), 0);
        if (is_new) {
            unwritten.emplace_back(found->second = rules.add(), found->first);
        }
        return found->second;
    }

    // The choices of a oneOf may overlap: that is left to the validator.
    void fill(int rule, const nodes & all) {
        if (const node * list = find(all, [](auto n) { return !n->values_keyword.empty(); })) {
            for (const json * value : valid_among(list->values, all)) {
                rules.allow(rule, {rules.literal(value->dump())});
            }
        } else if (const node * choice = find(all, [](auto n) { return !n->choices.empty(); })) {
            nodes others = all;
            others.erase(std::find(others.begin(), others.end(), choice));
            for (const node * one : choice->choices) {
                rules.allow(rule, {rule_for({one}, others)});
            }
        } else {
            fill_by_type(rule, all);
        }
    }

    void fill_by_type(int rule, const nodes & all) {
        unsigned types = ANY_TYPE, implied = 0;
        for (const node * n : all) {
            types &= n->types;
            implied |= n->implied_types;
        }
        types = types == ANY_TYPE && implied ? implied : types;
        if (types & NIL) {
            rules.allow(rule, {R"("null")"});
        }
        if (types & BOOLEAN) {
            rules.allow(rule, {R"("true")"});
            rules.allow(rule, {R"("false")"});
        }
        if (types & NUMBER) {
            rules.allow(rule, {number(all, types & FRACTION)});
        }
        if (types & STRING) {
            rules.allow(rule, {QUOTE, text(all), QUOTE});
        }
        if (types & ARRAY) {
            rules.allow(rule, {R"("[")", space, items(all), R"("]")"});
        }
        if (types & OBJECT) {
            rules.allow(rule, {R"("{")", space, members(all), R"("}")"});
        }
    }

    template <class Test> static const node * find(const nodes & all, Test test) {
        const auto found = std::find_if(all.begin(), all.end(), test);
        return found == all.end() ? nullptr : *found;
    }

    static count_range narrowest(const nodes & all, count_range node::* member) {
        count_range range;
        for (const node * n : all) {
            range.narrow(n->*member);
        }
        return range;
    }

    std::vector<const json *> valid_among(std::vector<const json *> values, const nodes & all) {
        const auto is_invalid = [&](const json * value) {
            return find(all, [&](auto n) { return !check.broken_keyword(*n, *value).empty(); });
        };
        values.erase(std::remove_if(values.begin(), values.end(), is_invalid), values.end());
        return values;
    }

    // What `make` returns. Its failure is blamed on a keyword.
    template <class Make> static automaton naming(const node & n, const std::string & keyword, Make make) {
        try {
            return make();
        } catch (const std::invalid_argument & error) {
            throw document::refusal(n.path, keyword, error.what());
        }
    }

    int number(const nodes & all, bool has_fraction) {
        std::vector<bound> bounds;
        std::string key = has_fraction ? "number" : "integer";
        for (const node * n : all) {
            for (const bound & b : n->bounds) {
                bounds.push_back(b);
                key += " " + b.keyword + (b.is_exclusive ? "!" : "") + b.limit.text();
            }
            key += n->factor > 0 ? " *" + std::to_string(n->factor) : "";
        }
        const auto [found, is_new] = number_rules.try_emplace(key, 0);
        const bool has_multiple = find(all, [](auto n) { return n->factor > 0; });
        if (!is_new) {
            return found->second;
        }
        if (bounds.empty() && !has_multiple) {
            const std::string whole = R"("-"? ("0" | [1-9] [0-9]{0,18}))";
            const std::string rest = R"( ("." [0-9]{1,17})? ([eE] [-+]? [0-9]{1,2})?)";
            return found->second = rules.add({{has_fraction ? whole + rest : whole}});
        }
        automaton digits = compiled(number_pattern(has_fraction, has_multiple, bounds), doc.shared);
        for (const bound & b : bounds) {
            digits = intersection(digits, numbers_within(b, work), work);
        }
        digits = minimal(digits, work);
        for (const node * n : all) {
            if (n->factor > 0) {
                digits = naming(*n, "multipleOf", [&] {
                    return minimal(intersection(digits, multiples_of(n->factor, work), work), work);
                });
            }
        }
        return found->second = rules.texts(digits);
    }

    int text(const nodes & all) {
        count_range length = narrowest(all, &node::length);
        std::vector<const automaton *> patterns;
        for (const node * n : all) {
            for (const auto & [keyword, pattern] : n->patterns) {
                patterns.push_back(pattern);
            }
        }
        const auto [found, is_new] = text_rules.try_emplace({patterns, length.min, length.max}, 0);
        if (!is_new) {
            return found->second;
        }
        if (patterns.empty()) {
            return found->second = rules.repeat(rules.character(all_but({})), length);
        }
        const node & first = *find(all, [](auto n) { return !n->patterns.empty(); });
        return found->second = rules.texts(naming(first, first.patterns[0].first, [&] {
            automaton texts = texts_of_length({}, work);
            for (const automaton * pattern : patterns) {
                texts = intersection(texts, *pattern, work);
            }
            // Counting multiplies the states. A large maxLength, such as a URL's, is left to the validator.
            if (length.max > MAX_COUNTED_STATES / texts.next.size()) {
                length.max = count_range::ANY;
            }
            return intersection(texts, texts_of_length(length, work), work);
        }));
    }

    // As many of `item` as `count` allows, each after a comma.
    int more_of(int item, count_range count) { return rules.repeat(rules.add({{COMMA, space, item}}), count); }

    // The same without the first comma, and with space at the end.
    int list_of(int item, count_range count) {
        const int list = count.min == 0 ? rules.add({{}}) : rules.add();
        if (count.max > 0) {
            rules.allow(list, {item, more_of(item, count.after(1)), space});
        }
        return list;
    }

    int items(const nodes & all) {
        count_range count = narrowest(all, &node::n_items);
        size_t n_first = 0;
        for (const node * n : all) {
            n_first = std::max(n_first, n->first_items.size());
        }
        const auto schemas_at = [&](size_t i) {
            nodes found;
            for (const node * n : all) {
                found.push_back(n->item(i));
            }
            return found;
        };
        if (n_first == 0 || count.max == 0) {
            const bool is_set = find(all, [](auto n) { return n->has_unique_items; });
            const auto subsets = is_set ? unique_items(with_parts(schemas_at(0)), count) : std::nullopt;
            return subsets ? *subsets : list_of(rule_for(schemas_at(0)), count);
        }
        // A tuple that says nothing of its length is meant to be complete, and to have no other items.
        n_first = std::min(n_first, count.max);
        if (!find(all, [](auto n) { return n->other_items; })) {
            count.narrow({count.min ? 0 : n_first, std::max(n_first, count.min)});
        }
        int rest = more_of(rule_for(schemas_at(n_first)), count.after(n_first));
        for (size_t i = n_first; i-- > 0;) {
            const int item = rule_for(schemas_at(i));
            rest = rules.add({i ? sequence{COMMA, space, item, rest} : sequence{item, rest, space}});
            if (i >= count.min) {
                rules.allow(rest, {});
            }
        }
        return rest;
    }

    // Every value that the schemas allow, if they are few.
    std::optional<std::vector<const json *>> few_values(const nodes & all) {
        if (const node * list = find(all, [](auto n) { return !n->values_keyword.empty(); })) {
            return valid_among(list->values, all);
        }
        if (find(all, [](auto n) { return n->types == BOOLEAN; })) {
            return valid_among({&check.keep(true), &check.keep(false)}, all);
        }
        double low = -1e15, high = 1e15;
        for (const node * n : all) {
            for (const bound & b : n->bounds) {
                const double limit = b.limit.sign * strtod(("0" + b.limit.whole).c_str(), nullptr);
                (b.side > 0 ? low : high) = b.side > 0 ? std::max(low, limit) : std::min(high, limit);
            }
        }
        if (std::abs(high - low) > MAX_LISTED_INTEGERS || !find(all, [](auto n) { return n->types == INTEGER; })) {
            return std::nullopt;
        }
        std::vector<const json *> values;
        for (int64_t i = low; i <= high; i++) {
            values.push_back(&check.keep(i));
        }
        return valid_among(values, all);
    }

    // A rule for each set of items so far. Where those are too many, uniqueItems is left to the validator.
    std::optional<int> unique_items(const nodes & all, count_range count) {
        const auto values = few_values(all);
        if (!values) {
            return std::nullopt;
        }
        double n_ways = 0, n_sets = 1;
        for (size_t size = 0; size < std::min(count.max, values->size()); size++) {
            if ((n_ways += n_sets * (values->size() - size)) > MAX_SUBSET_WAYS) {
                return std::nullopt;
            }
            n_sets = n_sets * (values->size() - size) / (size + 1);
        }
        std::vector<int> spellings;
        for (const json * value : *values) {
            spellings.push_back(rules.add({{rules.literal(value->dump())}}));
        }
        const int start = rules.add(), comma = rules.add({{COMMA, space}});
        for (std::map<std::set<int>, int> sets = {{{}, start}}, larger; !sets.empty();
             sets = std::exchange(larger, {})) {
            for (const auto & [taken, rule] : sets) {
                if (count.holds(taken.size())) {
                    rules.allow(rule, taken.empty() ? sequence{} : sequence{space});
                }
                for (size_t i = 0; taken.size() < count.max && i < spellings.size(); i++) {
                    if (auto more = taken; more.insert(i).second) {
                        const int next = larger.count(more) ? larger[more] : larger[more] = rules.add();
                        rules.allow(rule,
                                    taken.empty() ? sequence{spellings[i], next} : sequence{comma, spellings[i], next});
                    }
                }
            }
        }
        return start;
    }

    // A listed property, from after its opening quote.
    int member(const nodes & all, const std::string & name) {
        nodes schemas;
        for (const node * n : all) {
            work.spend(200 + 20 * name.size());
            if (n->property_names && !check.broken_keyword(*n->property_names, check.keep(name)).empty()) {
                return rules.add();
            }
            const nodes own = n->property(name);
            schemas.insert(schemas.end(), own.begin(), own.end());
        }
        return rules.add({{rules.literal(json(name).dump().substr(1)), space, COLON, space, rule_for(schemas)}});
    }

    // A property whose name the model chooses. That it does not choose one twice is left to the validator.
    int free_member(const nodes & all, const std::vector<std::string> & listed) {
        nodes name_schemas, value_schemas;
        node & name = doc.add(all.empty() ? "#" : all[0]->path);
        name.types = STRING;
        for (const node * n : all) {
            name_schemas.push_back(n->property_names);
            value_schemas.push_back(n->name_pattern ? n->matching_properties : n->other_properties);
            if (n->name_pattern) {
                name.patterns.emplace_back("patternProperties", n->name_pattern);
            }
        }
        if (find(value_schemas, [](auto n) { return n && n->types == 0; })) {
            return rules.add();
        }
        if (!listed.empty()) {
            std::vector<std::u32string> texts;
            std::transform(listed.begin(), listed.end(), std::back_inserter(texts), decoded);
            unlisted.push_back(naming(name, "additionalProperties", [&] { return texts_other_than(texts, work); }));
            name.patterns.emplace_back("additionalProperties", &unlisted.back());
        }
        name_schemas.push_back(&name);
        return rules.add({{rule_for(name_schemas), space, COLON, space, rule_for(value_schemas)}});
    }

    // The required properties in the schema's order, then the optional ones in theirs, then those that it does not
    // list.
    int members(const nodes & all) {
        std::vector<std::string> names;
        std::set<std::string> seen, required_names;
        for (const auto list : {&node::names, &node::required}) {
            for (const node * n : all) {
                work.spend(200.0 * (n->*list).size());
                std::copy_if((n->*list).begin(), (n->*list).end(), std::back_inserter(names),
                             [&](const std::string & name) { return seen.insert(name).second; });
                required_names.insert(n->required.begin(), n->required.end());
            }
        }
        std::vector<int> required, optional;
        for (const auto & name : names) {
            (required_names.count(name) ? required : optional).push_back(member(all, name));
        }
        count_range count = narrowest(all, &node::n_properties);
        if (count.max < required.size()) {
            return rules.add();
        }
        count = count.after(required.size());
        if (!optional.empty() && (count.min > required.empty() || count.max < optional.size())) {
            const node * n = find(all, [](auto n) { return n->lists_properties; });
            throw document::refusal(n->path, count.max < optional.size() ? "maxProperties" : "minProperties",
                                    "it is not supported beside optional properties");
        }
        const bool may_be_empty = count.min == 0;
        count = count.after(optional.size());
        // Who lists properties and says nothing of others does not want any.
        const bool wants_others = count.min > 0 || !find(all, [](auto n) { return n->lists_properties; }) ||
                                  find(all, [](auto n) { return n->other_properties || n->name_pattern; });
        const int other = wants_others ? free_member(all, names) : rules.add();

        auto [one_optional, rest] = optional_members(optional, more_of(other, count));
        if (required.empty()) {
            const int only_others = list_of(other, {std::max<size_t>(count.min, !may_be_empty), count.max});
            return rules.add({{QUOTE, one_optional, space}, {only_others}});
        }
        for (size_t i = required.size(); i-- > 1;) {
            rest = rules.add({{COMMA, space, QUOTE, required[i], rest}});
        }
        return rules.add({{QUOTE, required[0], rest, space}});
    }

    // Two rules for some of `optional` and then `last`: at least one from after its quote, and any number after commas.
    std::pair<int, int> optional_members(const std::vector<int> & optional, int last) {
        // llama.cpp refuses long chains of rules that each begin with the next, so every 64th lists those it skips.
        constexpr size_t SKIP = 64;
        std::vector<int> from(optional.size() + 1, rules.add()), starting_at(optional.size());
        int rest = last;
        for (size_t i = optional.size(); i-- > 0;) {
            starting_at[i] = rules.add({{optional[i], rest}});
            const size_t end = std::min(i + (i % SKIP ? 1 : SKIP), optional.size());
            from[i] = rules.add({{from[end]}});
            for (size_t j = i; j < end; j++) {
                rules.allow(from[i], {starting_at[j]});
            }
            rest = rules.add({{last}, {COMMA, space, QUOTE, from[i]}});
        }
        return {from[0], rest};
    }

    document & doc;
    work_limit & work;
    rule_set rules;
    validator check;
    const int space = rules.add({{}, {R"(" ")"}, {R"("\n"{1,2} [ \t]{0,20})"}});
    std::map<nodes, int> rule_ids;
    std::deque<std::pair<int, nodes>> unwritten;
    std::map<std::string, int> number_rules;
    std::map<std::tuple<std::vector<const automaton *>, size_t, size_t>, int> text_rules;
    std::deque<automaton> unlisted;
};

} // namespace schema
