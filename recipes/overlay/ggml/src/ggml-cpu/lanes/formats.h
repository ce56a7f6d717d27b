// How each type of weights becomes a panel, and is multiplied.

#pragma once

#include "panels.h"

#define GGML_COMMON_IMPL_CPP // for the values of IQ4_NL
#include "ggml-common.h"

namespace {

// A format has, for one block of K values along the rows:
//   weights  a panel's rows of it; unpack() fills part v from 8 rows, which start at `first`
//   inputs   COLS columns of it; pack() fills column c
//   add()    which adds their product to acc

struct q4_Kx8 {
    static constexpr int K = QK_K;
    struct weights {
        row_words q[64], scales[8], mins[4], d, dmin;
    };
    struct inputs {
        int8_t q[COLS][K];
        int16_t sums[COLS][8];
        float d[COLS];
    };

    // For each sub-block, the 8 rows' scales and then their mins.
    static INLINE void decode_scales(uint8_t out[8][16], const block_q4_Kx8 & b) {
        UNROLL
        for (int s = 0; s < 8; s += 2) {
            const __m256i raw =
                _mm256_loadu2_m128i((const __m128i *) (b.scales + 12 * s + 12), (const __m128i *) (b.scales + 12 * s));
            const __m256i six = _mm256_shuffle_epi32(raw, 0x50);
            const __m256i four =
                _mm256_srlv_epi32(_mm256_shuffle_epi32(raw, 0xAA), _mm256_setr_epi32(0, 0, 0, 4, 0, 0, 0, 4));
            const __m256i last = _mm256_or_si256(bits(six, 2, 0x30), bits(four, 0, 0x0F));
            _mm256_storeu_si256((__m256i *) out[s], _mm256_blend_epi32(bits(six, 0, 0x3F), last, 0xAA));
        }
    }

    static INLINE __m256i pairs(const uint8_t * low, const uint8_t * high) {
        return _mm256_cvtepu8_epi16(
            _mm_unpacklo_epi8(_mm_loadl_epi64((const __m128i *) low), _mm_loadl_epi64((const __m128i *) high)));
    }

    static void unpack(weights & w, int v, const char * first, size_t, int64_t block) {
        const block_q4_Kx8 & b = ((const block_q4_Kx8 *) first)[block];
        uint8_t six[8][16];
        decode_scales(six, b);
        for (int p = 0; p < 4; p++) {
            for (int i = 0; i < 4; i++) {
                const __m256i lo = load(b.qs + 256 * p + 64 * i), hi = load(b.qs + 256 * p + 64 * i + 32);
                const __m256i both[2] = {in_order(words<0>(lo, hi)), in_order(words<1>(lo, hi))};
                UNROLL
                for (int j = 0; j < 2; j++) {
                    w.q[16 * p + 2 * i + j].set(v, bits(both[j], 0, 0x0F));
                    w.q[16 * p + 2 * i + j + 8].set(v, bits(both[j], 4, 0x0F));
                }
            }
            w.scales[2 * p].set(v, as_scale(pairs(six[2 * p], six[2 * p])));
            w.scales[2 * p + 1].set(v, as_scale(pairs(six[2 * p + 1], six[2 * p + 1])));
            w.mins[p].set(v, pairs(six[2 * p] + 8, six[2 * p + 1] + 8));
        }
        w.d.set(v, halves(b.d));
        w.dmin.set(v, _mm256_sub_ps(_mm256_setzero_ps(), halves(b.dmin)));
    }

    static void pack(inputs & in, int c, const float * x) {
        const float amax = largest(x, K);
        for (int s = 0; s < 8; s++) {
            const __m256i q = quantize(x + 32 * s, amax);
            _mm256_storeu_si256((__m256i *) (in.q[c] + 32 * s), q);
            in.sums[c][s] = (int16_t) pair_sum(both_halves(byte_sums(q)));
        }
        in.d[c] = amax / 127;
    }

    static INLINE void add(float_tile & acc, const weights & w, const inputs & in) {
        int_tile sum;
        dot<4, add_pairs>(sum, w.mins, in.sums, sizeof(in.sums[0]), nullptr);
        add_floats(acc, sum, w.dmin, in.d);
        total_tile total = {};
        for (int s = 0; s < 8; s++) {
            dot<8, add_bytes>(sum, w.q + 8 * s, in.q[0] + 32 * s, K, nullptr); // a half has at most 16 * 15 * 127
            add_scaled(total, sum, w.scales[s]);
        }
        add_floats(acc, total, w.d, in.d);
    }
};

struct q6_K {
    static constexpr int K = QK_K;
    struct weights {
        row_words q[64], scales[16], d;
    };
    struct inputs {
        int8_t q[COLS][K];
        int32_t start[16][COLS];
        float d[COLS];
    };

    static void unpack(weights & w, int v, const char * first, size_t stride, int64_t block) {
        const char * b = first + block * sizeof(block_q6_K);
        __m256i low[8], high[8];
        for (int half = 0; half < 2; half++) {
            transpose(high, b + offsetof(block_q6_K, qh) + 32 * half, stride);
            UNROLL
            for (int part = 0; part < 2; part++) {
                transpose(low, b + 64 * half + 32 * part, stride);
                UNROLL
                for (int i = 0; i < 8; i++) {
                    w.q[32 * half + 8 * part + i].set(
                        v, _mm256_or_si256(bits(low[i], 0, 0x0F), _mm256_slli_epi16(bits(high[i], 2 * part, 3), 4)));
                    w.q[32 * half + 8 * part + i + 16].set(
                        v, _mm256_or_si256(bits(low[i], 4, 0x0F), bits(high[i], 2 * part, 0x30)));
                }
            }
        }
        // The scales are the last four of these words. Each goes into both halves of its lane.
        transpose(low, b + offsetof(block_q6_K, scales) - 16, stride);
        const __m256i lanes =
            _mm256_setr_epi32(0, 0x04040404, 0x08080808, 0x0C0C0C0C, 0, 0x04040404, 0x08080808, 0x0C0C0C0C);
        UNROLL
        for (int s = 0; s < 16; s++) {
            w.scales[s].set(
                v, as_scale(_mm256_srai_epi16(
                       _mm256_shuffle_epi8(low[4 + s / 4], _mm256_add_epi8(lanes, _mm256_set1_epi8(s % 4))), 8)));
        }
        w.d.set(v, halves_of_rows(b + offsetof(block_q6_K, d), stride));
    }

    static void pack(inputs & in, int c, const float * x) {
        const float amax = largest(x, K);
        for (int s = 0; s < 16; s += 2) {
            const __m256i q = quantize(x + 16 * s, amax), sums = byte_sums(q);
            _mm256_storeu_si256((__m256i *) (in.q[c] + 16 * s), q);
            in.start[s][c] = start_for(_mm256_extract_epi32(sums, 0), -32);
            in.start[s + 1][c] = start_for(_mm256_extract_epi32(sums, 4), -32);
        }
        in.d[c] = amax / 127;
    }

    static INLINE void add(float_tile & acc, const weights & w, const inputs & in) {
        total_tile total = {};
        int_tile sum;
        for (int s = 0; s < 16; s++) {
            dot<4, add_bytes>(sum, w.q + 4 * s, in.q[0] + 16 * s, K, in.start[s]); // a half has at most 8 * 32 * 127
            add_scaled(total, sum, w.scales[s]);
        }
        add_floats(acc, total, w.d, in.d);
    }
};

// Blocks of 32 weights with one scale, which are made unsigned by adding OFFSET.
template <int OFFSET> struct offset_bytes {
    static constexpr int K = 32;
    struct weights {
        row_words q[8], d;
    };
    struct inputs {
        int8_t q[COLS][K];
        int32_t start[COLS];
        float d[COLS];
    };

    static void pack(inputs & in, int c, const float * x) {
        const float amax = largest(x, K);
        const __m256i q = quantize(x, amax);
        _mm256_storeu_si256((__m256i *) in.q[c], q);
        in.start[c] = start_for(both_halves(byte_sums(q)), -OFFSET);
        in.d[c] = through_half(amax / 127);
    }

    static INLINE void add(float_tile & acc, const weights & w, const inputs & in) {
        int_tile sum;
        dot<8, add_bytes>(sum, w.q, in.q[0], K, in.start);
#ifndef VNNI
        UNROLL
        for (int i = 0; i < 2 * COLS; i++) {
            sum[i / 2][i % 2] = VEC(madd_epi16)(sum[i / 2][i % 2], VEC(set1_epi16)(1));
        }
#endif
        add_floats(acc, sum, w.d, in.d);
    }
};

struct q4_0x8 : offset_bytes<8> {
    static void unpack(weights & w, int v, const char * first, size_t, int64_t block) {
        const block_q4_0x8 & b = ((const block_q4_0x8 *) first)[block];
        UNROLL
        for (int i = 0; i < 2; i++) {
            const __m256i lo = load(b.qs + 64 * i), hi = load(b.qs + 64 * i + 32);
            const __m256i both[2] = {in_order(words<0>(lo, hi)), in_order(words<1>(lo, hi))};
            UNROLL
            for (int j = 0; j < 2; j++) {
                // Repacking made the values signed.
                const __m256i plain = _mm256_xor_si256(both[j], _mm256_set1_epi8((char) 0x88));
                w.q[2 * i + j].set(v, bits(plain, 0, 0x0F));
                w.q[2 * i + j + 4].set(v, bits(plain, 4, 0x0F));
            }
        }
        w.d.set(v, halves(b.d));
    }
};

struct q4_0 : offset_bytes<8> {
    static void unpack(weights & w, int v, const char * first, size_t stride, int64_t block) {
        const char * b = first + block * sizeof(block_q4_0);
        __m256i q[4];
        transpose<4>(q, b + offsetof(block_q4_0, qs), stride);
        UNROLL
        for (int i = 0; i < 8; i++) {
            w.q[i].set(v, bits(q[i % 4], i / 4 * 4, 0x0F));
        }
        w.d.set(v, halves_of_rows(b, stride));
    }
};

struct q5_0 : offset_bytes<16> {
    static void unpack(weights & w, int v, const char * first, size_t stride, int64_t block) {
        const char * b = first + block * sizeof(block_q5_0);
        __m256i low[4], high[4]; // only the first word of `high` is the fifth bits
        transpose<4>(low, b + offsetof(block_q5_0, qs), stride);
        transpose<4>(high, b + offsetof(block_q5_0, qh), stride);
        UNROLL
        for (int i = 0; i < 8; i++) {
            // The product moves each of four bits to bit 4 of its own byte.
            const __m256i four = _mm256_and_si256(_mm256_srli_epi32(high[0], 4 * i), _mm256_set1_epi32(0x0F));
            const __m256i fifth = bits(_mm256_mullo_epi32(four, _mm256_set1_epi32(0x02040810)), 0, 0x10);
            w.q[i].set(v, _mm256_or_si256(bits(low[i % 4], i / 4 * 4, 0x0F), fifth));
        }
        w.d.set(v, halves_of_rows(b, stride));
    }
};

// Blocks of 32 signed bytes with one scale. set() stores word i of 8 rows.
#ifdef VNNI
struct signed_bytes : offset_bytes<128> {
    static INLINE void set(weights & w, int v, int i, __m256i word) {
        w.q[i].set(v, _mm256_xor_si256(word, _mm256_set1_epi8((char) 0x80)));
    }
};
#else
// Both sides are widened to 16 bits: a product of signed bytes takes more instructions than that.
struct signed_bytes {
    static constexpr int K = 32;
    struct weights {
        row_words q[16], d;
    };
    struct inputs {
        int16_t q[COLS][K];
        float d[COLS];
    };

    // A word of the weights becomes one of its even bytes and one of its odd bytes.
    static INLINE __m256i even(__m256i v) { return _mm256_srai_epi16(_mm256_slli_epi16(v, 8), 8); }
    static INLINE __m256i odd(__m256i v) { return _mm256_srai_epi16(v, 8); }

    static INLINE void set(weights & w, int v, int i, __m256i word) {
        w.q[i].set(v, even(word));
        w.q[i + 8].set(v, odd(word));
    }

    static void pack(inputs & in, int c, const float * x) {
        const float amax = largest(x, K);
        const __m256i q = quantize(x, amax);
        _mm256_storeu_si256((__m256i *) in.q[c], even(q));
        _mm256_storeu_si256((__m256i *) (in.q[c] + 16), odd(q));
        in.d[c] = through_half(amax / 127);
    }

    static INLINE void add(float_tile & acc, const weights & w, const inputs & in) {
        int_tile sum;
        dot<16, add_pairs>(sum, w.q, in.q, sizeof(in.q[0]), nullptr);
        add_floats(acc, sum, w.d, in.d);
    }
};
#endif

struct q8_0 : signed_bytes {
    static void unpack(weights & w, int v, const char * first, size_t stride, int64_t block) {
        const char * b = first + block * sizeof(block_q8_0);
        __m256i q[8];
        transpose(q, b + offsetof(block_q8_0, qs), stride);
        UNROLL
        for (int i = 0; i < 8; i++) {
            set(w, v, i, q[i]);
        }
        w.d.set(v, halves_of_rows(b, stride));
    }
};

struct iq4_nl : signed_bytes {
    static void unpack(weights & w, int v, const char * first, size_t stride, int64_t block) {
        const char * b = first + block * sizeof(block_iq4_nl);
        const __m256i values = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *) kvalues_iq4nl));
        __m256i q[4];
        transpose<4>(q, b + offsetof(block_iq4_nl, qs), stride);
        UNROLL
        for (int i = 0; i < 8; i++) {
            set(w, v, i, _mm256_shuffle_epi8(values, bits(q[i % 4], i / 4 * 4, 0x0F)));
        }
        w.d.set(v, halves_of_rows(b, stride));
    }
};

struct f16 {
    static constexpr int K = 16;
    struct weights {
        row_words w[K];
    };
    struct inputs {
        float x[COLS][K];
    };

    static void unpack(weights & w, int v, const char * first, size_t stride, int64_t block) {
        const __m256i apart = _mm256_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15, 0, 1, 4, 5, 8, 9,
                                               12, 13, 2, 3, 6, 7, 10, 11, 14, 15);
        __m256i two[8];
        transpose(two, first + block * K * sizeof(ggml_half), stride);
        UNROLL
        for (int i = 0; i < 8; i++) {
            const __m256i h = in_order(_mm256_shuffle_epi8(two[i], apart));
            w.w[2 * i].set(v, _mm256_cvtph_ps(_mm256_castsi256_si128(h)));
            w.w[2 * i + 1].set(v, _mm256_cvtph_ps(_mm256_extracti128_si256(h, 1)));
        }
    }

    static void pack(inputs & in, int c, const float * x) {
        UNROLL
        for (int i = 0; i < K; i += 8) {
            _mm256_storeu_ps(in.x[c] + i, _mm256_cvtph_ps(_mm256_cvtps_ph(_mm256_loadu_ps(x + i), 0)));
        }
    }

    static INLINE void add(float_tile & acc, const weights & w, const inputs & in) {
        UNROLL
        for (int i = 0; i < K; i++) {
            UNROLL
            for (int c = 0; c < COLS; c++) {
                UNROLL
                for (int v = 0; v < 2; v++) {
                    acc[c][v] = VEC(fmadd_ps)(w.w[i].floats(v), VEC(set1_ps)(in.x[c][i]), acc[c][v]);
                }
            }
        }
    }
};

} // namespace
