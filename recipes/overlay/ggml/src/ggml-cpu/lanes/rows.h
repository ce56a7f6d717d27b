// Reads one block of LANES rows of weights so that each 32-bit lane holds four bytes of its own row.
// `at` is the block of the first row, `stride` the bytes of one row, and `ahead` what to ask for meanwhile.

#pragma once

#include "prefetch.h"

namespace {

// Rows as they lie in the file.
struct plain_rows {
    static constexpr int TOGETHER = 1;

    prefetcher ahead;

    INLINE plain_rows(const char * at, size_t stride, prefetcher ahead = {}) :
        ahead(ahead), apart(4 * stride), thrice(12 * stride) {
        UNROLL
        for (int i = 0; i < 4; i++) {
            first[i] = at + i * stride;
            PIN_ADDRESS(first[i]);
        }
    }

    // The 16 bytes from `offset` on.
    INLINE void words(vint out[4], size_t offset) {
        ahead.keep_pace();
        vint r[4];
        UNROLL
        for (int i = 0; i < 4; i++) {
            r[i] = every_fourth(first[i] + offset);
        }
        const vint a = VEC(unpacklo_epi32)(r[0], r[1]), b = VEC(unpacklo_epi32)(r[2], r[3]);
        const vint c = VEC(unpackhi_epi32)(r[0], r[1]), d = VEC(unpackhi_epi32)(r[2], r[3]);
        out[0] = VEC(unpacklo_epi64)(a, b);
        out[1] = VEC(unpackhi_epi64)(a, b);
        out[2] = VEC(unpacklo_epi64)(c, d);
        out[3] = VEC(unpackhi_epi64)(c, d);
    }

    // One of those four words. All 16 bytes must be in the block.
    INLINE vint word(size_t offset, int which) {
        vint four[4];
        words(four, offset);
        return four[which];
    }

    // What a block starts with.
    INLINE vfloat first_half() { return low_halves(word(0, 0)); }
    INLINE vint first_byte() { return bit_and(word(0, 0), VEC(set1_epi32)(0xFF)); }

  private:
    INLINE vint every_fourth(const char * p) const {
#if defined(__AVX512F__)
        vint v = _mm512_castsi128_si512(load16(p));
        v = _mm512_inserti32x4(v, load16(p + apart), 1);
        v = _mm512_inserti32x4(v, load16(p + 2 * apart), 2);
        return _mm512_inserti32x4(v, load16(p + thrice), 3);
#else
        return _mm256_loadu2_m128i((const __m128i *) (p + apart), (const __m128i *) p);
#endif
    }

    const char * first[4];                 // rows
    [[maybe_unused]] size_t apart, thrice; // the bytes of 4 rows, and of 12
};

// Groups of 8 rows that upstream has repacked, in pieces of 8 bytes (see repack.h).
struct repacked_rows {
    static constexpr int TOGETHER = 8;

    const char * at;
    size_t stride;
    prefetcher ahead = {};

    // 16 bytes of each row: the two pieces from `offset` on.
    INLINE void words(vint out[4], size_t offset) {
        ahead.keep_pace();
        UNROLL
        for (int piece = 0; piece < 2; piece++) {
            const char * p = at + offset + 64 * piece;
#if defined(__AVX512F__)
            const vint a = _mm512_loadu_si512(p), b = _mm512_loadu_si512(p + 8 * stride);
            const vint even = _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0);
            out[2 * piece] = _mm512_permutex2var_epi32(a, even, b);
            out[2 * piece + 1] = _mm512_permutex2var_epi32(a, _mm512_add_epi32(even, _mm512_set1_epi32(1)), b);
#else
            const vfloat a = _mm256_loadu2_m128((const float *) (p + 32), (const float *) p);
            const vfloat b = _mm256_loadu2_m128((const float *) (p + 48), (const float *) (p + 16));
            out[2 * piece] = _mm256_castps_si256(_mm256_shuffle_ps(a, b, 0x88));
            out[2 * piece + 1] = _mm256_castps_si256(_mm256_shuffle_ps(a, b, 0xDD));
#endif
        }
    }

    INLINE vfloat first_half() const { return halves(0); }

#if defined(__AVX512F__)
    // An array with one F16 for each row.
    INLINE vfloat halves(size_t offset) const {
        return _mm512_cvtph_ps(
            _mm256_loadu2_m128i((const __m128i *) (at + offset + 8 * stride), (const __m128i *) (at + offset)));
    }
    INLINE vint first_byte() const {
        return _mm512_cvtepu8_epi32(_mm_unpacklo_epi64(load16(at), load16(at + 8 * stride)));
    }
    // The same 16 bytes for the first four rows of a group and for its last four.
    INLINE vint shared(size_t offset) const {
        return _mm512_mask_broadcast_i32x4(repeat16(load16(at + offset)), 0xFF00, load16(at + offset + 8 * stride));
    }
    static INLINE vint by_four_rows(int first, int last) {
        return _mm512_mask_set1_epi32(_mm512_set1_epi32(first), 0xF0F0, last);
    }
#else
    INLINE vfloat halves(size_t offset) const { return widen_halves(at + offset); }
    INLINE vint first_byte() const { return _mm256_cvtepu8_epi32(load16(at)); }
    INLINE vint shared(size_t offset) const { return repeat16(load16(at + offset)); }
    static INLINE vint by_four_rows(int first, int last) {
        return _mm256_setr_epi32(first, first, first, first, last, last, last, last);
    }
#endif
};

} // namespace
