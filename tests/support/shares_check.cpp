// Plays through how threads of equal speed share a product, and counts.
// Usage: shares_check UNITS TILES MOST THREADS, where TILES is 0 for one token.
// Prints the useful share of the threads' time, and the number of jobs. Fails unless each unit is taken once.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "shares.h"

int main(int, char ** argv) {
    const int64_t whole = atoll(argv[1]), tiles = atoll(argv[2]), most = atoll(argv[3]);
    const int threads = atoi(argv[4]);
    const int64_t parts = tiles ? lanes::parts_of_panel(whole, tiles, threads) : 1, units = whole * parts;
    const int64_t unpacking = 2;

    std::vector<lanes::shares> shares(threads, lanes::shares(units, threads, most));
    std::vector<int64_t> busy_until(threads), taken(units);
    int64_t job = 0;
    for (;; job++) {
        const auto thread = std::min_element(busy_until.begin(), busy_until.end());
        const lanes::range its = shares[thread - busy_until.begin()].of(job);
        if (its.is_empty()) break;
        for (int64_t unit = its.first; unit < its.end; unit++) {
            const int64_t part = unit / whole;
            *thread += unpacking + tiles * (part + 1) / parts - tiles * part / parts;
            taken.at(unit)++;
        }
    }
    const int64_t end = *std::max_element(busy_until.begin(), busy_until.end());
    printf("%g %lld\n", (double) whole * (unpacking + tiles) / threads / end, (long long) job);
    return std::count(taken.begin(), taken.end(), 1) != units;
}
