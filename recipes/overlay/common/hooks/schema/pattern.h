// Turns a regular expression into the automaton of the texts in which a search finds it.
//
// The expression becomes a circuit, in which each gate says whether the rest of the text matches from there. Read from
// the text's end, a lookahead is then just an "and". Reversing the automaton of that reading gives the smallest one
// that reads forwards (Brzozowski's method).

#pragma once

#include "pattern-syntax.h"

namespace schema {

class pattern_circuit {
  public:
    static constexpr size_t MAX_GATES = 20'000;

    pattern_circuit(const std::string & pattern, work_limit & work) : work(work) {
        work.spend(1000.0 * pattern.size());
        const expression any = {expression::CHARACTER, {}, character_class().opposite()};
        const expression search = {expression::SEQUENCE, {{expression::REPEAT, {any}}, pattern_reader::read(pattern)}};
        entry = build(search, add({gate::MATCHED}), false);
        cuts = {0};
        for (const auto & [set, columns] : sets) {
            for (const auto & [low, high] : set) {
                cuts.insert(cuts.end(), {low, std::min<char32_t>(high + 1, LAST_CHARACTER)});
            }
        }
        cuts = sorted_set(cuts);
        for (auto & [set, columns] : sets) {
            work.spend(double(cuts.size()) * set.size());
            for (char32_t c : cuts) {
                columns.push_back(holds(set, c));
            }
        }
    }

    automaton forwards() const {
        const automaton reverse = backwards();
        // A state marks those of `reverse` that would accept, given what was read as the start of the text.
        return explore(cuts, flags(reverse.accepts.begin(), reverse.accepts.end()), work, [&](auto & marked, auto go) {
            work.spend(double(cuts.size()) * marked.size());
            for (size_t column = 0; column < cuts.size(); column++) {
                flags next(marked.size(), false);
                for (size_t i = 0; i < next.size(); i++) {
                    next[i] = reverse.next[i][column] != automaton::DEAD && marked[reverse.next[i][column]];
                }
                go(column, std::move(next));
            }
            return bool(marked[0]);
        });
    }

  private:
    using flags = std::string;

    // `a` and `b` are earlier gates.
    struct gate {
        enum { MATCHED, CHARACTER, EITHER, BOTH, BUT_NOT, AT_START, AT_END, LOOP, LOOP_END } kind;
        size_t a = 0, b = 0;
        const flags * columns = nullptr;
    };

    size_t add(gate next) {
        if (gates.size() == MAX_GATES) {
            throw std::invalid_argument("its repeats add up to more than " + std::to_string(MAX_GATES) + " parts");
        }
        gates.push_back(next);
        return gates.size() - 1;
    }

    // The gate for `e` followed by `rest`. Under a negation, a doubtful character must count as a match.
    size_t build(const expression & e, size_t rest, bool is_negated) {
        work.spend(50 + 10 * e.set.in_either.size());
        switch (e.kind) {
            case expression::START: return add({gate::AT_START, rest});
            case expression::END: return add({gate::AT_END, rest});
            case expression::AHEAD: return add({gate::BOTH, rest, build(e.parts[0], 0, is_negated)});
            case expression::NOT_AHEAD: return add({gate::BUT_NOT, rest, build(e.parts[0], 0, !is_negated)});
            case expression::REPEAT: return build_repeat(e.parts[0], e.times, rest, is_negated);
            case expression::CHARACTER:
                return add({gate::CHARACTER, rest, 0, &sets[is_negated ? e.set.in_either : e.set.in_both]});
            case expression::SEQUENCE:
                for (size_t i = e.parts.size(); i-- > 0;) {
                    rest = build(e.parts[i], rest, is_negated);
                }
                return rest;
            case expression::CHOICE: break;
        }
        size_t any = build(e.parts[0], rest, is_negated);
        for (size_t i = 1; i < e.parts.size(); i++) {
            any = add({gate::EITHER, any, build(e.parts[i], rest, is_negated)});
        }
        return any;
    }

    size_t build_repeat(const expression & item, count_range times, size_t rest, bool is_negated) {
        size_t first = rest;
        if (times.max == count_range::ANY) {
            first = add({gate::LOOP, rest});
            add({gate::LOOP_END, first, build(item, first, is_negated)});
        }
        for (size_t i = times.min; times.max != count_range::ANY && i < times.max; i++) {
            first = add({gate::EITHER, rest, build(item, first, is_negated)});
        }
        for (size_t i = 0; i < times.min; i++) {
            first = build(item, first, is_negated);
        }
        return first;
    }

    // `values` has those of the CHARACTER gates, and then whether the text ends here. This fills in the others.
    flags evaluated(flags values, bool is_at_start) const {
        work.spend(2 * gates.size());
        for (size_t i = 0; i < gates.size(); i++) {
            const bool a = values[gates[i].a], b = values[gates[i].b];
            switch (gates[i].kind) {
                case gate::CHARACTER: break;
                case gate::MATCHED: values[i] = true; break;
                case gate::EITHER: values[i] = a || b; break;
                case gate::BOTH: values[i] = a && b; break;
                case gate::BUT_NOT: values[i] = a && !b; break;
                case gate::AT_START: values[i] = a && is_at_start; break;
                case gate::AT_END: values[i] = a && values.back(); break;
                case gate::LOOP: values[i] = a; break;
                case gate::LOOP_END:
                    if (b && !a) { // the loop's body matches, so the loop does, which the body has yet to hear
                        work.spend(2 * (i - gates[i].a));
                        i = gates[i].a;
                        values[i] = true;
                    }
            }
        }
        return values;
    }

    automaton backwards() const {
        return explore(cuts, flags(gates.size(), false) + char(true), work, [&](const flags & here, auto go) {
            work.spend(double(cuts.size()) * gates.size());
            const flags values = evaluated(here, false);
            for (size_t column = 0; column < cuts.size(); column++) {
                flags before(here.size(), false);
                for (size_t i = 0; i < gates.size(); i++) {
                    before[i] = gates[i].columns && (*gates[i].columns)[column] && values[gates[i].a];
                }
                go(column, std::move(before));
            }
            return bool(evaluated(here, true)[entry]);
        });
    }

    work_limit & work;
    std::vector<gate> gates;
    std::map<characters, flags> sets; // for each, the columns that it holds
    std::vector<char32_t> cuts;
    size_t entry = 0;
};

inline const automaton & compiled(const std::string & pattern, workspace & shared) {
    const auto found = shared.patterns.find(pattern);
    return found != shared.patterns.end() ? found->second
                                          : shared.patterns[pattern] = pattern_circuit(pattern, shared.work).forwards();
}

} // namespace schema
