// Flash attention for prompts, with one query in each lane. Keys and values are then only
// broadcast, the softmax never crosses lanes, and cells that no query of a group sees are passed over.

#include "kernels.h"

#ifdef GGML_LANE_KERNELS

#include "attention.h"
#include "exponential.h"
#include "ggml-cpu-impl.h"
#include "rows.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

namespace {

constexpr int GROUP = 2 * LANES;   // queries at a time
constexpr int ROWS = LANES / 2;    // of a product at a time, which takes half of the registers
constexpr int QUERIES = 4 * GROUP; // that share the conversion of keys and values to F32
constexpr int CELLS = 64;          // between two updates of the softmax

// One value for each query of a group.
struct per_query {
    vfloat v[2];
};

// out[r] = out[r] * keep + sum of a[r * row_step + i * step] * b[i], for ROWS r. Without keep, only the sum.
inline void multiply(per_query * out, const per_query * keep, const float * a, int64_t row_step, int64_t step,
                     const per_query * b, int64_t n) {
    vfloat acc[ROWS][2];
    UNROLL
    for (int r = 0; r < ROWS; r++) {
        for (int v = 0; v < 2; v++) {
            acc[r][v] = keep ? VEC(mul_ps)(out[r].v[v], keep->v[v]) : VEC(setzero_ps)();
        }
    }
    for (int64_t i = 0; i < n; i++, a += step) {
        UNROLL
        for (int r = 0; r < ROWS; r++) {
            const vfloat x = VEC(set1_ps)(a[r * row_step]);
            for (int v = 0; v < 2; v++) {
                acc[r][v] = VEC(fmadd_ps)(x, b[i].v[v], acc[r][v]);
            }
        }
    }
    UNROLL
    for (int r = 0; r < ROWS; r++) {
        for (int v = 0; v < 2; v++) {
            out[r].v[v] = acc[r][v];
        }
    }
}

inline void widen(float * out, const char * halves, int64_t n) {
    for (int64_t i = 0; i < n; i += 8) {
        _mm256_storeu_ps(out + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *) (halves + 2 * i))));
    }
}

size_t thread_bytes(const ggml_tensor * dst) {
    return (dst->src[1]->ne[0] + dst->src[2]->ne[0]) * (QUERIES + CELLS) * sizeof(float);
}

// Up to QUERIES queries of one head.
class tile {
  public:
    tile(const ggml_tensor * dst, void * scratch, int64_t first, int64_t head, int64_t seq) :
        dst(dst), k(dst->src[1]), v(dst->src[2]), dk(k->ne[0]), dv(v->ne[0]),
        count((int) std::min<int64_t>(QUERIES, dst->src[0]->ne[1] - first)), groups((count + GROUP - 1) / GROUP),
        queries((per_query *) scratch), sums(queries + dk * QUERIES / GROUP),
        keys((float *) (sums + dv * QUERIES / GROUP)), values(keys + dk * CELLS) {
        const ggml_tensor * q = dst->src[0];
        const ggml_tensor * mask = dst->src[3];
        const auto plane = [&](const ggml_tensor * t) {
            return (const char *) t->data + head / (q->ne[2] / t->ne[2]) * t->nb[2] +
                   seq / (q->ne[3] / t->ne[3]) * t->nb[3];
        };
        k_data = plane(k);
        v_data = plane(v);
        out = (char *) dst->data + head * dst->nb[1] + first * dst->nb[2] + seq * dst->nb[3];
        read_queries(plane(q) + first * q->nb[1], q->nb[1]);
        for (int t = 0; t < groups * GROUP; t++) {
            // The last group is filled up with copies, whose results are dropped.
            const int64_t row = first + std::min(t, count - 1);
            masks[t] = !mask
                           ? nullptr
                           : (const ggml_fp16_t *) ((const char *) mask->data + row * mask->nb[1] +
                                                    head % mask->ne[2] * mask->nb[2] + seq % mask->ne[3] * mask->nb[3]);
        }
        memset(sums, 0, groups * dv * sizeof(per_query));
        for (int g = 0; g < groups; g++) {
            highest[g].v[0] = highest[g].v[1] = VEC(set1_ps)(-FLT_MAX);
            weight[g].v[0] = weight[g].v[1] = VEC(setzero_ps)();
        }
    }

    void compute() {
        for (int64_t first = 0; first < k->ne[1]; first += 16) {
            gather(first, (int) std::min<int64_t>(16, k->ne[1] - first));
        }
        attend();
        write_results();
    }

  private:
    void read_queries(const char * first, size_t stride) {
        const float scale = ggml_get_op_params_f32(dst, 0);
        const int whole = count / LANES * LANES;
        for (int t = 0; t < whole; t += LANES) {
            plain_rows rows(first + t * stride, stride);
            for (int64_t i = 0; i < dk; i += 4) {
                vint four[4];
                rows.words(four, i * sizeof(float));
                for (int j = 0; j < 4; j++) {
                    queries[t / GROUP * dk + i + j].v[t / LANES % 2] =
                        VEC(mul_ps)(bits_as_floats(four[j]), VEC(set1_ps)(scale));
                }
            }
        }
        for (int t = whole; t < groups * GROUP; t++) {
            const float * x = (const float *) (first + std::min(t, count - 1) * stride);
            for (int64_t i = 0; i < dk; i++) {
                ((float *) (queries + t / GROUP * dk + i))[t % GROUP] = x[i] * scale;
            }
        }
    }

    void write_results() const {
        const int64_t whole = dv / LANES * LANES;
        for (int t = 0; t < count; t += 4) {
            const float * first = (const float *) (sums + t / GROUP * dv) + t % GROUP;
            const int rows = std::min(4, count - t);
            float shares[4], *to[4];
            for (int j = 0; j < rows; j++) {
                const float total = ((const float *) (weight + t / GROUP))[t % GROUP + j];
                shares[j] = total == 0 ? 0 : 1 / total;
                to[j] = (float *) (out + (t + j) * dst->nb[2]);
                for (int64_t i = whole; i < dv; i++) {
                    to[j][i] = first[i * GROUP + j] * shares[j];
                }
            }
            for (int64_t i = 0; i < whole; i += LANES) {
                vint four[4];
                plain_rows((const char *) (first + i * GROUP), sizeof(per_query)).words(four, 0);
                for (int j = 0; j < rows; j++) {
                    VEC(storeu_ps)(to[j] + i, VEC(mul_ps)(bits_as_floats(four[j]), VEC(set1_ps)(shares[j])));
                }
            }
        }
    }

    // One bit for each of up to 16 cells: whether some query of a group sees it, and whether the mask adds to it.
    struct sight {
        unsigned seen, biased;
    };

    sight look(int g, int64_t first, int n) const {
        if (!masks[0]) {
            return {0xFFFF, 0};
        }
        const __m256i hidden = _mm256_set1_epi16((short) HIDDEN), zero = _mm256_setzero_si256();
        __m256i not_hidden = zero, not_zero = zero;
        for (int t = g * GROUP; t < (g + 1) * GROUP; t++) {
            ggml_fp16_t last[16];
            const ggml_fp16_t * row = masks[t] + first;
            if (n < 16) {
                std::fill(std::copy_n(row, n, last), last + 16, HIDDEN);
                row = last;
            }
            not_hidden = _mm256_or_si256(not_hidden, _mm256_xor_si256(load32(row), hidden));
            not_zero = _mm256_or_si256(not_zero, load32(row));
        }
        const __m256i both =
            _mm256_packs_epi16(_mm256_cmpeq_epi16(not_hidden, zero), _mm256_cmpeq_epi16(not_zero, zero));
        const unsigned flags = ~(unsigned) _mm256_movemask_epi8(_mm256_permute4x64_epi64(both, 0xD8));
        return {flags & 0xFFFF, flags >> 16};
    }

    // Lists those of n cells that some query sees, and attends whenever the list is full.
    void gather(int64_t first, int n) {
        sight of[QUERIES / GROUP];
        unsigned seen = 0;
        for (int g = 0; g < groups; g++) {
            of[g] = look(g, first, n);
            seen |= of[g].seen;
        }
        for (int i = 0; i < n && seen >> i; i++) {
            if (seen >> i & 1) {
                _mm_prefetch(k_data + (first + i) * k->nb[1], _MM_HINT_T1);
                _mm_prefetch(v_data + (first + i) * v->nb[1], _MM_HINT_T1);
                for (int g = 0; g < groups; g++) {
                    is_seen[g][listed] = of[g].seen >> i & 1;
                    has_bias[g][listed] = of[g].biased >> i & 1;
                }
                cells[listed] = first + i;
                if (++listed == CELLS) {
                    attend();
                }
            }
        }
    }

    void attend() {
        for (int c = 0; c < GGML_PAD(listed, ROWS); c++) {
            widen(keys + c * dk, k_data + cells[std::min(c, listed - 1)] * k->nb[1], dk);
            widen(values + c * dv, v_data + cells[std::min(c, listed - 1)] * v->nb[1], dv);
        }
        for (int g = 0; g < groups; g++) {
            int first = 0, end = listed;
            for (; first < end && !is_seen[g][first]; first++) {
            }
            for (; first < end && !is_seen[g][end - 1]; end--) {
            }
            if (first < end) {
                attend(g, first, end);
            }
        }
        listed = 0;
    }

    // The queries of one group, to the listed cells [first, end).
    void attend(int g, int first, int end) {
        per_query scores[CELLS], keep;
        for (int c = first / ROWS * ROWS; c < end; c += ROWS) {
            multiply(scores + c, nullptr, keys + c * dk, dk, 1, queries + g * dk, dk);
        }
        for (int h = 0; h < 2; h++) {
            vfloat top = highest[g].v[h], total = VEC(setzero_ps)();
            for (int c = first; c < end; c++) {
                if (has_bias[g][c]) {
                    scores[c].v[h] = add_bias(scores[c].v[h], masks + g * GROUP + LANES * h, cells[c]);
                }
                top = VEC(max_ps)(top, scores[c].v[h]);
            }
            for (int c = first; c < end; c++) {
                scores[c].v[h] = exp_or_zero(VEC(sub_ps)(scores[c].v[h], top));
                total = VEC(add_ps)(total, scores[c].v[h]);
            }
            keep.v[h] = exp_or_zero(VEC(sub_ps)(highest[g].v[h], top));
            weight[g].v[h] = VEC(fmadd_ps)(weight[g].v[h], keep.v[h], total);
            highest[g].v[h] = top;
        }
        for (int64_t i = 0; i < dv; i += ROWS) {
            multiply(sums + g * dv + i, &keep, values + first * dv + i, 1, dv, scores + first, end - first);
        }
    }

    static vfloat add_bias(vfloat score, const ggml_fp16_t * const * m, int64_t c) {
        ggml_fp16_t column[LANES];
        UNROLL
        for (int t = 0; t < LANES; t++) {
            column[t] = m[t][c];
        }
        const vfloat bias = widen_halves(column);
        return if_less(bias, -FLT_MAX, bias, VEC(add_ps)(score, bias));
    }

    const ggml_tensor *dst, *k, *v;
    const int64_t dk, dv;
    const int count, groups;
    per_query *queries, *sums; // by group, then along the head
    float *keys, *values;      // of the listed cells
    const char *k_data, *v_data;
    char * out;
    const ggml_fp16_t * masks[QUERIES];
    per_query highest[QUERIES / GROUP], weight[QUERIES / GROUP];
    int64_t cells[CELLS];
    bool is_seen[QUERIES / GROUP][CELLS], has_bias[QUERIES / GROUP][CELLS];
    int listed = 0;
};

// A small batch may be one token each of many sequences, which share no cells and so no work.
bool shares_cells(const ggml_tensor * mask, int64_t n_queries) {
    const ggml_fp16_t * first = (const ggml_fp16_t *) mask->data;
    const ggml_fp16_t * last = (const ggml_fp16_t *) ((const char *) mask->data + (n_queries - 1) * mask->nb[1]);
    for (int64_t c = 0; c < mask->ne[0]; c++) {
        if (first[c] != HIDDEN && last[c] != HIDDEN) {
            return true;
        }
    }
    return false;
}

bool fits_tiles(const ggml_tensor * dst) {
    const bool is_plain = !dst->src[4] && !dst->src[5] &&                                             // sinks, rows
                          ggml_get_op_params_f32(dst, 1) == 0 && ggml_get_op_params_f32(dst, 2) == 0; // ALiBi, cap
    return is_plain && dst->src[0]->ne[1] >= 8 && has_plain_halves(dst);
}

} // namespace

size_t lanes::tiles_work_size(const ggml_tensor * dst, int n_threads) {
    return fits_tiles(dst) ? 64 + n_threads * thread_bytes(dst) : 0;
}

bool lanes::attend_by_tiles(const ggml_compute_params * params, ggml_tensor * dst) {
    const ggml_tensor *q = dst->src[0], *mask = dst->src[3];
    if (!fits_tiles(dst) || (q->ne[1] < 64 && mask && !shares_cells(mask, q->ne[1]))) {
        return false;
    }
    GGML_ASSERT(params->wsize >= lanes::tiles_work_size(dst, params->nth));
    char * scratch = (char *) GGML_PAD((uintptr_t) params->wdata, 64) + params->ith * thread_bytes(dst);

    if (params->ith == 0) {
        ggml_threadpool_chunk_set(params->threadpool, params->nth);
    }
    ggml_barrier(params->threadpool);

    const int64_t tiles = (q->ne[1] + QUERIES - 1) / QUERIES, heads = q->ne[2];
    for (int64_t job = params->ith; job < tiles * heads * q->ne[3];
         job = ggml_threadpool_chunk_add(params->threadpool, 1)) {
        // Later queries see more cells, so they go first.
        tile(dst, scratch, (tiles - 1 - job % tiles) * QUERIES, job / tiles % heads, job / tiles / heads).compute();
    }
    return true;
}

#endif // GGML_LANE_KERNELS
