// The widest vectors of this build, so that one kernel serves AVX2 and AVX-512.

#pragma once

#include <immintrin.h>

#if defined(__GNUC__)
// Keeps the compiler from regrouping a chain of additions, which makes it run out of registers.
#define PIN(v) __asm__("" : "+v"(v))
#define UNROLL _Pragma("GCC unroll 16")
#define INLINE inline __attribute__((always_inline))
#else
#define PIN(v)
#define UNROLL
#define INLINE __forceinline
#endif

namespace {

#if defined(__AVX512F__)
using vint = __m512i;
using vfloat = __m512;
#define VEC(name) _mm512_##name
#if defined(__AVX512VNNI__)
#define VNNI(name) _mm512_##name##_epi32
#endif

INLINE vfloat widen_halves(const void * p) { return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *) p)); }
// In each lane, `then` if x < bound, and else `otherwise`.
INLINE vfloat if_less(vfloat x, float bound, vfloat then, vfloat otherwise) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(x, _mm512_set1_ps(bound), _CMP_LT_OQ), otherwise, then);
}
#else
using vint = __m256i;
using vfloat = __m256;
#define VEC(name) _mm256_##name
#if defined(__AVXVNNI__)
#define VNNI(name) _mm256_##name##_avx_epi32
#endif

INLINE vfloat widen_halves(const void * p) { return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *) p)); }
INLINE vfloat if_less(vfloat x, float bound, vfloat then, vfloat otherwise) {
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(x, _mm256_set1_ps(bound), _CMP_LT_OQ));
}
#endif

constexpr int LANES = sizeof(vfloat) / sizeof(float);

} // namespace
