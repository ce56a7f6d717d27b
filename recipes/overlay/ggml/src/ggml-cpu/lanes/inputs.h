// Rounds the inputs of a product to integers.

#pragma once

#include "vectors.h"

namespace {

// The magnitude that becomes 127: the largest of n values, and with `pairs` also of the sums of two
// neighbours. They are compared as integers, so that a NaN is not lost.
INLINE float largest(const float * x, int n, bool pairs) {
    const auto magnitude = [](__m256 v) {
        return _mm256_and_si256(_mm256_castps_si256(v), _mm256_set1_epi32(0x7FFFFFFF));
    };
    __m256i m = _mm256_setzero_si256();
    for (int i = 0; i < n; i += 8) {
        const __m256 v = _mm256_loadu_ps(x + i);
        m = _mm256_max_epi32(m, magnitude(v));
        if (pairs) {
            m = _mm256_max_epi32(m, magnitude(_mm256_add_ps(v, _mm256_permute_ps(v, 0xB1))));
        }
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

// The length of n values as a vector. Their squares are added to `start`.
INLINE float length_of(const float * x, int n, float start) {
    __m256 squares = _mm256_setr_ps(start, 0, 0, 0, 0, 0, 0, 0);
    for (int i = 0; i < n; i += 8) {
        squares = _mm256_fmadd_ps(_mm256_loadu_ps(x + i), _mm256_loadu_ps(x + i), squares);
    }
    __m128 sum = _mm_add_ps(_mm256_castps256_ps128(squares), _mm256_extractf128_ps(squares, 1));
    sum = _mm_add_ps(sum, _mm_movehl_ps(sum, sum));
    return _mm_cvtss_f32(_mm_sqrt_ss(_mm_add_ss(sum, _mm_movehdup_ps(sum))));
}

// 16 values times `scale`, in 16 bits each.
INLINE __m256i to_shorts(const float * x, float scale) {
    const auto rounded = [&](int i) {
        return _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_loadu_ps(x + i), _mm256_set1_ps(scale)));
    };
    return _mm256_permute4x64_epi64(_mm256_packs_epi32(rounded(0), rounded(8)), 0xD8);
}

INLINE float through_half(float x) { return _cvtsh_ss(_cvtss_sh(x, 0)); }

} // namespace
