// Bounds and multiples of numbers, as automata over their digits.

#pragma once

#include "json.h"
#include "pattern.h"

#include <array>
#include <cmath>

namespace schema {

template <class T> int compare(const T & a, const T & b) { return (b < a) - (a < b); }

// A number as it is written, with no rounding.
struct decimal {
    int sign;
    std::string whole, fraction; // without zeros at the outer ends

    explicit decimal(const common_json & number) {
        const std::string text = number.dump();
        const size_t start = text[0] == '-', end = std::min(text.find('e'), text.size());
        std::string digits = text.substr(start, end - start);
        int point = std::min(digits.find('.'), digits.size());
        digits.erase(point, 1);
        point += end < text.size() ? std::stoi(text.substr(end + 1)) : 0;
        digits.insert(0, std::max(-point, 0), '0');
        point = std::max(point, 0);
        digits.resize(std::max<size_t>(digits.size(), point), '0');
        whole = digits.substr(0, point);
        whole.erase(0, whole.find_first_not_of('0'));
        fraction = digits.substr(point);
        fraction.erase(fraction.find_last_not_of('0') + 1);
        sign = whole.empty() && fraction.empty() ? 0 : start ? -1 : 1;
    }

    std::string text() const { return (sign < 0 ? "-" : "") + whole + "." + fraction; }

    int compare_to(const decimal & other) const {
        const auto size = [](const decimal & d) { return std::tuple(d.whole.size(), d.whole, d.fraction); };
        return sign != other.sign ? compare(sign, other.sign) : sign * compare(size(*this), size(other));
    }
};

struct bound {
    std::string keyword;
    decimal limit;
    int side; // 1 for a minimum, -1 for a maximum
    bool is_exclusive;

    // `order` compares a number to the limit.
    bool allows(int order) const { return order == 0 ? !is_exclusive : order == side; }
};

// One column for each character of a number.
inline const std::vector<char32_t> NUMBER_CUTS = {0,   '-', '.', '/', '0', '1', '2', '3',
                                                  '4', '5', '6', '7', '8', '9', ':'};
constexpr size_t MINUS_COLUMN = 1, POINT_COLUMN = 2, ZERO_COLUMN = 4;

// The pattern of numbers without an exponent. With a point they have at most 15 significant digits, so that no two are
// the same double, and a reader who rounds them finds them on the same side of each bound.
inline std::string number_pattern(bool has_fraction, bool has_multiple, const std::vector<bound> & bounds) {
    size_t n_digits = 19, n_zeros = 5;
    for (const auto & [keyword, limit, side, is_exclusive] : bounds) {
        if (limit.sign == side) {
            n_digits = std::max(n_digits, limit.whole.size() + 1);
        } else if (limit.whole.empty()) {
            n_zeros = std::max(n_zeros, limit.fraction.size());
        }
    }
    const std::string more = std::to_string((has_multiple ? 15 : n_digits) - 1);
    const std::string fractions = R"(|(?=.{3,16}$)[1-9]\d*\.\d+|0\.0{0,)" + std::to_string(n_zeros) + R"(}\d{1,15})";
    return R"(^(?!-[0.]*$)-?(0|[1-9]\d{0,)" + more + "}" + (has_fraction ? fractions : "") + ")$";
}

// Of the texts that number_pattern allows, those within the bound.
inline automaton numbers_within(const bound & bound, work_limit & work) {
    const std::string whole = bound.limit.whole.empty() ? "0" : bound.limit.whole, fraction = bound.limit.fraction;
    const int n_whole = whole.size(), n_fraction = fraction.size();
    // `order` compares the digits that were read to as many of the limit.
    return explore(NUMBER_CUTS, std::array{1, 0, 0, 0}, work, [&](auto state, auto go) {
        const auto [sign, is_after_point, n_read, order] = state;
        const int order_so_far = is_after_point || n_read == n_whole ? order : compare(n_read, n_whole);
        if (!is_after_point) {
            go(n_read == 0 ? MINUS_COLUMN : POINT_COLUMN,
               n_read == 0 ? std::array{-1, 0, 0, 0} : std::array{sign, 1, 0, order_so_far});
        }
        const std::string & digits = is_after_point ? fraction : whole;
        const int limit_digit = n_read < int(digits.size()) ? digits[n_read] - '0' : 0;
        const int n_next =
            is_after_point && order ? 0 : std::min(n_read + 1, is_after_point ? n_fraction : n_whole + 1);
        for (int digit = 0; digit < 10; digit++) {
            go(ZERO_COLUMN + digit,
               std::array{sign, is_after_point, n_next, order ? order : compare(digit, limit_digit)});
        }
        const int size_order = order_so_far ? order_so_far : -((is_after_point ? n_read : 0) < n_fraction);
        return bound.allows((sign < 0) == (bound.limit.sign < 0) ? sign * size_order : sign);
    });
}

// How many digits follow the point in a multiple of `factor`.
inline int decimals_of_factor(double factor) {
    for (int n = 0; n <= 4; n++) {
        if (std::fmod(std::ldexp(factor, n), 1) == 0) {
            return n;
        }
    }
    throw std::invalid_argument("validators divide in binary, and find that 0.07 is no multiple of 0.01. Use a whole "
                                "number, or a multiple of 1/16 such as 0.5");
}

inline automaton multiples_of(double factor, work_limit & work) {
    const int n_decimals = decimals_of_factor(factor);
    const int64_t modulus = std::llround(std::min(factor, 1e9) * std::pow(10, n_decimals));
    // The remainder of the digits, and how many of them follow the point, or -1 before it.
    const auto all = explore(NUMBER_CUTS, std::pair<int64_t, int>(0, -1), work, [&](auto state, auto go) {
        const auto [remainder, n_read] = state;
        if (n_read < 0) {
            go(MINUS_COLUMN, state);
            go(POINT_COLUMN, {remainder, 0});
        }
        if (n_read == n_decimals) {
            go(ZERO_COLUMN, state);
        }
        for (int digit = 0; n_read < n_decimals && digit < 10; digit++) {
            go(ZERO_COLUMN + digit, {(10 * remainder + digit) % modulus, n_read + (n_read >= 0)});
        }
        return remainder * std::llround(std::pow(10, n_decimals - std::max(n_read, 0))) % modulus == 0;
    });
    return minimal(all, work);
}

} // namespace schema
