// A grammar in the making: its rules, the pieces that JSON is made of, and its text in GBNF.

#pragma once

#include "characters.h"

#include <cstdio>
#include <deque>
#include <utility>

namespace schema {

// A rule's number, or a piece of GBNF that names no rule.
struct symbol {
    int rule = -1;
    std::string gbnf;

    symbol(int rule) : rule(rule) {}
    symbol(std::string gbnf) : gbnf(std::move(gbnf)) {}
    symbol(const char * gbnf) : gbnf(gbnf) {}
};

using sequence = std::vector<symbol>;

class rule_set {
  public:
    explicit rule_set(work_limit & work) : work(work) {}

    // A rule with no alternative matches nothing, and whatever needs it is left out of the text.
    int add(std::initializer_list<sequence> alternatives = {}) {
        work.spend(300);
        rules.emplace_back();
        for (const auto & alternative : alternatives) {
            allow(rules.size() - 1, alternative);
        }
        return rules.size() - 1;
    }

    void allow(int rule, sequence alternative) {
        for (const symbol & s : alternative) {
            work.spend(150 + 10 * s.gbnf.size());
        }
        rules[rule].push_back(std::move(alternative));
    }

    static std::string literal(const std::string & text) {
        std::string quoted = "\"";
        for (char c : text) {
            quoted += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
        }
        return quoted + "\"";
    }

    int repeat(int item, count_range times) {
        if (times.min > times.max) {
            return add();
        }
        return add({{exactly(item, times.min), at_most(item, times.after(times.min).max)}});
    }

    // The texts of an automaton, as they are written inside a JSON string.
    int texts(const automaton & a) {
        const int first = rules.size();
        for (size_t state = 0; state < a.next.size(); state++) {
            add();
        }
        for (size_t state = 0; state < a.next.size(); state++) {
            work.spend(20 * a.cuts.size());
            std::map<int, characters> ways;
            for (size_t column = 0; column < a.cuts.size(); column++) {
                const char32_t last = column + 1 < a.cuts.size() ? a.cuts[column + 1] - 1 : LAST_CHARACTER;
                ways[a.next[state][column]].emplace_back(a.cuts[column], last);
            }
            ways.erase(automaton::DEAD);
            for (const auto & [target, set] : ways) {
                allow(first + state, {character(set), first + target});
            }
            if (a.accepts[state]) {
                allow(first + state, {});
            }
        }
        return first;
    }

    // One character of a JSON string.
    int character(const characters & set) {
        if (const auto known = character_rules.find(set); known != character_rules.end()) {
            return known->second;
        }
        const int rule = character_rules[set] = add();
        const auto plain = without(set, {{0, 0x1F}, {'"', '"'}, {'\\', '\\'}, {0xD800, 0xDFFF}});
        if (!plain.empty()) {
            allow(rule, {brackets(plain)});
        }
        characters escapes;
        for (const char * pair : {"\"\"", "\\\\", "\bb", "\ff", "\nn", "\rr", "\tt"}) {
            if (holds(set, pair[0])) {
                escapes.emplace_back(pair[1], pair[1]);
            }
        }
        if (!escapes.empty()) {
            allow(rule, {R"("\\")", brackets(escapes)});
        }
        for (char32_t c = 0; plain.empty() && escapes.empty() && c < 0x20; c++) {
            if (holds(set, c)) {
                allow(rule, {literal(hexadecimal("\\u%04x", c))});
            }
        }
        if (all_but(set).empty()) { // a pair of surrogates is one character, and half of one is none
            allow(rule, {R"("\\u" ([0-9a-cA-CefEF] [0-9a-fA-F]{3} | [dD] [0-7] [0-9a-fA-F]{2} | )"
                         R"([dD] [89abAB] [0-9a-fA-F]{2} "\\u" [dD] [c-fC-F] [0-9a-fA-F]{2}))"});
        }
        return rule;
    }

    // The rules that `root` needs, by name, with that of `root` first. None if it matches nothing.
    std::vector<std::pair<std::string, std::string>> write(int root, const std::string & prefix) const {
        const std::vector<bool> ends = rules_that_end();
        const auto can_end = [&](const symbol & s) { return s.rule < 0 || ends[s.rule]; };
        std::vector<std::pair<std::string, std::string>> written;
        std::vector<int> order(ends[root], root);
        std::map<int, size_t> numbers = {{root, 0}};
        for (size_t i = 0; i < order.size(); i++) {
            std::string body;
            for (const sequence & alternative : rules[order[i]]) {
                if (!std::all_of(alternative.begin(), alternative.end(), can_end)) {
                    continue;
                }
                body += std::string(body.empty() ? "" : " |") + (alternative.empty() ? " \"\"" : "");
                for (const symbol & s : alternative) {
                    if (s.rule >= 0 && numbers.emplace(s.rule, order.size()).second) {
                        order.push_back(s.rule);
                    }
                    body += " " + (s.rule < 0 ? s.gbnf : prefix + std::to_string(numbers[s.rule]));
                }
            }
            work.spend(50 * (body.size() + prefix.size() + 10)); // so the text stays below what llama.cpp parses
            written.emplace_back(prefix + std::to_string(i), body.substr(1));
        }
        return written;
    }

  private:
    static std::string hexadecimal(const char * format, char32_t c) {
        char text[16];
        snprintf(text, sizeof(text), format, unsigned(c));
        return text;
    }

    static std::string brackets(const characters & set) {
        const auto spelled = [](char32_t c) { return hexadecimal(c < 0x100 ? "\\x%02X" : "\\U%08X", c); };
        std::string text = "[";
        for (const auto & [low, high] : set) {
            text += spelled(low) + (low < high ? "-" + spelled(high) : "");
        }
        return text + "]";
    }

    int exactly(int item, size_t n) {
        if (n < 2) {
            return n == 1 ? item : add({{}});
        }
        const int half = exactly(item, n / 2);
        return add({n % 2 ? sequence{half, half, item} : sequence{half, half}});
    }

    // A rule for each count leaves one way to read a text. Long runs are counted in blocks, which leaves two.
    int at_most(int item, size_t n) {
        constexpr size_t BLOCK = 256, LONGEST = 1'000'000;
        if (n == count_range::ANY) {
            const int loop = add({{}});
            allow(loop, {item, loop});
            return loop;
        }
        n = std::min(n, LONGEST);
        auto & chain = chains[item];
        while (chain.size() <= std::min(n, BLOCK - 1)) {
            chain.push_back(chain.empty() ? add({{}}) : add({{}, {item, chain.back()}}));
        }
        int rule = chain[n % BLOCK];
        const int block = n < BLOCK ? -1 : exactly(item, BLOCK);
        for (size_t i = 0; i < n / BLOCK; i++) {
            rule = add({{chain[BLOCK - 1]}, {block, rule}});
        }
        return rule;
    }

    // For each rule, whether it matches any text.
    std::vector<bool> rules_that_end() const {
        struct waiting {
            int rule;
            size_t n_missing;
        };
        std::deque<waiting> alternatives;
        std::vector<std::vector<waiting *>> users(rules.size());
        std::vector<int> found;
        for (size_t rule = 0; rule < rules.size(); rule++) {
            for (const sequence & alternative : rules[rule]) {
                waiting & w = alternatives.emplace_back(waiting{int(rule), 0});
                for (const symbol & s : alternative) {
                    if (s.rule >= 0) {
                        w.n_missing++;
                        users[s.rule].push_back(&w);
                    }
                }
                if (w.n_missing == 0) {
                    found.push_back(rule);
                }
            }
        }
        std::vector<bool> ends(rules.size());
        for (size_t i = 0; i < found.size(); i++) {
            for (waiting * w : std::exchange(users[found[i]], {})) {
                if (--w->n_missing == 0) {
                    found.push_back(w->rule);
                }
            }
            ends[found[i]] = true;
        }
        return ends;
    }

    work_limit & work;
    std::deque<std::vector<sequence>> rules;
    std::map<characters, int> character_rules;
    std::map<int, std::vector<int>> chains;
};

} // namespace schema
