// Python's str.split() and str.rsplit() with no separator, for templates.

#pragma once

#include "../jinja/value.h"
#include "python-strip.h"

// Returns the words between runs of whitespace, or null if the call names a separator.
// Called from common/jinja/value.cpp (2 times)
inline jinja::value hook_split_at_whitespace(const jinja::func_args & args, bool from_left) {
    using namespace jinja;
    const value separator = args.get_kwarg_or_pos("sep", 1), limit = args.get_kwarg_or_pos("maxsplit", 2);
    if (!separator->is_undefined() && !separator->is_none()) {
        return nullptr;
    }
    const jinja::string input = args.get_pos(0)->as_string();
    const std::string text = input.str();
    std::string_view rest = text;
    auto words = mk_val<value_array>();
    for (int64_t splits = limit->is_undefined() ? -1 : limit->as_int();; splits--) {
        hooks::take_while(rest, from_left, hooks::WHITESPACE, true);
        if (rest.empty()) {
            break;
        }
        // After the last split, nothing ends a word.
        const std::string_view ends = splits == 0 ? std::string_view() : hooks::WHITESPACE;
        auto word = mk_val<value_string>(std::string(hooks::take_while(rest, from_left, ends, false)));
        word->val_str.mark_input_based_on(input);
        words->push_back(std::move(word));
    }
    if (!from_left) {
        words->reverse();
    }
    return words;
}
