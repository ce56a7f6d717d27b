// Deterministic automata over characters. Patterns, formats, lengths and the bounds of numbers all become one, so that
// any of them can hold together.

#pragma once

#include "work.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

namespace schema {

constexpr char32_t LAST_CHARACTER = 0x10FFFF;
constexpr size_t MAX_STATES = 20'000;

template <class T> std::vector<T> sorted_set(std::vector<T> values) {
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    return values;
}

// It starts in state 0.
struct automaton {
    static constexpr int DEAD = -1;

    // Column c stands for the characters from cuts[c] to before the next cut. The first cut is 0.
    std::vector<char32_t> cuts;
    std::vector<std::vector<int>> next;
    std::vector<bool> accepts;

    size_t column_of(char32_t c) const { return std::upper_bound(cuts.begin(), cuts.end(), c) - cuts.begin() - 1; }

    bool matches(const std::u32string & text) const {
        int state = 0;
        for (size_t i = 0; i < text.size() && state != DEAD; i++) {
            state = next[state][column_of(text[i])];
        }
        return state != DEAD && accepts[state];
    }

    // Cuts the ways into states from which nothing is accepted.
    void trim() {
        std::vector<std::vector<int>> sources(next.size());
        std::vector<int> todo;
        for (int state = 0; state < int(next.size()); state++) {
            for (int target : next[state]) {
                if (target != DEAD) {
                    sources[target].push_back(state);
                }
            }
            if (accepts[state]) {
                todo.push_back(state);
            }
        }
        std::vector<bool> is_live = accepts;
        for (size_t i = 0; i < todo.size(); i++) {
            for (int source : sources[todo[i]]) {
                if (!is_live[source]) {
                    is_live[source] = true;
                    todo.push_back(source);
                }
            }
        }
        for (auto & row : next) {
            std::replace_if(row.begin(), row.end(), [&](int to) { return to != DEAD && !is_live[to]; }, DEAD);
        }
    }
};

// What the schemas of one request share.
struct workspace {
    work_limit work;
    std::map<std::string, automaton> patterns;
};

// The automaton of all states that `start` leads to. `visit(state, go)` says whether a state accepts, and calls
// `go(column, next_state)` for each way out of it.
template <class State, class Visit>
automaton explore(const std::vector<char32_t> & cuts, State start, work_limit & work, Visit visit) {
    automaton result{cuts, {}, {}};
    std::map<State, int> ids = {{std::move(start), 0}};
    std::vector<const State *> states = {&ids.begin()->first};
    for (size_t i = 0; i < states.size(); i++) {
        if (states.size() > MAX_STATES) {
            throw std::invalid_argument("it needs more than " + std::to_string(MAX_STATES) + " states");
        }
        work.spend(200 + 8 * cuts.size());
        auto & row = result.next.emplace_back(cuts.size(), automaton::DEAD);
        result.accepts.push_back(visit(*states[i], [&](size_t column, State next) {
            work.spend(50);
            const auto [found, is_new] = ids.try_emplace(std::move(next), int(states.size()));
            if (is_new) {
                states.push_back(&found->first);
            }
            row[column] = found->second;
        }));
    }
    result.trim();
    return result;
}

inline automaton intersection(const automaton & a, const automaton & b, work_limit & work) {
    auto cuts = a.cuts;
    cuts.insert(cuts.end(), b.cuts.begin(), b.cuts.end());
    cuts = sorted_set(cuts);
    return explore(cuts, std::pair(0, 0), work, [&](auto state, auto go) {
        for (size_t column = 0; column < cuts.size(); column++) {
            const std::pair next(a.next[state.first][a.column_of(cuts[column])],
                                 b.next[state.second][b.column_of(cuts[column])]);
            if (next.first != automaton::DEAD && next.second != automaton::DEAD) {
                go(column, next);
            }
        }
        return a.accepts[state.first] && b.accepts[state.second];
    });
}

// Merges the states that accept the same texts, by Moore's method.
inline automaton minimal(const automaton & a, work_limit & work) {
    std::vector<int> group(a.accepts.begin(), a.accepts.end()), members;
    for (size_t n_before = SIZE_MAX; members.size() != n_before;) {
        work.spend(a.next.size() * (100 + 4 * a.cuts.size()));
        n_before = members.size();
        members.clear();
        std::map<std::vector<int>, int> groups;
        std::vector<int> refined;
        for (size_t state = 0; state < a.next.size(); state++) {
            std::vector<int> behaviour = a.next[state];
            for (int & target : behaviour) {
                target = target == automaton::DEAD ? target : group[target];
            }
            behaviour.push_back(group[state]);
            const auto [found, is_new] = groups.try_emplace(std::move(behaviour), int(members.size()));
            if (is_new) {
                members.push_back(state);
            }
            refined.push_back(found->second);
        }
        group = refined;
    }
    return explore(a.cuts, 0, work, [&](int state, auto go) {
        for (size_t column = 0; column < a.cuts.size(); column++) {
            if (const int target = a.next[members[state]][column]; target != automaton::DEAD) {
                go(column, group[target]);
            }
        }
        return a.accepts[members[state]];
    });
}

// How many of something there may be.
struct count_range {
    static constexpr size_t ANY = SIZE_MAX;
    size_t min = 0, max = ANY;

    bool holds(size_t n) const { return min <= n && n <= max; }
    void narrow(count_range other) { *this = {std::max(min, other.min), std::min(max, other.max)}; }
    // What is left after `n`, which is at most `max`.
    count_range after(size_t n) const { return {min - std::min(min, n), max == ANY ? ANY : max - n}; }
};

inline automaton texts_of_length(count_range length, work_limit & work) {
    return explore({0}, std::pair(length.min, length.max), work, [](auto left, auto go) {
        if (left.second > 0) {
            const count_range next = count_range{left.first, left.second}.after(1);
            go(0, std::pair(next.min, next.max));
        }
        return left.first == 0;
    });
}

inline automaton texts_other_than(std::vector<std::u32string> texts, work_limit & work) {
    texts = sorted_set(texts);
    std::vector<char32_t> cuts = {0};
    for (const auto & text : texts) {
        for (char32_t c : text) {
            cuts.insert(cuts.end(), {c, c + 1});
        }
    }
    cuts = sorted_set(cuts);
    // The texts from `first` to before `last` begin with the `length` characters that were read.
    using state = std::tuple<size_t, size_t, size_t>;
    return explore(cuts, state(0, texts.size(), 0), work, [&](state here, auto go) {
        auto [first, last, length] = here;
        work.spend(last - first);
        const bool is_listed = first < last && texts[first].size() == length;
        first += is_listed;
        for (size_t column = 0; column < cuts.size(); column++) {
            const size_t start = first;
            while (first < last && texts[first][length] == cuts[column]) {
                first++;
            }
            go(column, start < first ? state(start, first, length + 1) : state(0, 0, 0));
        }
        return !is_listed;
    });
}

} // namespace schema
