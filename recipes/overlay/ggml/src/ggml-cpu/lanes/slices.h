// Multiplies a slice of a panel, which is unpacked and stays in L1, by one tile of columns.

#pragma once

#include "columns.h"
#include "products.h"

namespace {

constexpr int SLICE_BYTES = 24 * 1024;

// Some rows of one matrix, and some of its columns.
struct unit {
    const char * weights = nullptr;
    const column * columns = nullptr;
    int64_t count = 0, row = 0;
    int shared = 0; // the last rows of a matrix are moved up to fill a unit. This many belong to the one before
};

template <int V> INLINE void store(const vfloat (&sums)[V], float * out, int shared, bool adds) {
    if (shared) {
        float values[V * LANES];
        memcpy(values, sums, sizeof(values));
        for (int i = shared; i < V * LANES; i++) {
            out[i] = adds ? out[i] + values[i] : values[i];
        }
        return;
    }
    UNROLL
    for (int v = 0; v < V; v++) {
        VEC(storeu_ps)(out + LANES * v, adds ? VEC(add_ps)(sums[v], VEC(loadu_ps)(out + LANES * v)) : sums[v]);
    }
}

// `depth` blocks of a panel, and the same blocks of all inputs.
template <class P> struct slice {
    static constexpr int V = P::VECTORS;
    static constexpr int64_t DEPTH = SLICE_BYTES / (V * sizeof(typename P::weights));

    typename P::weights panel[DEPTH][V];
    const typename P::column * inputs;
    int64_t depth;
    bool adds; // to what earlier slices have stored

    // Up to N columns.
    template <int N = P::COLUMNS> INLINE void multiply(const unit & u, const column * columns, int64_t count) const {
        if constexpr (N > 1) {
            if (count < N) {
                return multiply<N - 1>(u, columns, count);
            }
        }
        tile<N>(u, columns);
    }

    template <int N> NOINLINE void tile(const unit & u, const column * columns) const {
        constexpr int EACH = (N + DEPTH - 1) / DEPTH; // of the columns, with each block
        const typename P::column * x[N];
        UNROLL
        for (int c = 0; c < N; c++) {
            x[c] = inputs + columns[c].input * depth;
        }
        vfloat acc[N][V] = {};
        for (int64_t l = 0; l < depth; l++) {
            // The results' places are asked for bit by bit, since many at once would stall.
            UNROLL
            for (int64_t c = l * EACH; c < (l + 1) * EACH; c++) {
                if (c < N) {
                    UNROLL
                    for (int line = 0; line <= V * LANES / 16; line++) {
                        const float * out = columns[c].out + u.row + std::min(16 * line, V * LANES - 1);
                        _mm_prefetch((const char *) out, _MM_HINT_T0);
                    }
                }
            }
            add_block<P>(acc, panel[l], x, l);
        }
        UNROLL
        for (int c = 0; c < N; c++) {
            store(acc[c], columns[c].out + u.row, u.shared, adds);
        }
    }
};

} // namespace
