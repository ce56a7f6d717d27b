// Asks for weights before they are needed, a few lines at a time, so that memory is never idle.

#pragma once

#include "vectors.h"

namespace {

// A core reads several places at once a quarter faster than one, so a stretch is read as this many runs.
constexpr int STREAMS = 4;

// `runs` of `length` bytes that start `apart` from each other, side by side.
struct prefetcher {
    const char * first = nullptr;
    size_t length = 0, apart = 0;
    int runs = 0;
    size_t at = 0;
    int run = 0;

    // The bytes [from, from + length) of a stretch, counted in the order in which they are asked for.
    static INLINE prefetcher of_stretch(const char * start, size_t bytes, size_t from, size_t length) {
        return {start + from / STREAMS, length / STREAMS, bytes / STREAMS, STREAMS};
    }

    size_t lines() const { return runs * (length / 64 + 1); }

    template <bool INTO_L1> INLINE void fetch_line() {
        if (at < length) {
            if constexpr (INTO_L1) {
                _mm_prefetch(first + run * apart + at, _MM_HINT_T0);
            } else {
                _mm_prefetch(first + run * apart + at, _MM_HINT_T1);
            }
            if (++run == runs) {
                run = 0, at += 64;
            }
        }
    }

    // Into L2, so that an unpacked slice keeps its place in L1.
    INLINE void fetch(size_t count) {
        for (; count && at < length; count--) {
            fetch_line<false>();
        }
    }

    // As many bytes as one read of 16 from each row takes.
    INLINE void keep_pace() {
        UNROLL
        for (int i = 0; i < LANES / 4; i++) {
            fetch_line<true>();
        }
    }
};

} // namespace
