// Python's str.strip(), on UTF-8. It takes whole characters, and its whitespace is more than ASCII's.

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hooks {

// Every character for which Python's str.isspace() is true.
constexpr std::string_view WHITESPACE =
    " \t\n\v\f\r\x1C\x1D\x1E\x1F"
    "\xC2\x85\xC2\xA0\xE1\x9A\x80"                                             // U+0085, U+00A0, U+1680
    "\xE2\x80\x80\xE2\x80\x81\xE2\x80\x82\xE2\x80\x83\xE2\x80\x84\xE2\x80\x85" // U+2000 to U+2005
    "\xE2\x80\x86\xE2\x80\x87\xE2\x80\x88\xE2\x80\x89\xE2\x80\x8A"             // U+2006 to U+200A
    "\xE2\x80\xA8\xE2\x80\xA9\xE2\x80\xAF\xE2\x81\x9F\xE3\x80\x80";            // U+2028, U+2029, U+202F, U+205F, U+3000

// The first or the last character of a text that is not empty.
inline std::string_view outer_character(std::string_view text, bool first) {
    size_t size = 1;
    while (size < text.size() && (text[first ? size : text.size() - size] & 0xC0) == 0x80) {
        size++;
    }
    return text.substr(first ? 0 : text.size() - size, size);
}

// Takes characters from one end of `text` for as long as they are in `set`, or are not. Returns them.
inline std::string_view take_while(std::string_view & text, bool from_left, std::string_view set, bool in_set) {
    const std::string_view whole = text;
    while (!text.empty()) {
        const std::string_view character = outer_character(text, from_left);
        if ((set.find(character) != set.npos) != in_set) {
            break;
        }
        text = text.substr(from_left ? character.size() : 0, text.size() - character.size());
    }
    return whole.substr(from_left ? 0 : text.size(), whole.size() - text.size());
}

} // namespace hooks

// Called from common/jinja/string.cpp (2 times), common/jinja/lexer.cpp (2 times)
inline std::string hook_strip(std::string_view text, bool left, bool right,
                              std::optional<const std::string_view> characters = std::nullopt) {
    if (left) {
        hooks::take_while(text, true, characters.value_or(hooks::WHITESPACE), true);
    }
    if (right) {
        hooks::take_while(text, false, characters.value_or(hooks::WHITESPACE), true);
    }
    return std::string(text);
}
