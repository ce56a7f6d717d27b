// Repacked Q4_K times one row of inputs, without AVX-512 VNNI.

#include "kernels.h"

#if defined(GGML_LANE_KERNELS) && !defined(GGML_LANE_KERNELS_AVX512_VNNI)

#include "formats.h"

void lanes::gemv_q4_K(int n, float * s, const void * vx, const void * vy, int nc) {
    const block_q4_Kx8 * b = (const block_q4_Kx8 *) vx;
    for (int row = 0; row < nc; row += 8) {
        __m256 acc = _mm256_setzero_ps();
        for (const block_q8_K * a = (const block_q8_K *) vy; a < (const block_q8_K *) vy + n / QK_K; a++, b++) {
            uint8_t six[8][16];
            q4_Kx8::decode_scales(six, *b);
            int16_t sums[8];
            _mm_storeu_si128((__m128i *) sums, _mm_hadd_epi16(_mm_loadu_si128((const __m128i *) a->bsums),
                                                              _mm_loadu_si128((const __m128i *) (a->bsums + 8))));
            __m256i total = _mm256_setzero_si256(), mins = total;
            for (int p = 0; p < 4; p++) {
                // The hardware does not prefetch across pages.
                UNROLL
                for (int line = 0; line < 5; line++) {
                    _mm_prefetch((const char *) ((uintptr_t) b + 2048 + sizeof(*b) / 4 * p + 64 * line), _MM_HINT_T0);
                }
                __m256i sum[2][2] = {};
                UNROLL
                for (int i = 0; i < 4; i++) {
                    UNROLL
                    for (int v = 0; v < 2; v++) {
                        const __m256i q = load(b->qs + 256 * p + 64 * i + 32 * v);
                        UNROLL
                        for (int h = 0; h < 2; h++) {
                            sum[h][v] = _mm256_add_epi16(
                                sum[h][v],
                                _mm256_maddubs_epi16(bits(q, 4 * h, 0x0F), spread64(a->qs + 64 * p + 32 * h + 8 * i)));
                        }
                    }
                }
                UNROLL
                for (int h = 0; h < 2; h++) {
                    const __m256i rows =
                        in_order(_mm256_add_epi16(words<0>(sum[h][0], sum[h][1]), words<1>(sum[h][0], sum[h][1])));
                    total =
                        _mm256_add_epi32(total, _mm256_madd_epi16(rows, q4_Kx8::pairs(six[2 * p + h], six[2 * p + h])));
                }
                mins = _mm256_add_epi32(
                    mins, _mm256_madd_epi16(spread32(sums + 2 * p), q4_Kx8::pairs(six[2 * p] + 8, six[2 * p + 1] + 8)));
            }
            const __m256 value = _mm256_fmsub_ps(_mm256_cvtepi32_ps(total), halves(b->d),
                                                 _mm256_mul_ps(_mm256_cvtepi32_ps(mins), halves(b->dmin)));
            acc = _mm256_fmadd_ps(value, _mm256_set1_ps(a->d), acc);
        }
        _mm256_storeu_ps(s + row, acc);
    }
}

#endif
