// Repacked Q4_K with AVX-512 VNNI: one row of inputs, and the products that panels do not take.

#include "kernels.h"

#ifdef GGML_LANE_KERNELS_AVX512_VNNI

#include "ggml-cpu-impl.h"
#include "repack.h"

#include <algorithm>
#include <cstring>

namespace {

// The 6-bit scales and mins of a block, as bytes in the order [sub-block][column].
struct q4_Kx8_scales {
    alignas(64) uint8_t scales[64];
    alignas(64) uint8_t mins[64];

    explicit q4_Kx8_scales(const block_q4_Kx8 & b) {
        // Each sub-block has three words. Even lanes decode columns 0 to 3, odd lanes 4 to 7.
        const __m512i head = _mm512_loadu_si512(b.scales);
        const __m512i tail = _mm512_castsi256_si512(_mm256_loadu_si256((const __m256i *) (b.scales + 64)));
        const __m512i first = _mm512_set_epi32(21, 21, 18, 18, 15, 15, 12, 12, 9, 9, 6, 6, 3, 3, 0, 0);
        const auto word = [&](int i) {
            return _mm512_permutex2var_epi32(head, _mm512_add_epi32(first, _mm512_set1_epi32(i)), tail);
        };
        const auto decode = [](__m512i six, __m512i four) {
            const __m512i top = _mm512_and_si512(_mm512_srli_epi32(six, 2), _mm512_set1_epi8(0x30));
            const __m512i low = _mm512_and_si512(four, _mm512_set1_epi8(0x0F));
            return _mm512_mask_or_epi32(_mm512_and_si512(six, _mm512_set1_epi8(0x3F)), 0xAAAA, top, low);
        };
        _mm512_store_si512(scales, decode(word(0), word(2)));
        _mm512_store_si512(mins, decode(word(1), _mm512_srli_epi32(word(2), 4)));
    }
};

inline __m512i nibbles(__m512i bytes, int high) {
    return _mm512_and_si512(high ? _mm512_srli_epi16(bytes, 4) : bytes, _mm512_set1_epi8(0x0F));
}

inline __m512i spread_32(const void * p) {
    int32_t v;
    memcpy(&v, p, sizeof(v));
    return _mm512_set1_epi32(v);
}
inline __m512i spread_64(const void * p) {
    int64_t v;
    memcpy(&v, p, sizeof(v));
    return _mm512_set1_epi64(v);
}

// In both kernels a lane sums 16 products before it is scaled. That fits in 16 bits, as dpwssd needs.

// One row. As in the block, each of the 8 columns has two lanes.
void gemv_q4_Kx8_vnni(int nb, float * s, const block_q4_Kx8 * b, const block_q8_K * a) {
    // These pick a column's byte for one of two sub-blocks. An index of 0x80 gives 0.
    const __m512i column = _mm512_mullo_epi32(_mm512_set_epi32(7, 7, 6, 6, 5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0),
                                              _mm512_set1_epi32(0x00010001));
    const __m512i pick_scale[2] = {_mm512_add_epi8(column, _mm512_set1_epi32(0x80808000)),
                                   _mm512_add_epi8(column, _mm512_set1_epi32(0x80808008))};
    const __m512i pick_mins = _mm512_add_epi8(column, _mm512_set1_epi64(0x8008800880008000));
    const auto pick = [](const uint8_t * p, __m512i index) {
        return _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_load_si128((const __m128i *) p)), index);
    };
    const auto twice = [](const ggml_half * p) {
        const __m128i h = _mm_loadu_si128((const __m128i *) p);
        return _mm512_cvtph_ps(_mm256_set_m128i(_mm_unpackhi_epi16(h, h), _mm_unpacklo_epi16(h, h)));
    };
    __m512 acc = _mm512_setzero_ps();
    for (int l = 0; l < nb; l++) {
        // The hardware does not prefetch across pages.
        for (size_t line = 0; line < sizeof(*b); line += 64) {
            _mm_prefetch((const char *) ((uintptr_t) (b + l) + 2048 + line), _MM_HINT_T0);
        }
        const q4_Kx8_scales six(b[l]);
        __m512i sum = _mm512_setzero_si512(), sum_mins = sum;
        for (int pair = 0; pair < 4; pair++) {
            for (int high = 0; high < 2; high++) {
                __m512i dots = _mm512_setzero_si512();
                for (int i = 0; i < 4; i++) {
                    const __m512i w = nibbles(_mm512_loadu_si512(b[l].qs + 256 * pair + 64 * i), high);
                    dots = _mm512_dpbusd_epi32(dots, w, spread_64(a[l].qs + 64 * pair + 32 * high + 8 * i));
                }
                sum = _mm512_dpwssd_epi32(sum, dots, pick(six.scales + 16 * pair, pick_scale[high]));
            }
            sum_mins =
                _mm512_dpwssd_epi32(sum_mins, spread_64(a[l].bsums + 4 * pair), pick(six.mins + 16 * pair, pick_mins));
        }
        const __m512 mins = _mm512_mul_ps(_mm512_cvtepi32_ps(sum_mins), twice(b[l].dmin));
        acc =
            _mm512_fmadd_ps(_mm512_fmsub_ps(_mm512_cvtepi32_ps(sum), twice(b[l].d), mins), _mm512_set1_ps(a[l].d), acc);
    }
    acc = _mm512_add_ps(acc, _mm512_permute_ps(acc, 0xB1));
    _mm256_storeu_si256((__m256i *) s, _mm512_cvtepi64_epi32(_mm512_castps_si512(acc)));
}

// Up to 64 rows, and the 16 columns of b0 and b1. These are unpacked once, to one lane each.
void gemm_q4_Kx16_vnni(int nb, float * s, size_t bs, __mmask16 columns, const block_q4_Kx8 * b0,
                       const block_q4_Kx8 * b1, const block_q8_Kx4 * a, int nr) {
    const __m512i even = _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0);
    const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
    const auto bytes = [](const uint8_t * p0, const uint8_t * p1) {
        return _mm512_cvtepu8_epi32(
            _mm_unpacklo_epi64(_mm_loadl_epi64((const __m128i *) p0), _mm_loadl_epi64((const __m128i *) p1)));
    };
    const auto halves = [](const ggml_half * p0, const ggml_half * p1) {
        return _mm512_cvtph_ps(_mm256_loadu2_m128i((const __m128i *) p1, (const __m128i *) p0));
    };
    __m512 acc[64];
    memset(acc, 0, nr * sizeof(acc[0]));
    for (int l = 0; l < nb; l++) {
        const q4_Kx8_scales six0(b0[l]), six1(b1[l]);
        const __m512 d = halves(b0[l].d, b1[l].d), dmin = halves(b0[l].dmin, b1[l].dmin);
        __m512i w[8][8], scales[8], mins[8];
        for (int sb = 0; sb < 8; sb++) {
            for (int i = 0; i < 8; i++) {
                const int at = 256 * (sb / 2) + 64 * (i / 2);
                w[sb][i] = nibbles(_mm512_permutex2var_epi32(_mm512_loadu_si512(b0[l].qs + at), i % 2 ? odd : even,
                                                             _mm512_loadu_si512(b1[l].qs + at)),
                                   sb % 2);
            }
            scales[sb] = bytes(six0.scales + 8 * sb, six1.scales + 8 * sb);
            mins[sb] = _mm512_mullo_epi32(bytes(six0.mins + 8 * sb, six1.mins + 8 * sb), _mm512_set1_epi32(0x00010001));
        }
        for (int y = 0; y < nr / 4; y++) {
            const block_q8_Kx4 & rows = a[(int64_t) y * nb + l];
            __m512i sum[4] = {}, sum_mins[4] = {};
            for (int sb = 0; sb < 8; sb++) {
#pragma GCC unroll 4
                for (int m = 0; m < 4; m++) {
                    __m512i dots[2] = {};
#pragma GCC unroll 8
                    for (int i = 0; i < 8; i++) {
                        dots[i % 2] = _mm512_dpbusd_epi32(
                            dots[i % 2], w[sb][i], spread_32(rows.qs + 128 * sb + 32 * (i / 2) + 8 * m + 4 * (i % 2)));
                    }
                    sum[m] = _mm512_dpwssd_epi32(_mm512_dpwssd_epi32(sum[m], dots[0], scales[sb]), dots[1], scales[sb]);
                    sum_mins[m] = _mm512_dpwssd_epi32(sum_mins[m], mins[sb],
                                                      spread_32(rows.bsums + 16 * (sb / 2) + 4 * m + 2 * (sb % 2)));
                }
            }
            for (int m = 0; m < 4; m++) {
                const __m512 value = _mm512_fmsub_ps(_mm512_cvtepi32_ps(sum[m]), d,
                                                     _mm512_mul_ps(_mm512_cvtepi32_ps(sum_mins[m]), dmin));
                acc[4 * y + m] = _mm512_fmadd_ps(value, _mm512_set1_ps(rows.d[m]), acc[4 * y + m]);
            }
        }
    }
    for (int y = 0; y < nr; y++) {
        _mm512_mask_storeu_ps(s + y * bs, columns, acc[y]);
    }
}

} // namespace

void lanes::gemv_q4_K(int n, float * s, const void * vx, const void * vy, int nc) {
    const int blocks = n / QK_K;
    for (int64_t x = 0; x < nc / 8; x++) {
        gemv_q4_Kx8_vnni(blocks, s + x * 8, (const block_q4_Kx8 *) vx + x * blocks, (const block_q8_K *) vy);
    }
}

void lanes::gemm_q4_K(int n, float * s, size_t bs, const void * vx, const void * vy, int nr, int nc) {
    const int blocks = n / QK_K;
    for (int64_t y = 0; y < nr; y += 64) {
        for (int64_t x = 0; x < nc; x += 16) {
            const block_q4_Kx8 * b = (const block_q4_Kx8 *) vx + x / 8 * blocks;
            const bool is_whole = x + 16 <= nc;
            gemm_q4_Kx16_vnni(blocks, s + y * bs + x, bs, is_whole ? 0xFFFF : 0x00FF, b, is_whole ? b + blocks : b,
                              (const block_q8_Kx4 *) vy + y / 4 * blocks, (int) std::min<int64_t>(nr - y, 64));
        }
    }
}

#endif
