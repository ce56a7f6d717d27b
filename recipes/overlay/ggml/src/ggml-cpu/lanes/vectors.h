// The widest vectors of this build, so that one kernel serves AVX2 and AVX-512.

#pragma once

#include <immintrin.h>

#include <cstdint>
#include <cstring>

#if defined(__GNUC__)
// Keeps the compiler from regrouping a chain of additions, which makes it run out of registers.
#define PIN(v) __asm__("" : "+v"(v))
// Keeps it from working out every address that follows from this one beforehand, with the same result.
#define PIN_ADDRESS(p) __asm__("" : "+r"(p))
#define UNROLL _Pragma("GCC unroll 16")
#define KEEP_LOOP _Pragma("GCC unroll 1")
#define ALWAYS __attribute__((always_inline))
#define INLINE inline ALWAYS
#define NOINLINE __attribute__((noinline))
#else
#define PIN(v)
#define PIN_ADDRESS(p)
#define UNROLL
#define KEEP_LOOP
#define ALWAYS
#define INLINE __forceinline
#define NOINLINE __declspec(noinline)
#endif

namespace {

INLINE __m128i load16(const void * p) { return _mm_loadu_si128((const __m128i *) p); }
INLINE __m256i load32(const void * p) { return _mm256_loadu_si256((const __m256i *) p); }

#if defined(__AVX512F__)
using vint = __m512i;
using vfloat = __m512;
#define VEC(name) _mm512_##name
#if defined(__AVX512VNNI__)
#define VNNI(name) _mm512_##name##_epi32
#endif

INLINE vint bit_and(vint a, vint b) { return _mm512_and_si512(a, b); }
INLINE vint bit_or(vint a, vint b) { return _mm512_or_si512(a, b); }
INLINE vint bit_xor(vint a, vint b) { return _mm512_xor_si512(a, b); }
INLINE vfloat bits_as_floats(vint v) { return _mm512_castsi512_ps(v); }
INLINE vint repeat16(__m128i bytes) { return _mm512_broadcast_i32x4(bytes); }
INLINE vfloat widen_halves(const void * p) { return _mm512_cvtph_ps(load32(p)); }
// The F16 in the low half of each lane.
INLINE vfloat low_halves(vint v) { return _mm512_cvtph_ps(_mm512_cvtepi32_epi16(v)); }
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

INLINE vint bit_and(vint a, vint b) { return _mm256_and_si256(a, b); }
INLINE vint bit_or(vint a, vint b) { return _mm256_or_si256(a, b); }
INLINE vint bit_xor(vint a, vint b) { return _mm256_xor_si256(a, b); }
INLINE vfloat bits_as_floats(vint v) { return _mm256_castsi256_ps(v); }
INLINE vint repeat16(__m128i bytes) { return _mm256_broadcastsi128_si256(bytes); }
INLINE vfloat widen_halves(const void * p) { return _mm256_cvtph_ps(load16(p)); }
INLINE vfloat low_halves(vint v) {
    v = _mm256_and_si256(v, _mm256_set1_epi32(0xFFFF));
    return _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1)));
}
INLINE vfloat if_less(vfloat x, float bound, vfloat then, vfloat otherwise) {
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(x, _mm256_set1_ps(bound), _CMP_LT_OQ));
}
#endif

constexpr int LANES = sizeof(vfloat) / sizeof(float);

// The four bytes at p, in every lane.
INLINE vint spread(const void * p) {
    int32_t word;
    memcpy(&word, p, sizeof(word));
    return VEC(set1_epi32)(word);
}

// Each byte shifted right, or left if `shift` is negative, and then masked.
INLINE vint bits(vint v, int shift, int mask) {
    v = shift < 0 ? VEC(slli_epi16)(v, -shift) : VEC(srli_epi16)(v, shift);
    return bit_and(v, VEC(set1_epi8)((char) mask));
}

// In each lane, the bytes of that lane that the bytes of `order` name. 0x80 names a zero.
INLINE vint pick_bytes(vint v, uint32_t order) {
    return VEC(shuffle_epi8)(v, repeat16(_mm_setr_epi32((int) order, (int) (order + 0x04040404),
                                                        (int) (order + 0x08080808), (int) (order + 0x0C0C0C0C))));
}

} // namespace
