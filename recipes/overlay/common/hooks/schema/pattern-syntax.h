// Reads a regular expression: the part of the syntax that JavaScript and Python share, and that needs no memory.

#pragma once

#include "characters.h"

namespace schema {

// The two languages disagree on \d, \w, \s and the dot. What is generated has to satisfy both.
struct character_class {
    characters in_both, in_either;

    character_class opposite() const { return {all_but(in_either), all_but(in_both)}; }
};

struct expression {
    enum { CHARACTER, SEQUENCE, CHOICE, REPEAT, AHEAD, NOT_AHEAD, START, END } kind;
    std::vector<expression> parts = {};
    character_class set = {};
    count_range times = {};
};

class pattern_reader {
  public:
    static constexpr size_t MAX_LENGTH = 10'000, MAX_DEPTH = 100;

    static expression read(const std::string & pattern) {
        pattern_reader reader(pattern);
        require(reader.text.size() <= MAX_LENGTH, "it has more than " + std::to_string(MAX_LENGTH) + " characters");
        expression whole = reader.choice(0);
        require(reader.at == reader.text.size(), "a ) has no (");
        return whole;
    }

  private:
    explicit pattern_reader(const std::string & pattern) : text(decoded(pattern)) {}

    static void require(bool condition, const std::string & otherwise) {
        if (!condition) {
            throw std::invalid_argument(otherwise);
        }
    }

    static character_class exactly(char32_t low, char32_t high) { return {{{low, high}}, {{low, high}}}; }

    static character_class digits() {
        character_class set = exactly('0', '9');
        for (char32_t zero : U"\u0660\u06F0\u07C0\u0966\u09E6\u0A66\u0AE6\u0B66\u0BE6\u0C66\u0CE6\u0D66\u0DE6\u0E50"
                             U"\u0ED0\u0F20\u1040\u1090\u17E0\u1810\u1946\u19D0\u1A80\u1A90\u1B50\u1BB0\u1C40\u1C50"
                             U"\uA620\uA8D0\uA900\uA9D0\uA9F0\uAA50\uABF0\uFF10\U0001FBF0") {
            if (zero != 0) {
                set.in_either.emplace_back(zero, zero + 9);
            }
        }
        set.in_either.emplace_back(0x10000, 0x1EFFF); // where new versions of Unicode add digits
        return set;
    }

    static character_class word_characters() {
        const characters ascii = {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
        return {ascii, ascii + characters{{0x80, LAST_CHARACTER}}};
    }

    static character_class spaces() {
        const characters shared = {{'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},
                                   {0x1680, 0x1680}, {0x2000, 0x200A}, {0x2028, 0x2029},
                                   {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}};
        return {shared, shared + characters{{0x1C, 0x1F}, {0x85, 0x85}, {0xFEFF, 0xFEFF}}};
    }

    bool sees(std::u32string_view word) const { return text.compare(at, word.size(), word) == 0; }

    bool takes(std::u32string_view word) {
        const bool is_there = sees(word);
        at += is_there ? word.size() : 0;
        return is_there;
    }

    char32_t next() {
        require(at < text.size(), "it ends too early");
        return text[at++];
    }

    expression choice(size_t depth) {
        require(depth <= MAX_DEPTH, "its groups are nested more than " + std::to_string(MAX_DEPTH) + " deep");
        expression result{expression::CHOICE};
        do {
            result.parts.push_back({expression::SEQUENCE});
            while (at < text.size() && !sees(U"|") && !sees(U")")) {
                result.parts.back().parts.push_back(repeated(atom(depth)));
            }
        } while (takes(U"|"));
        return result;
    }

    expression atom(size_t depth) {
        if (takes(U"(")) {
            return group(depth);
        }
        if (takes(U"^") || takes(U"\\A")) {
            return {expression::START};
        }
        if (takes(U"$") || takes(U"\\Z") || takes(U"\\z")) {
            return {expression::END};
        }
        require(!sees(U"*") && !sees(U"+") && !sees(U"?"), "a *, + or ? has nothing to repeat");
        const character_class line_ends = {{{'\n', '\n'}}, {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}};
        return {expression::CHARACTER, {}, takes(U".") ? line_ends.opposite() : takes(U"[") ? brackets() : character()};
    }

    expression group(size_t depth) {
        expression result{takes(U"?=")   ? expression::AHEAD
                          : takes(U"?!") ? expression::NOT_AHEAD
                                         : expression::SEQUENCE};
        require(!sees(U"?<=") && !sees(U"?<!"), "looking behind is not supported");
        if (takes(U"?<") || takes(U"?P<")) {
            while (next() != '>') {
            }
        }
        require(takes(U"?:") || !sees(U"?"), "flags and other groups that start with (? are not supported");
        result.parts.push_back(choice(depth + 1));
        require(takes(U")"), "a ( has no )");
        return result;
    }

    size_t number(size_t if_missing) {
        size_t value = 0;
        const size_t start = at;
        while (at < text.size() && '0' <= text[at] && text[at] <= '9') {
            value = std::min<size_t>(10 * value + (next() - '0'), 100'000'000);
        }
        return at > start ? value : if_missing;
    }

    expression repeated(expression item) {
        count_range times;
        const size_t start = at;
        if (takes(U"+")) {
            times.min = 1;
        } else if (takes(U"?")) {
            times.max = 1;
        } else if (!sees(U"{}") && takes(U"{")) {
            times.min = number(0);
            times.max = takes(U",") ? number(count_range::ANY) : times.min;
            if (!takes(U"}")) { // then the brace is an ordinary character
                at = start;
                return item;
            }
            require(times.min <= times.max, "the counts in a {} are in the wrong order");
        } else if (!takes(U"*")) {
            return item;
        }
        takes(U"?"); // a lazy repeat matches the same texts
        expression result{expression::REPEAT, {}, {}, times};
        result.parts.push_back(std::move(item));
        return result;
    }

    character_class brackets() {
        const bool is_negated = takes(U"^");
        character_class set;
        do {
            require(!sees(U"[:"), "classes such as [:alpha:] are not supported");
            character_class item = character();
            if (!sees(U"-]") && takes(U"-")) {
                const character_class end = character();
                require(item.in_both.size() == 1 && item.in_both == item.in_either && end.in_both == end.in_either &&
                            item.in_both[0].first <= end.in_both[0].first,
                        "a range in [] is wrong");
                item = exactly(item.in_both[0].first, end.in_both[0].first);
            }
            set = {std::move(set.in_both) + item.in_both, std::move(set.in_either) + item.in_either};
        } while (!takes(U"]"));
        return is_negated ? set.opposite() : set;
    }

    character_class character() {
        char32_t c = next();
        if (c != '\\') {
            return exactly(c, c);
        }
        switch (c = next()) {
            case 'd': return digits();
            case 'D': return digits().opposite();
            case 'w': return word_characters();
            case 'W': return word_characters().opposite();
            case 's': return spaces();
            case 'S': return spaces().opposite();
            case 't': return exactly('\t', '\t');
            case 'n': return exactly('\n', '\n');
            case 'v': return exactly('\v', '\v');
            case 'f': return exactly('\f', '\f');
            case 'r': return exactly('\r', '\r');
            case 'x': return hexadecimal(2);
            case 'u': return hexadecimal(4);
        }
        require(c == '_' || !holds(word_characters().in_both, c), std::string("\\") + char(c) + " is not supported");
        return exactly(c, c);
    }

    character_class hexadecimal(int n_digits) {
        char32_t value = 0;
        while (n_digits-- > 0) {
            const size_t digit = std::u32string_view(U"0123456789abcdefABCDEF").find(next());
            require(digit != std::u32string_view::npos, "\\x needs two hexadecimal digits, and \\u four");
            value = 16 * value + (digit < 16 ? digit : digit - 6);
        }
        return exactly(value, value);
    }

    const std::u32string text;
    size_t at = 0;
};

} // namespace schema
