// Matches tokens against a grammar in a bounded number of steps.
//
// Upstream tries each token of the vocabulary on each stack, so a large honest grammar costs as much as a hostile one,
// and no limit could part them. Here a set of stacks is one state of an automaton that is built as far as the tokens
// reach. The cost is the size of the vocabulary plus the number of stacks, not their product.

#pragma once

#include "grammar-limits.h"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>

class grammar_matcher {
  public:
    // The state of no stack, which nothing continues.
    static constexpr int DEAD = 0;

    explicit grammar_matcher(const llama_grammar & grammar) : rules(*grammar.rules) {
        state_of({});
        std::vector<int> stacks;
        for (const auto & elements : grammar.stacks) {
            int stack = EMPTY;
            for (const auto * position : elements) {
                stack = push(stack, position);
            }
            stacks.push_back(stack);
        }
        start = state_of(stacks);
    }

    // The state after characters that end with 0.
    int after_text(const uint32_t * text) {
        int id = start;
        for (; *text && id != DEAD; text++) {
            id = after_character(id, *text);
        }
        return id;
    }

    // The state after the rules that name tokens have taken this one.
    int after_token(llama_token token) { return after(start, states[start].token_cuts, token, true); }

    // Whether a character that begins with these bytes can follow.
    bool takes_partial(int id, llama_partial_utf8 partial) {
        if (partial.n_remain < 0 || (partial.n_remain == 1 && partial.value < 2)) {
            return false;
        }
        const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
        const int bits = 6 * partial.n_remain;
        const uint32_t low = std::max(partial.value << bits, smallest[partial.n_remain]);
        const uint32_t high = std::min(((partial.value + 1) << bits) - 1, uint32_t(0x10FFFF));
        const auto & cuts = states[id].character_cuts;
        if (low > high || (low >= 0xD800 && high <= 0xDFFF)) {
            return false;
        }
        for (size_t i = place_of(cuts, low); i < cuts.size() && cuts[i].first <= high; i++) {
            count(1);
            if (after_character(id, cuts[i].first) != DEAD) {
                return true;
            }
        }
        return false;
    }

    llama_grammar_stacks stacks_of(int one, int other) {
        llama_grammar_stacks result;
        auto stacks = *states[one].stacks;
        stacks.insert(stacks.end(), states[other].stacks->begin(), states[other].stacks->end());
        for (int stack : *states[state_of(stacks)].stacks) {
            auto & elements = result.emplace_back();
            for (; stack != EMPTY; stack = frames[stack].below) {
                count(1);
                elements.push_back(frames[stack].top);
            }
            std::reverse(elements.begin(), elements.end());
        }
        return result;
    }

  private:
    using element = llama_grammar_element;
    static constexpr int EMPTY = 0, NOT_BUILT = -1;

    // A stack is the index of its top frame. Equal stacks have one index.
    struct frame {
        int below;
        const element * top;
        size_t last_visit = 0;
    };

    // All values from `first` to the next cut lead to the same state.
    struct cut {
        uint32_t first;
        int next;
    };

    struct state {
        const std::vector<int> * stacks;
        std::vector<cut> character_cuts, token_cuts;
    };

    struct frame_hash {
        size_t operator()(const std::pair<int, const element *> & key) const {
            return reinterpret_cast<uintptr_t>(key.second) + size_t(key.first) * 2654435761u;
        }
    };

    void count(size_t n) {
        if ((steps += n) > grammar_limits::STEPS_PER_TOKEN) {
            throw std::runtime_error("one token takes more than " + std::to_string(grammar_limits::STEPS_PER_TOKEN) +
                                     " steps, since too many of its alternatives match the same text. "
                                     "Let them share their common start");
        }
    }

    static bool ends(const element * at) { return at->type == LLAMA_GRETYPE_END || at->type == LLAMA_GRETYPE_ALT; }

    static bool names_tokens(const element * at) {
        return at->type == LLAMA_GRETYPE_TOKEN || at->type == LLAMA_GRETYPE_TOKEN_NOT;
    }

    template <class T> static void sort_uniquely(std::vector<T> & values) {
        std::sort(values.begin(), values.end());
        values.erase(std::unique(values.begin(), values.end()), values.end());
    }

    static std::vector<cut> cuts_at(std::vector<uint32_t> values) {
        sort_uniquely(values);
        std::vector<cut> cuts;
        for (uint32_t value : values) {
            cuts.push_back({value, NOT_BUILT});
        }
        return cuts;
    }

    static size_t place_of(const std::vector<cut> & cuts, uint32_t value) {
        const auto is_before = [](uint32_t v, const cut & c) { return v < c.first; };
        return std::upper_bound(cuts.begin(), cuts.end(), value, is_before) - cuts.begin() - 1;
    }

    // Calls `visit(low, high)` for each range of the terminal at `at`, and returns the element after it.
    template <class Visit> const element * for_each_range(const element * at, Visit visit) {
        do {
            count(1);
            const bool is_range =
                at[1].type == LLAMA_GRETYPE_CHAR_RNG_UPPER || at[1].type == LLAMA_GRETYPE_TOKEN_RNG_UPPER;
            visit(at->value, at->type == LLAMA_GRETYPE_CHAR_ANY ? UINT32_MAX : at[is_range].value);
            at += 1 + is_range;
        } while (at->type == LLAMA_GRETYPE_CHAR_ALT || at->type == LLAMA_GRETYPE_TOKEN_ALT);
        return at;
    }

    int push(int below, const element * top) {
        count(1);
        if (ends(top)) {
            return below;
        }
        const auto [found, is_new] = frame_ids.try_emplace({below, top}, int(frames.size()));
        if (is_new) {
            count(8);
            frames.push_back({below, top});
        }
        return found->second;
    }

    // Expands the rules on top of these stacks, until each is empty or has a terminal there.
    std::vector<int> expand(std::vector<int> todo) {
        std::vector<int> stacks;
        n_visits++;
        while (!todo.empty()) {
            const int stack = todo.back();
            todo.pop_back();
            const frame here = frames[stack];
            if (here.last_visit == n_visits) {
                continue;
            }
            frames[stack].last_visit = n_visits;
            if (stack == EMPTY || here.top->type != LLAMA_GRETYPE_RULE_REF) {
                stacks.push_back(stack);
                continue;
            }
            const int rest = push(here.below, here.top + 1);
            const auto & rule = rules[here.top->value];
            count(rule.size() / 8);
            for (size_t i = 0; i < rule.size(); i++) {
                if (i == 0 || rule[i - 1].type == LLAMA_GRETYPE_ALT) {
                    todo.push_back(push(rest, &rule[i]));
                }
            }
        }
        sort_uniquely(stacks);
        return stacks;
    }

    int state_of(std::vector<int> stacks) {
        const auto [found, is_new] = state_ids.try_emplace(expand(std::move(stacks)), int(states.size()));
        if (is_new) {
            std::vector<uint32_t> bounds[2] = {{0}, {0}};
            for (int stack : found->first) {
                if (const element * top = frames[stack].top) {
                    for_each_range(top, [&](uint32_t low, uint32_t high) {
                        bounds[names_tokens(top)].push_back(low);
                        bounds[names_tokens(top)].push_back(high + 1);
                    });
                }
            }
            states.push_back({&found->first, cuts_at(std::move(bounds[0])), cuts_at(std::move(bounds[1]))});
        }
        return found->second;
    }

    int after_character(int id, uint32_t character) { return after(id, states[id].character_cuts, character, false); }

    int after(int id, std::vector<cut> & cuts, uint32_t value, bool is_token) {
        int & next = cuts[place_of(cuts, value)].next;
        if (next != NOT_BUILT) {
            return next;
        }
        std::vector<int> stacks;
        count(states[id].stacks->size() / 4);
        for (int stack : *states[id].stacks) {
            const element * top = frames[stack].top;
            if (stack == EMPTY || names_tokens(top) != is_token) {
                continue;
            }
            bool is_listed = false;
            const element * rest =
                for_each_range(top, [&](uint32_t low, uint32_t high) { is_listed |= low <= value && value <= high; });
            if (is_listed != (top->type == LLAMA_GRETYPE_CHAR_NOT || top->type == LLAMA_GRETYPE_TOKEN_NOT)) {
                stacks.push_back(push(frames[stack].below, rest));
            }
        }
        return next = state_of(std::move(stacks));
    }

    const llama_grammar_rules & rules;
    std::vector<frame> frames = {{EMPTY, nullptr}};
    std::unordered_map<std::pair<int, const element *>, int, frame_hash> frame_ids;
    std::deque<state> states; // a deque, since references into it are held while it grows
    std::map<std::vector<int>, int> state_ids;
    size_t steps = 0, n_visits = 0;
    int start = DEAD;
};

// Called from src/llama-grammar.cpp
inline void hook_reject_candidates(const llama_grammar & grammar, const llama_grammar_candidates & candidates,
                                   llama_token_data_array * scores) {
    // After the byte E0 or F0, a smaller one than this would spell a character in more bytes than UTF-8 allows.
    const auto [bits, n_remain] = grammar.partial_utf8;
    const uint8_t smallest_byte = bits != 0 ? 0 : n_remain == 2 ? 0xA0 : n_remain == 3 ? 0x90 : 0;

    grammar_matcher matcher(grammar);
    const auto fits = [&](const llama_grammar_candidate & token) {
        if (token.partial_utf8.n_remain < 0 ||
            (smallest_byte && uint8_t(grammar.vocab->token_to_piece(token.id)[0]) < smallest_byte)) {
            return false;
        }
        if (matcher.after_token(token.id) != matcher.DEAD) {
            return true;
        }
        const int state = token.opaque ? matcher.DEAD : matcher.after_text(token.code_points);
        return state != matcher.DEAD &&
               (token.partial_utf8.n_remain == 0 || matcher.takes_partial(state, token.partial_utf8));
    };
    for (const auto & token : candidates) {
        if (!fits(token)) {
            scores->data[token.index].logit = -INFINITY;
        }
    }
}

// Called from src/llama-grammar.cpp
inline void hook_accept_token(llama_grammar & grammar, llama_token token, const std::string & piece) {
    const auto [text, partial] = llama_grammar_decode_utf8(piece, grammar.partial_utf8);
    grammar_matcher matcher(grammar);
    const int as_text = llama_grammar_is_opaque(grammar, token) ? matcher.DEAD : matcher.after_text(text.data());
    auto stacks = matcher.stacks_of(as_text, matcher.after_token(token));
    if (partial.n_remain > 0) { // the text cannot end inside a character
        stacks.erase(std::remove(stacks.begin(), stacks.end(), llama_grammar_stack()), stacks.end());
    }
    if (stacks.empty() || partial.n_remain < 0) {
        throw std::runtime_error("token " + std::to_string(token) + " does not fit it");
    }
    grammar.stacks = std::move(stacks);
    grammar.partial_utf8 = partial;
}
