// The arithmetic on a tile: V vectors of unpacked rows, times N columns of inputs. Each lane belongs
// to one row, so the inputs are only broadcast, and no sum ever crosses lanes.

#pragma once

#include "inputs.h"

// Every sum of a tile, as [c][v].
// clang-format off
#define EACH_SUM UNROLL for (int c = 0; c < N; c++) UNROLL for (int v = 0; v < V; v++)
// clang-format on

namespace {

// A lane adds up products of unsigned and signed bytes in one of two ways. Each has:
//   add_bytes()    adds four products to each lane, and add_pairs() two of 16-bit values
//   start_for()    what add_bytes() would sum if all weights were `weight`, given a word of byte_sums()
//   whole()        the lane's sum in 32 bits
//   scale_of()     what add_scaled() wants, given the signed byte `which` of each lane
//   steps_within() how often add_bytes() may add weights of that magnitude, at most 8
#ifdef VNNI
// In 32 bits. The sums are scaled as floats.
using vscaled = vfloat;

INLINE vint add_bytes(vint sum, vint w, vint x) { return VNNI(dpbusd)(sum, w, x); }
INLINE vint add_pairs(vint sum, vint w, vint x) { return VNNI(dpwssd)(sum, w, x); }
INLINE int32_t start_for(int32_t two, int weight) { return pair_sum(two) * weight; }
INLINE vint whole(vint sum) { return sum; }
INLINE vfloat scale_of(vint bytes, int which) {
    return VEC(cvtepi32_ps)(VEC(srai_epi32)(VEC(slli_epi32)(bytes, 24 - 8 * which), 24));
}
INLINE vfloat add_scaled(vfloat total, vint sum, vfloat scale) {
    return VEC(fmadd_ps)(VEC(cvtepi32_ps)(sum), scale, total);
}
INLINE vfloat as_floats(vfloat total) { return total; }
constexpr int steps_within(int) { return 8; }
#else
// In two halves of 16 bits. These may wrap on the way, as long as the result fits.
using vscaled = vint;

INLINE vint add_bytes(vint sum, vint w, vint x) { return VEC(add_epi16)(sum, VEC(maddubs_epi16)(w, x)); }
INLINE vint add_pairs(vint sum, vint w, vint x) { return VEC(add_epi32)(sum, VEC(madd_epi16)(w, x)); }
INLINE int32_t start_for(int32_t two, int weight) {
    return _mm_cvtsi128_si32(_mm_mullo_epi16(_mm_cvtsi32_si128(two), _mm_set1_epi16((short) weight)));
}
INLINE vint whole(vint sum) { return VEC(madd_epi16)(sum, VEC(set1_epi16)(1)); }
INLINE vint scale_of(vint bytes, int which) { return VEC(srai_epi16)(pick_bytes(bytes, 0x01010101 * which), 8); }
INLINE vint add_scaled(vint total, vint sum, vint scale) { return add_pairs(total, sum, scale); }
constexpr int steps_within(int weight) { return weight <= 16 ? 8 : weight <= 32 ? 4 : 1; }
#endif
INLINE vfloat as_floats(vint total) { return VEC(cvtepi32_ps)(total); }

// Even one step overflows with weights of 8 bits, unless two neighbouring inputs add up to at most 128.
// So the inputs are scaled by those sums, and lose at most one bit.
constexpr bool limits_pairs(int weight) { return steps_within(weight) == 1; }

// Adds STEPS words to `sum`: `weights(v)[i]` times word i at `inputs(c)`.
template <int STEPS, vint ADD(vint, vint, vint), int N, int V, class Weights, class Inputs>
INLINE void dot(vint (&sum)[N][V], Weights weights, Inputs inputs) {
    UNROLL
    for (int i = 0; i < STEPS; i++) {
        vint rows[V];
        UNROLL
        for (int v = 0; v < V; v++) {
            rows[v] = weights(v)[i];
            PIN(rows[v]);
        }
        UNROLL
        for (int c = 0; c < N; c++) {
            const vint word = spread((const char *) inputs(c) + 4 * i);
            UNROLL
            for (int v = 0; v < V; v++) {
                sum[c][v] = ADD(sum[c][v], rows[v], word);
                PIN(sum[c][v]);
            }
        }
    }
}

// One step of add_bytes() whose sums are scaled at once, so that they take no registers.
template <int N, int V, class Weights, class Inputs, class Scales>
INLINE void add_each_scaled(vscaled (&total)[N][V], Weights weights, Inputs inputs, Scales scales) {
    EACH_SUM {
        total[c][v] = add_scaled(total[c][v], add_bytes(vint{}, *weights(v), spread(inputs(c))), scales(v));
        PIN(total[c][v]);
    }
}

template <class Total> INLINE vfloat add_floats(vfloat acc, Total total, vfloat of_weights, float of_inputs) {
    return VEC(fmadd_ps)(as_floats(total), VEC(mul_ps)(of_weights, VEC(set1_ps)(of_inputs)), acc);
}

} // namespace
