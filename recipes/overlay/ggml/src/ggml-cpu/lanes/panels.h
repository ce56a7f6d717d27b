// The arithmetic on panels. A panel is some rows of the weights, unpacked once for all columns and
// transposed, so that each 32-bit lane belongs to one row. The inputs are then only broadcast, and
// no sum ever crosses lanes. The integer products are those of the dot products in quants.c.

#pragma once

#include "ggml-cpu-impl.h"
#include "repack.h"
#include "vectors.h"

#include <cstring>

namespace {

constexpr int ROWS = 2 * LANES;           // of a panel
constexpr int PARTS = ROWS / 8;           // it is unpacked by 8 rows
constexpr int COLS = LANES == 16 ? 6 : 4; // of the inputs at a time
constexpr int PANEL_BYTES = 20 * 1024;    // a panel stays in L1

// One word for each row of a panel. It is written by parts, and read as two vectors.
struct alignas(vint) row_words {
    __m256i part[PARTS];

    INLINE void set(int p, __m256i words) { part[p] = words; }
    INLINE void set(int p, __m256 floats) { part[p] = _mm256_castps_si256(floats); }
    INLINE vint ints(int v) const { return ((const vint *) part)[v]; }
    INLINE vfloat floats(int v) const { return ((const vfloat *) part)[v]; }
};

using int_tile = vint[COLS][2];
using float_tile = vfloat[COLS][2];

INLINE vint spread(const void * p) {
    int32_t v;
    memcpy(&v, p, sizeof(v));
    return VEC(set1_epi32)(v);
}
INLINE __m256i load(const void * p) { return _mm256_loadu_si256((const __m256i *) p); }
INLINE __m256i spread32(const void * p) {
    int32_t v;
    memcpy(&v, p, sizeof(v));
    return _mm256_set1_epi32(v);
}
INLINE __m256i spread64(const void * p) {
    int64_t v;
    memcpy(&v, p, sizeof(v));
    return _mm256_set1_epi64x(v);
}
INLINE __m256 halves(const void * p) { return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *) p)); }

INLINE __m256i bits(__m256i v, int shift, int mask) {
    return _mm256_and_si256(_mm256_srli_epi16(v, shift), _mm256_set1_epi8((char) mask));
}

// The even or the odd words of a and b, which each hold two words of four rows.
// The rows come out in the order 0 1 4 5 2 3 6 7, which in_order() undoes.
template <int ODD> INLINE __m256i words(__m256i a, __m256i b) {
    return _mm256_castps_si256(_mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), ODD ? 0xDD : 0x88));
}
INLINE __m256i in_order(__m256i v) { return _mm256_permute4x64_epi64(v, 0xD8); }

// out[i] gets word i of each of 8 rows, for 4 or 8 words.
template <int WORDS = 8> INLINE void transpose(__m256i * out, const char * first, size_t stride) {
    UNROLL
    for (int half = 0; half < WORDS / 4; half++) {
        __m256i r[4];
        UNROLL
        for (int i = 0; i < 4; i++) {
            const char * p = first + i * stride + 16 * half;
            r[i] = _mm256_loadu2_m128i((const __m128i *) (p + 4 * stride), (const __m128i *) p);
        }
        const __m256i a = _mm256_unpacklo_epi32(r[0], r[1]), b = _mm256_unpacklo_epi32(r[2], r[3]);
        const __m256i c = _mm256_unpackhi_epi32(r[0], r[1]), d = _mm256_unpackhi_epi32(r[2], r[3]);
        out[4 * half + 0] = _mm256_unpacklo_epi64(a, b);
        out[4 * half + 1] = _mm256_unpackhi_epi64(a, b);
        out[4 * half + 2] = _mm256_unpacklo_epi64(c, d);
        out[4 * half + 3] = _mm256_unpackhi_epi64(c, d);
    }
}

INLINE __m256 halves_of_rows(const char * first, size_t stride) {
    ggml_half d[8];
    UNROLL
    for (int i = 0; i < 8; i++) {
        memcpy(d + i, first + i * stride, sizeof(*d));
    }
    return halves(d);
}

// The largest magnitude of n values. They are compared as integers, so that a NaN is not lost.
INLINE float largest(const float * x, int n) {
    __m256i m = _mm256_setzero_si256();
    for (int i = 0; i < n; i += 8) {
        m = _mm256_max_epi32(m, _mm256_and_si256(load(x + i), _mm256_set1_epi32(0x7FFFFFFF)));
    }
    m = _mm256_max_epi32(m, _mm256_permute2x128_si256(m, m, 1));
    m = _mm256_max_epi32(m, _mm256_shuffle_epi32(m, 0x4E));
    m = _mm256_max_epi32(m, _mm256_shuffle_epi32(m, 0xB1));
    return _mm256_cvtss_f32(_mm256_castsi256_ps(m));
}

// 32 values as bytes, where amax becomes 127.
INLINE __m256i quantize(const float * x, float amax) {
    const __m256 scale = _mm256_set1_ps(amax != 0 ? 127 / amax : 0);
    __m256i q[4];
    UNROLL
    for (int i = 0; i < 4; i++) {
        q[i] = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_loadu_ps(x + 8 * i), scale));
    }
    const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(q[0], q[1]), _mm256_packs_epi32(q[2], q[3]));
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

// Each 16 of these bytes as two 16-bit sums, in words 0 and 4.
INLINE __m256i byte_sums(__m256i q) {
    __m256i s = _mm256_maddubs_epi16(_mm256_set1_epi8(1), q);
    s = _mm256_add_epi16(s, _mm256_shuffle_epi32(s, 0x4E));
    return _mm256_add_epi16(s, _mm256_shuffle_epi32(s, 0xB1));
}
INLINE int32_t both_halves(__m256i s) {
    return _mm_cvtsi128_si32(_mm_add_epi16(_mm256_castsi256_si128(s), _mm256_extracti128_si256(s, 1)));
}
INLINE int32_t pair_sum(int32_t two) { return (int16_t) two + (two >> 16); }

INLINE float through_half(float x) { return _cvtsh_ss(_cvtss_sh(x, 0)); }

// A lane adds up products of bytes in one of two ways. Each has:
//   add_bytes()  adds four products to each lane, and add_pairs() two of 16-bit values
//   start_for()  what add_bytes() would sum if all weights were `weight`, given a word of byte_sums()
//   as_scale()   what add_scaled() wants, given a scale in both halves of each word
#ifdef VNNI
// In 32 bits. The sums are scaled as floats.
using total_tile = float_tile;

INLINE vint add_bytes(vint sum, vint w, vint x) { return VNNI(dpbusd)(sum, w, x); }
INLINE vint add_pairs(vint sum, vint w, vint x) { return VNNI(dpwssd)(sum, w, x); }
INLINE int32_t start_for(int32_t two, int weight) { return pair_sum(two) * weight; }
INLINE __m256 as_scale(__m256i twice) { return _mm256_cvtepi32_ps(_mm256_srai_epi32(twice, 16)); }
INLINE vfloat add_scaled(vfloat total, vint sum, const row_words & scale, int v) {
    return VEC(fmadd_ps)(VEC(cvtepi32_ps)(sum), scale.floats(v), total);
}
INLINE vfloat as_floats(vfloat total) { return total; }
#else
// In two halves of 16 bits. These may wrap on the way, as long as the result fits.
using total_tile = int_tile;

INLINE vint add_bytes(vint sum, vint w, vint x) { return VEC(add_epi16)(sum, VEC(maddubs_epi16)(w, x)); }
INLINE vint add_pairs(vint sum, vint w, vint x) { return VEC(add_epi32)(sum, VEC(madd_epi16)(w, x)); }
INLINE int32_t start_for(int32_t two, int weight) {
    return _mm_cvtsi128_si32(_mm_mullo_epi16(_mm_cvtsi32_si128(two), _mm_set1_epi16((short) weight)));
}
INLINE __m256i as_scale(__m256i twice) { return twice; }
INLINE vint add_scaled(vint total, vint sum, const row_words & scale, int v) {
    return add_pairs(total, sum, scale.ints(v));
}
#endif
INLINE vfloat as_floats(vint total) { return VEC(cvtepi32_ps)(total); }

// Adds up STEPS words of the weights times those of each column. start, if given, has each column's first value.
template <int STEPS, vint ADD(vint, vint, vint)>
INLINE void dot(int_tile & sum, const row_words * w, const void * x, int stride, const int32_t * start) {
    UNROLL
    for (int i = 0; i < STEPS; i++) {
        vint rows[2] = {w[i].ints(0), w[i].ints(1)};
        PIN(rows[0]);
        PIN(rows[1]);
        UNROLL
        for (int c = 0; c < COLS; c++) {
            const vint word = spread((const char *) x + c * stride + 4 * i);
            UNROLL
            for (int v = 0; v < 2; v++) {
                sum[c][v] = ADD(i ? sum[c][v] : start ? spread(start + c) : vint{}, rows[v], word);
                PIN(sum[c][v]);
            }
        }
    }
}

INLINE void add_scaled(total_tile & total, const int_tile & sum, const row_words & scale) {
    UNROLL
    for (int c = 0; c < COLS; c++) {
        UNROLL
        for (int v = 0; v < 2; v++) {
            total[c][v] = add_scaled(total[c][v], sum[c][v], scale, v);
        }
    }
}

template <class TILE>
INLINE void add_floats(float_tile & acc, const TILE & total, const row_words & dw, const float dx[COLS]) {
    UNROLL
    for (int c = 0; c < COLS; c++) {
        UNROLL
        for (int v = 0; v < 2; v++) {
            acc[c][v] =
                VEC(fmadd_ps)(as_floats(total[c][v]), VEC(mul_ps)(dw.floats(v), VEC(set1_ps)(dx[c])), acc[c][v]);
        }
    }
}

} // namespace
