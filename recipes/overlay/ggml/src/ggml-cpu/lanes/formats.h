// How a block of each type of weights is unpacked. A format has:
//   product   the shape in products.h that it becomes
//   rows      the reader in rows.h
//   block     the block in memory, which for repacked rows is that of 8 rows
//   unpack()  for a product with parts it calls `ready` with each, as soon as it can be multiplied

#pragma once

#include "ggml-cpu-impl.h"
#include "products.h"
#include "repack.h"
#include "rows.h"

#define GGML_COMMON_IMPL_CPP // for the tables of values
#include "ggml-common.h"

namespace {

template <class Product, class Block, class Rows = plain_rows> struct format {
    using product = Product;
    using weights = typename Product::weights;
    using block = Block;
    using rows = Rows;
};

// 16 bytes of each row, whose low nibbles become four words at `low`, and high nibbles at `high`.
// `value` is given the nibbles, the word's number, and 1 for the high ones.
template <class Rows, class Value> INLINE void nibbles(vint * low, vint * high, Rows & r, size_t offset, Value value) {
    vint four[4];
    r.words(four, offset);
    UNROLL
    for (int i = 0; i < 4; i++) {
        low[i] = value(bits(four[i], 0, 0x0F), i, 0);
        high[i] = value(bits(four[i], 4, 0x0F), i, 1);
    }
}

constexpr auto as_it_is = [](vint nibble, int, int) { return nibble; };

// Looks a nibble up among 16 signed values, and adds `offset`.
INLINE auto looked_up(const int8_t * values, int offset) {
    const vint table = VEC(add_epi8)(repeat16(load16(values)), VEC(set1_epi8)((char) offset));
    return [table](vint nibble, int, int) { return VEC(shuffle_epi8)(table, nibble); };
}

// What Q4_K and Q5_K start with.
template <class Product> INLINE void unpack_six_bits(typename Product::weights & w, plain_rows & r) {
    vint head[4];
    r.words(head, 0);
    const vint scales[2] = {bits(head[1], 0, 0x3F), bit_or(bits(head[1], 2, 0x30), bits(head[3], 0, 0x0F))};
    const vint mins[2] = {bits(head[2], 0, 0x3F), bit_or(bits(head[2], 2, 0x30), bits(head[3], 4, 0x0F))};
    Product::set_scales(w, scales, mins);
    w.d = low_halves(head[0]);
    w.dmin = VEC(sub_ps)(vfloat{}, low_halves(VEC(srli_epi32)(head[0], 16)));
}

// Repacking codes the 8 rows' scales of one sub-block as Q4_K codes the 8 scales of one row.
template <class Product> INLINE void unpack_six_bits(typename Product::weights & w, repacked_rows & r) {
    const vint shift = r.by_four_rows(0, 2), high = r.by_four_rows(0x3F3F3F3F, 0x30303030);
    const vint low = r.by_four_rows(0, 0x0F0F0F0F);
    vint scales[2], mins[2];
    UNROLL
    for (int half = 0; half < 2; half++) {
        const auto of = [&](int s) { return r.shared(offsetof(block_q4_Kx8, scales) + 48 * half + 12 * s); };
        const vint s01 = VEC(unpacklo_epi8)(of(0), of(1)), s23 = VEC(unpacklo_epi8)(of(2), of(3));
        const vint rest = VEC(unpacklo_epi16)(VEC(unpackhi_epi8)(of(0), of(1)), VEC(unpackhi_epi8)(of(2), of(3)));
        const auto join = [&](vint six, vint four) {
            return bit_or(bit_and(VEC(srlv_epi32)(six, shift), high), bit_and(four, low));
        };
        scales[half] = join(VEC(unpacklo_epi16)(s01, s23), rest);
        mins[half] = join(VEC(unpackhi_epi16)(s01, s23), VEC(srli_epi32)(rest, 4));
    }
    Product::set_scales(w, scales, mins);
    w.d = r.halves(offsetof(block_q4_Kx8, d));
    w.dmin = VEC(sub_ps)(vfloat{}, r.halves(offsetof(block_q4_Kx8, dmin)));
}

template <class Block, class Rows> struct q4_K : format<scales_and_mins<15>, Block, Rows> {
    template <class Ready> static INLINE void unpack(scales_and_mins<15>::weights & w, Rows & r, Ready ready) {
        unpack_six_bits<scales_and_mins<15>>(w, r);
        UNROLL
        for (int p = 0; p < 4; p++) {
            UNROLL
            for (int side = 0; side < 2; side++) {
                vint * q = w.q + 16 * p + 4 * side;
                nibbles(q, q + 8, r, offsetof(Block, qs) + Rows::TOGETHER * (32 * p + 16 * side), as_it_is);
            }
            ready(2 * p);
            ready(2 * p + 1);
        }
    }
};

struct q5_K : format<scales_and_mins<31>, block_q5_K> {
    template <class Ready> static INLINE void unpack(weights & w, rows & r, Ready ready) {
        unpack_six_bits<product>(w, r);
        vint fifth[2][4];
        r.words(fifth[0], offsetof(block, qh));
        r.words(fifth[1], offsetof(block, qh) + 16);
        UNROLL
        for (int p = 0; p < 4; p++) {
            UNROLL
            for (int side = 0; side < 2; side++) {
                vint * q = w.q + 16 * p + 4 * side;
                nibbles(q, q + 8, r, offsetof(block, qs) + 32 * p + 16 * side, [&](vint nibble, int i, int high) {
                    return bit_or(nibble, bits(fifth[side][i], 2 * p + high - 4, 0x10));
                });
            }
            ready(2 * p);
            ready(2 * p + 1);
        }
    }
};

// 128 is added to each value, and taken off again as a min.
struct iq4_xs : format<scales_and_mins<255>, block_iq4_xs> {
    template <class Ready> static INLINE void unpack(weights & w, rows & r, Ready ready) {
        vint head[4], scales[2];
        r.words(head, 0);
        UNROLL
        for (int half = 0; half < 2; half++) {
            // A byte has two scales' low bits, or four scales' high bits. The products move each to its place.
            const vint low = pick_bytes(head[1], half ? 0x80038002 : 0x80018000);
            const vint high = pick_bytes(head[0], half ? 0x80038003 : 0x80028002);
            const vint even = VEC(mullo_epi16)(high, VEC(set1_epi32)(0x00010010));
            const vint odd = VEC(mullo_epi16)(high, VEC(set1_epi32)(0x00400400));
            const vint tops = bit_or(bit_and(even, VEC(set1_epi16)(0x0030)), bit_and(odd, VEC(set1_epi16)(0x3000)));
            const vint six = bit_or(bits(bit_or(low, VEC(slli_epi16)(low, 4)), 0, 0x0F), tops);
            scales[half] = VEC(sub_epi8)(six, VEC(set1_epi8)(32));
        }
        product::set_scales(w, scales, scales);
        w.d = low_halves(head[0]);
        w.dmin = VEC(mul_ps)(w.d, VEC(set1_ps)(-128));
        UNROLL
        for (int s = 0; s < 8; s++) {
            nibbles(w.q + 8 * s, w.q + 8 * s + 4, r, offsetof(block, qs) + 16 * s, looked_up(kvalues_iq4nl, 128));
            ready(s);
        }
    }
};

struct q6_K : format<scales_of_16<32>, block_q6_K> {
    template <class Ready> static INLINE void unpack(weights & w, rows & r, Ready ready) {
        vint scales[4];
        r.words(scales, offsetof(block, scales));
        product::set_scales(w, scales);
        UNROLL
        for (int quarter = 0; quarter < 4; quarter++) {
            const int half = quarter / 2, side = quarter % 2;
            vint tops[4];
            r.words(tops, offsetof(block, qh) + 16 * quarter);
            UNROLL
            for (int p = 0; p < 2; p++) {
                const int s = 8 * half + 2 * p + side;
                const auto join = [&](vint nibble, int i, int high) {
                    return bit_or(nibble, bits(tops[i], 2 * p + 4 * high - 4, 0x30));
                };
                nibbles(w.q + 4 * s, w.q + 4 * s + 16, r, 64 * half + 32 * p + 16 * side, join);
                ready(s);
                ready(s + 4);
            }
        }
        w.d = low_halves(VEC(srli_epi32)(r.word(sizeof(block) - 16, 3), 16));
    }
};

struct q3_K : format<scales_of_16<4>, block_q3_K> {
    template <class Ready> static INLINE void unpack(weights & w, rows & r, Ready ready) {
        // The block's last 16 bytes: two of the weights, 12 of the scales, and d.
        vint tail[4], coded[3], scales[4];
        r.words(tail, sizeof(block) - 16);
        UNROLL
        for (int i = 0; i < 3; i++) {
            coded[i] = bit_or(VEC(srli_epi32)(tail[i], 16), VEC(slli_epi32)(tail[i + 1], 16));
        }
        UNROLL
        for (int i = 0; i < 4; i++) {
            const vint six = bit_or(bits(coded[i % 2], i / 2 * 4, 0x0F), bits(coded[2], 2 * i - 4, 0x30));
            scales[i] = VEC(sub_epi8)(six, VEC(set1_epi8)(32));
        }
        product::set_scales(w, scales);
        w.d = low_halves(VEC(srli_epi32)(tail[3], 16));
        UNROLL
        for (int side = 0; side < 2; side++) {
            vint third[4], low[4];
            r.words(third, offsetof(block, hmask) + 16 * side);
            UNROLL
            for (int p = 0; p < 8; p++) {
                if (p % 4 == 0) {
                    r.words(low, offsetof(block, qs) + 8 * p + 16 * side);
                }
                UNROLL
                for (int i = 0; i < 4; i++) {
                    w.q[8 * p + 4 * side + i] = bit_or(bits(low[i], p % 4 * 2, 3), bits(third[i], p - 2, 4));
                }
                ready(2 * p + side);
            }
        }
    }
};

template <class Block, class Rows> struct q4_0 : format<offset_bytes<8>, Block, Rows> {
    static INLINE void unpack(offset_bytes<8>::weights & w, Rows & r) {
        nibbles(w.q, w.q + 4, r, offsetof(Block, qs), [](vint nibble, int, int) {
            return Rows::TOGETHER > 1 ? bit_xor(nibble, VEC(set1_epi8)(8)) : nibble; // repacking made them signed
        });
        w.d = r.first_half();
    }
};

struct q5_0 : format<offset_bytes<16>, block_q5_0> {
    static INLINE void unpack(weights & w, rows & r) {
        vint head[4];
        r.words(head, 0);
        const vint fifth = bit_or(VEC(srli_epi32)(head[0], 16), VEC(slli_epi32)(head[1], 16));
        nibbles(w.q, w.q + 4, r, offsetof(block, qs), [&](vint nibble, int i, int high) {
            // Each byte gets its own bit of the four, and then 16 if that is set.
            const vint own = bit_and(pick_bytes(fifth, 0x01010101 * (2 * high + i / 2)),
                                     VEC(set1_epi32)((int) (0x08040201u << i % 2 * 4)));
            return bit_or(nibble, VEC(slli_epi16)(VEC(min_epu8)(own, VEC(set1_epi8)(1)), 4));
        });
        w.d = low_halves(head[0]);
    }
};

template <class Block, class Rows> struct iq4_nl : format<offset_bytes<128>, Block, Rows> {
    static INLINE void unpack(offset_bytes<128>::weights & w, Rows & r) {
        nibbles(w.q, w.q + 4, r, offsetof(Block, qs), looked_up(kvalues_iq4nl, 128));
        w.d = r.first_half();
    }
};

template <class Block, class Rows> struct mxfp4 : format<offset_bytes<12>, Block, Rows> {
    static INLINE void unpack(offset_bytes<12>::weights & w, Rows & r) {
        nibbles(w.q, w.q + 4, r, offsetof(Block, qs), looked_up(kvalues_mxfp4, 12));
        // 2 to the power of e - 128, whose two smallest values are subnormal.
        const vint e = r.first_byte(), two = VEC(set1_epi32)(2);
        const vint normal = VEC(slli_epi32)(VEC(sub_epi32)(e, VEC(set1_epi32)(1)), 23);
        const vint small = VEC(sllv_epi32)(VEC(set1_epi32)(0x00200000), VEC(min_epi32)(e, two));
        w.d = bits_as_floats(VEC(max_epi32)(normal, small));
    }
};

struct q8_0 : format<offset_bytes<128>, block_q8_0> {
    static INLINE void unpack(weights & w, rows & r) {
        UNROLL
        for (int half = 0; half < 2; half++) {
            vint four[4];
            r.words(four, offsetof(block, qs) + 16 * half);
            UNROLL
            for (int i = 0; i < 4; i++) {
                w.q[4 * half + i] = bit_xor(four[i], VEC(set1_epi8)((char) 0x80));
            }
        }
        w.d = r.first_half();
    }
};

struct f16 : format<shorts, ggml_half[shorts::K]> {
    static INLINE void unpack(weights & w, rows & r) {
        vfloat values[shorts::K];
        UNROLL
        for (int first = 0; first < shorts::K; first += 8) {
            vint four[4];
            r.words(four, first * sizeof(ggml_half));
            UNROLL
            for (int i = 0; i < 4; i++) {
                values[first + 2 * i] = low_halves(four[i]);
                values[first + 2 * i + 1] = low_halves(VEC(srli_epi32)(four[i], 16));
            }
        }
        shorts::set_values(w, values);
    }
};

// Calls `use` with the format of a type, or returns `otherwise`.
template <class Result, class Use> Result with_format(ggml_type type, bool repacked, Result otherwise, Use use) {
    if (repacked) {
        switch (type) {
            case GGML_TYPE_Q4_0: return use(q4_0<block_q4_0x8, repacked_rows>());
            case GGML_TYPE_Q4_K: return use(q4_K<block_q4_Kx8, repacked_rows>());
            case GGML_TYPE_IQ4_NL: return use(iq4_nl<block_iq4_nlx8, repacked_rows>());
            case GGML_TYPE_MXFP4: return use(mxfp4<block_mxfp4x8, repacked_rows>());
            default: return otherwise;
        }
    }
    switch (type) {
        case GGML_TYPE_Q4_0: return use(q4_0<block_q4_0, plain_rows>());
        case GGML_TYPE_Q4_K: return use(q4_K<block_q4_K, plain_rows>());
        case GGML_TYPE_IQ4_NL: return use(iq4_nl<block_iq4_nl, plain_rows>());
        case GGML_TYPE_MXFP4: return use(mxfp4<block_mxfp4, plain_rows>());
        case GGML_TYPE_Q3_K: return use(q3_K());
        case GGML_TYPE_Q5_0: return use(q5_0());
        case GGML_TYPE_Q5_K: return use(q5_K());
        case GGML_TYPE_Q6_K: return use(q6_K());
        case GGML_TYPE_Q8_0: return use(q8_0());
        case GGML_TYPE_IQ4_XS: return use(iq4_xs());
        case GGML_TYPE_F16: return use(f16());
        default: return otherwise;
    }
}

} // namespace
