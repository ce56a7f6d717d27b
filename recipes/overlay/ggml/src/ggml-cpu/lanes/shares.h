// How the units of a product are divided among threads. It is plain arithmetic, so a test can count it.

#pragma once

#include <algorithm>
#include <cstdint>

namespace lanes {

struct range {
    int64_t first, end;

    bool is_empty() const { return first >= end; }
};

// The units of each job. The threads take jobs in turn, and each round of them has half of what is
// left: so there are few jobs, and yet a slow core holds the others up only by one unit.
class shares {
  public:
    shares(int64_t units, int threads, int64_t most) : units(units), threads(threads), most(most) { start_round(); }

    // `job` is never less than at the last call.
    range of(int64_t job) {
        while (job >= first_job + threads) {
            first_job += threads;
            first_unit += size * threads;
            start_round();
        }
        const int64_t first = first_unit + (job - first_job) * size;
        return {first, std::min(first + size, units)};
    }

  private:
    void start_round() { size = std::clamp<int64_t>((units - first_unit) / (2 * threads), 1, most); }

    const int64_t units, threads, most;
    int64_t first_job = 0, first_unit = 0, size;
};

// Where there are few panels for the threads, each is divided by columns. Each part unpacks it again,
// at the cost of about two tiles, and the last thread is expected to end half a part late.
inline int64_t parts_of_panel(int64_t panels, int64_t tiles, int threads) {
    const auto time = [&](int64_t parts) {
        return (2 * ((panels * parts + threads - 1) / threads) + 1) * ((tiles + parts - 1) / parts + 2);
    };
    int64_t best = 1;
    for (int64_t parts = 2; parts <= tiles && panels * (parts - 1) < 8 * threads; parts++) {
        best = time(parts) < time(best) ? parts : best;
    }
    return best;
}

} // namespace lanes
