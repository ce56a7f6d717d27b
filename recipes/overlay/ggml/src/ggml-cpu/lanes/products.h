// The few shapes that all types of weights are unpacked to, and how each is multiplied. Each has, for
// one block of K values along the rows:
//   weights  that of LANES rows
//   column   that of one column of inputs, which pack() fills
//   add()    which adds the product of V `weights` and block `l` of N columns to `acc`
// In place of add(), one with several PARTS has add_part() for each, in any order, and then add_total().

#pragma once

#include "tiles.h"

namespace {

// The largest tile of integers whose sums stay in registers: its columns, and its vectors of rows.
struct integer_tile {
    static constexpr int COLUMNS = LANES == 16 ? 6 : 4, VECTORS = 2;
};

// 8 times 32 weights from 0 to LARGEST. Each is d * scale * q + dmin * min.
template <int LARGEST> struct scales_and_mins : integer_tile {
    static constexpr int K = 256, PARTS = 8;
    struct weights {
        vint q[64], mins[4]; // the mins in pairs of 16 bits
        vscaled scales[8];
        vfloat d, dmin;
    };
    struct column {
        int8_t q[K];
        int16_t sums[8];
        float d;
    };

    // Each lane has its 8 scales and mins as signed bytes.
    static INLINE void set_scales(weights & w, const vint scales[2], const vint mins[2]) {
        UNROLL
        for (int s = 0; s < 8; s++) {
            w.scales[s] = scale_of(scales[s / 4], s % 4);
        }
        UNROLL
        for (int p = 0; p < 4; p++) {
            w.mins[p] = VEC(srai_epi16)(pick_bytes(mins[p / 2], p % 2 ? 0x03030202 : 0x01010000), 8);
        }
    }

    static void pack(column & in, const float * x) {
        const float amax = largest(x, K, limits_pairs(LARGEST));
        for (int s = 0; s < 8; s++) {
            const __m256i q = quantize(x + 32 * s, amax);
            _mm256_storeu_si256((__m256i *) (in.q + 32 * s), q);
            in.sums[s] = (int16_t) pair_sum(both_halves(byte_sums(q)));
        }
        in.d = amax / 127;
    }

    template <int N, int V>
    static INLINE void add_part(vscaled (&total)[N][V], const weights * w, const column * const * x, int64_t l, int s) {
        constexpr int STEPS = steps_within(LARGEST);
        UNROLL
        for (int i = 0; i < 8; i += STEPS) {
            const auto rows = [&](int v) { return w[v].q + 8 * s + i; };
            const auto inputs = [&](int c) { return x[c][l].q + 32 * s + 4 * i; };
            if constexpr (STEPS == 1) {
                add_each_scaled(total, rows, inputs, [&](int v) { return w[v].scales[s]; });
            } else {
                vint sum[N][V] = {};
                dot<STEPS, add_bytes>(sum, rows, inputs);
                EACH_SUM total[c][v] = add_scaled(total[c][v], sum[c][v], w[v].scales[s]);
            }
        }
    }

    template <int N, int V>
    static INLINE void add_total(vfloat (&acc)[N][V], const vscaled (&total)[N][V], const weights * w,
                                 const column * const * x, int64_t l) {
        EACH_SUM acc[c][v] = add_floats(acc[c][v], total[c][v], w[v].d, x[c][l].d);
        vint mins[N][V] = {};
        dot<4, add_pairs>(mins, [&](int v) { return w[v].mins; }, [&](int c) { return x[c][l].sums; });
        EACH_SUM acc[c][v] = add_floats(acc[c][v], mins[c][v], w[v].dmin, x[c][l].d);
    }
};

// 16 times 16 weights. Each is d * scale * (q - OFFSET), where q is less than twice OFFSET.
template <int OFFSET> struct scales_of_16 : integer_tile {
    static constexpr int K = 256, PARTS = 16;
    struct weights {
        vint q[64];
        vscaled scales[16];
        vfloat d;
    };
    struct column {
        int8_t q[K];
        int32_t start[16];
        float d;
    };

    // Each lane has its 16 scales as signed bytes.
    static INLINE void set_scales(weights & w, const vint scales[4]) {
        UNROLL
        for (int s = 0; s < 16; s++) {
            w.scales[s] = scale_of(scales[s / 4], s % 4);
        }
    }

    static void pack(column & in, const float * x) {
        const float amax = largest(x, K, false);
        for (int s = 0; s < 16; s += 2) {
            const __m256i q = quantize(x + 16 * s, amax), sums = byte_sums(q);
            _mm256_storeu_si256((__m256i *) (in.q + 16 * s), q);
            in.start[s] = start_for(_mm256_extract_epi32(sums, 0), -OFFSET);
            in.start[s + 1] = start_for(_mm256_extract_epi32(sums, 4), -OFFSET);
        }
        in.d = amax / 127;
    }

    template <int N, int V>
    static INLINE void add_part(vscaled (&total)[N][V], const weights * w, const column * const * x, int64_t l, int s) {
        static_assert(steps_within(OFFSET) >= 4);
        vint sum[N][V];
        EACH_SUM sum[c][v] = spread(x[c][l].start + s);
        dot<4, add_bytes>(sum, [&](int v) { return w[v].q + 4 * s; }, [&](int c) { return x[c][l].q + 16 * s; });
        EACH_SUM total[c][v] = add_scaled(total[c][v], sum[c][v], w[v].scales[s]);
    }

    template <int N, int V>
    static INLINE void add_total(vfloat (&acc)[N][V], const vscaled (&total)[N][V], const weights * w,
                                 const column * const * x, int64_t l) {
        EACH_SUM acc[c][v] = add_floats(acc[c][v], total[c][v], w[v].d, x[c][l].d);
    }
};

// 32 weights. Each is d * (q - OFFSET), where q is at most twice OFFSET.
template <int OFFSET> struct offset_bytes : integer_tile {
    static constexpr int K = 32, PARTS = 1;
    struct weights {
        vint q[8];
        vfloat d;
    };
    struct column {
        int8_t q[K];
        int32_t start;
        float d;
    };

    static void pack(column & in, const float * x) {
        const float amax = largest(x, K, limits_pairs(OFFSET));
        const __m256i q = quantize(x, amax);
        _mm256_storeu_si256((__m256i *) in.q, q);
        const int32_t two = both_halves(byte_sums(q));
        in.start = limits_pairs(OFFSET) ? pair_sum(two) * -OFFSET : start_for(two, -OFFSET);
        in.d = through_half(amax / 127);
    }

    static INLINE vint add_whole(vint sum, vint w, vint x) {
        return VEC(add_epi32)(sum, whole(add_bytes(vint{}, w, x)));
    }

    template <int N, int V>
    static INLINE void add(vfloat (&acc)[N][V], const weights * w, const column * const * x, int64_t l) {
        static_assert(limits_pairs(OFFSET) || steps_within(OFFSET) == 8);
        const auto rows = [&](int v) { return w[v].q; };
        const auto inputs = [&](int c) { return x[c][l].q; };
        vint sum[N][V];
        EACH_SUM sum[c][v] = spread(&x[c][l].start);
        if constexpr (limits_pairs(OFFSET)) {
            dot<8, add_whole>(sum, rows, inputs);
        } else {
            dot<8, add_bytes>(sum, rows, inputs);
            EACH_SUM sum[c][v] = whole(sum[c][v]);
        }
        EACH_SUM acc[c][v] = add_floats(acc[c][v], sum[c][v], w[v].d, x[c][l].d);
    }
};

// 64 floats as integers of 16 bits, which multiply twice as fast. Weights and inputs alike are scaled
// so that the block, as a vector, has the length LENGTH. No value is then larger, and no sum larger than its
// square. Rounding moves the vector by a third of what rounding it to F16 would.
struct shorts {
    static constexpr int K = 64, PARTS = 1, COLUMNS = LANES == 16 ? 4 : 3, VECTORS = 3;
    static constexpr float LENGTH = INT16_MAX;
    static constexpr float LEAST_SQUARES = 1e-30f; // starts the sum of squares, so that zeros have a scale too
    struct weights {
        vint q[K / 2];
        vfloat d;
    };
    struct column {
        int16_t q[K];
        float d;
    };

    // A NaN or an infinity stays in d.
    static INLINE void pack(column & in, const float * x) {
        const float length = length_of(x, K, LEAST_SQUARES);
        for (int i = 0; i < K; i += 16) {
            _mm256_storeu_si256((__m256i *) (in.q + i), to_shorts(x + i, LENGTH / length));
        }
        in.d = length / LENGTH;
    }

    // Each lane has the values of its row.
    static INLINE void set_values(weights & w, const vfloat (&values)[K]) {
        vfloat squares[4] = {VEC(set1_ps)(LEAST_SQUARES)};
        UNROLL
        for (int i = 0; i < K; i += 4) {
            UNROLL
            for (int j = 0; j < 4; j++) {
                squares[j] = VEC(fmadd_ps)(values[i + j], values[i + j], squares[j]);
            }
        }
        const vfloat sum = VEC(add_ps)(VEC(add_ps)(squares[0], squares[1]), VEC(add_ps)(squares[2], squares[3]));
        w.d = VEC(mul_ps)(VEC(sqrt_ps)(sum), VEC(set1_ps)(1 / LENGTH));
        const vfloat scale = VEC(div_ps)(VEC(set1_ps)(1), w.d);
        const auto rounded = [&](int i) ALWAYS { return VEC(cvtps_epi32)(VEC(mul_ps)(values[i], scale)); };
        UNROLL
        for (int i = 0; i < K; i += 2) {
            w.q[i / 2] = bit_or(bit_and(rounded(i), VEC(set1_epi32)(0xFFFF)), VEC(slli_epi32)(rounded(i + 1), 16));
        }
    }

    template <int N, int V>
    static INLINE void add(vfloat (&acc)[N][V], const weights * w, const column * const * x, int64_t l) {
        vint sum[N][V] = {};
        KEEP_LOOP
        for (int i = 0; i < K / 2; i += 8) {
            dot<8, add_pairs>(sum, [&](int v) { return w[v].q + i; }, [&](int c) { return x[c][l].q + 2 * i; });
        }
        EACH_SUM acc[c][v] = add_floats(acc[c][v], sum[c][v], w[v].d, x[c][l].d);
    }
};

template <class P, int N, int V>
INLINE void add_block(vfloat (&acc)[N][V], const typename P::weights * w, const typename P::column * const * x,
                      int64_t l) {
    if constexpr (P::PARTS == 1) {
        P::add(acc, w, x, l);
    } else {
        vscaled total[N][V] = {};
        for (int s = 0; s < P::PARTS; s++) {
            P::add_part(total, w, x, l, s);
        }
        P::add_total(acc, total, w, x, l);
    }
}

} // namespace
