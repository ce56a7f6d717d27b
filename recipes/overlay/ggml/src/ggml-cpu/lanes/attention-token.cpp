// Flash attention for few queries, as in generation. Keys and values are taken a block at a time, so
// that the sums stay in registers and the exponentials are vectorized.

#include "kernels.h"

#ifdef GGML_LANE_KERNELS

#include "attention.h"
#include "ggml-cpu-impl.h"
#include "vec.h"
#include "vectors.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace {

constexpr int BLOCK = 32;       // cells between two updates of the softmax
constexpr int MAX_QUERIES = 63; // upstream's tiles take more
constexpr int SPLIT_FROM = 512; // cells, from which the threads share each query

// The softmax of one query so far. The weighted sum of the values follows it in memory.
struct partial {
    float highest, weight;

    float * sums() { return (float *) this + 16; }

    static size_t bytes(int64_t dv) { return GGML_PAD((16 + dv) * sizeof(float), 64); }

    void clear(int64_t dv) {
        highest = -INFINITY;
        weight = 0;
        memset(sums(), 0, dv * sizeof(float));
    }

    // Raises `highest` to at least `score`. Returns what the weight and the sums must be multiplied by.
    float rise_to(float score) {
        const float keep = score > highest ? expf(highest - score) : 1.0f;
        highest = std::max(highest, score);
        return keep;
    }

    // Adds a weight, and its sums unless there are none.
    void add(float its_highest, float its_weight, const float * its_sums, int64_t dv) {
        if (its_weight == 0) {
            return;
        }
        const float keep = rise_to(its_highest), share = expf(its_highest - highest);
        weight = weight * keep + its_weight * share;
        ggml_vec_scale_f32(dv, sums(), keep);
        if (its_sums) {
            ggml_vec_mad_f32(dv, sums(), its_sums, share);
        }
    }
};

INLINE __m256 load(const ggml_fp16_t * p) { return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *) p)); }

int64_t cell_count(const ggml_tensor * dst) { return dst->src[5] ? dst->src[5]->ne[0] : dst->src[1]->ne[1]; }

// One query of one head. `index` counts queries, then heads, then sequences.
class query {
  public:
    query(const ggml_tensor * dst, int64_t index) :
        dst(dst), q(dst->src[0]), k(dst->src[1]), v(dst->src[2]), dk(k->ne[0]), dv(v->ne[0]), row(index % q->ne[1]),
        head(index / q->ne[1] % q->ne[2]), seq(index / q->ne[1] / q->ne[2]) {}

    // Sets `result` from the cells [first, end).
    void attend(partial & result, int64_t first, int64_t end) {
        const ggml_tensor *mask = dst->src[3], *places = dst->src[5];
        const ggml_fp16_t * bias =
            !mask ? nullptr
                  : (const ggml_fp16_t *) ((const char *) mask->data + row * mask->nb[1] +
                                           head % mask->ne[2] * mask->nb[2] + seq % mask->ne[3] * mask->nb[3]);
        const int32_t * place_of =
            !places ? nullptr : (const int32_t *) ((const char *) places->data + seq * places->nb[1]);
        const char *k_data = plane(k), *v_data = plane(v);
        const size_t k_step = k->nb[1], v_step = v->nb[1];
        const float factor = slope();

        result.clear(dv);
        for (int64_t cell = first; cell < end; cell++) {
            const float added = bias ? factor * GGML_CPU_FP16_TO_FP32(bias[cell]) : 0.0f;
            const int64_t place = place_of ? place_of[cell] : cell;
            if (added == -INFINITY || place < 0) {
                continue;
            }
            keys[listed] = (const ggml_fp16_t *) (k_data + place * k_step);
            values[listed] = (const ggml_fp16_t *) (v_data + place * v_step);
            biases[listed] = added;
            for (int64_t i = 0; i < dv; i += 32) {
                _mm_prefetch((const char *) (values[listed] + i), _MM_HINT_T0);
            }
            if (++listed == BLOCK) {
                add_block(result);
            }
        }
        if (listed > 0) {
            add_block(result);
        }
    }

    // Adds the head's sink, and writes the output.
    void finish(partial & result) const {
        if (const ggml_tensor * sinks = dst->src[4]) {
            result.add(((const float *) sinks->data)[head], 1, nullptr, dv);
        }
        ggml_vec_scale_f32(dv, result.sums(), result.weight == 0 ? 0 : 1 / result.weight);
        memcpy((char *) dst->data + head * dst->nb[1] + row * dst->nb[2] + seq * dst->nb[3], result.sums(),
               dv * sizeof(float));
    }

  private:
    const char * plane(const ggml_tensor * t) const {
        return (const char *) t->data + head / (q->ne[2] / t->ne[2]) * t->nb[2] +
               seq / (q->ne[3] / t->ne[3]) * t->nb[3];
    }

    // Of ALiBi, which scales the mask for each head.
    float slope() const {
        const float max_bias = ggml_get_op_params_f32(dst, 1);
        if (max_bias <= 0) {
            return 1;
        }
        const int64_t whole = (int64_t) 1 << (int) floor(log2(q->ne[2]));
        return exp2f(-max_bias / whole * (head < whole ? head + 1 : head - whole + 0.5f));
    }

    void add_block(partial & result) {
        const int padded = GGML_PAD(listed, 8);
        for (int c = listed; c < padded; c++) {
            keys[c] = keys[0];
            biases[c] = -INFINITY;
        }
        const float * x = (const float *) (plane(q) + row * q->nb[1]);
        const __m256 scale = _mm256_set1_ps(ggml_get_op_params_f32(dst, 0));

        float scores[BLOCK];
        for (int c = 0; c < padded; c += 8) {
            __m256 dot[8] = {};
            for (int64_t i = 0; i < dk; i += 8) {
                for (int j = 0; j < 8; j++) {
                    dot[j] = _mm256_fmadd_ps(load(keys[c + j] + i), _mm256_loadu_ps(x + i), dot[j]);
                }
            }
            const __m256 a = _mm256_hadd_ps(_mm256_hadd_ps(dot[0], dot[1]), _mm256_hadd_ps(dot[2], dot[3]));
            const __m256 b = _mm256_hadd_ps(_mm256_hadd_ps(dot[4], dot[5]), _mm256_hadd_ps(dot[6], dot[7]));
            const __m256 dots = _mm256_add_ps(_mm256_blend_ps(a, b, 0xF0), _mm256_permute2f128_ps(a, b, 0x21));
            _mm256_storeu_ps(scores + c, _mm256_fmadd_ps(dots, scale, _mm256_loadu_ps(biases + c)));
        }
        float top = -INFINITY;
        for (int c = 0; c < listed; c++) {
            top = top > scores[c] ? top : scores[c];
        }
        const float keep = result.rise_to(top);
        result.weight = result.weight * keep + (float) ggml_vec_soft_max_f32(padded, scores, scores, result.highest);

        int64_t i = 0;
        for (; i + 64 <= dv; i += 64) {
            add_values<8>(result.sums(), i, keep, scores);
        }
        for (; i < dv; i += 8) {
            add_values<1>(result.sums(), i, keep, scores);
        }
        listed = 0;
    }

    // Updates N vectors of the sums, from `first` on.
    template <int N> void add_values(float * sums, int64_t first, float keep, const float * weights) const {
        __m256 sum[N];
        for (int j = 0; j < N; j++) {
            sum[j] = _mm256_mul_ps(_mm256_loadu_ps(sums + first + 8 * j), _mm256_set1_ps(keep));
        }
        for (int c = 0; c < listed; c++) {
            for (int j = 0; j < N; j++) {
                sum[j] = _mm256_fmadd_ps(load(values[c] + first + 8 * j), _mm256_set1_ps(weights[c]), sum[j]);
            }
        }
        for (int j = 0; j < N; j++) {
            _mm256_storeu_ps(sums + first + 8 * j, sum[j]);
        }
    }

    const ggml_tensor *dst, *q, *k, *v;
    const int64_t dk, dv, row, head, seq;
    const ggml_fp16_t *keys[BLOCK], *values[BLOCK];
    float biases[BLOCK];
    int listed = 0;
};

partial & partial_of(const ggml_compute_params * params, const ggml_tensor * dst, int thread, int64_t head) {
    const size_t index = thread * dst->src[0]->ne[2] + head;
    return *(partial *) (GGML_PAD((uintptr_t) params->wdata, 64) + index * partial::bytes(dst->src[2]->ne[0]));
}

// Each thread takes some of the cells, for all heads of the only query.
void split_by_cells(const ggml_compute_params * params, const ggml_tensor * dst) {
    const ggml_tensor * mask = dst->src[3];
    const int64_t heads = dst->src[0]->ne[2], dv = dst->src[2]->ne[0];

    // The cache is padded with hidden cells, which would leave the last threads without work.
    int64_t used = cell_count(dst);
    while (mask && mask->ne[2] == 1 && used > 0 && ((const ggml_fp16_t *) mask->data)[used - 1] == HIDDEN) {
        used--;
    }
    for (int64_t head = 0; head < heads; head++) {
        query(dst, head).attend(partial_of(params, dst, params->ith, head), used * params->ith / params->nth,
                                used * (params->ith + 1) / params->nth);
    }
    ggml_barrier(params->threadpool);

    for (int64_t head = params->ith; head < heads; head += params->nth) {
        partial & total = partial_of(params, dst, params->ith, head);
        for (int thread = 0; thread < params->nth; thread++) {
            if (thread != params->ith) {
                partial & part = partial_of(params, dst, thread, head);
                total.add(part.highest, part.weight, part.sums(), dv);
            }
        }
        query(dst, head).finish(total);
    }
}

// The threads take chunks of whole queries, about four each.
void split_by_queries(const ggml_compute_params * params, const ggml_tensor * dst) {
    if (params->ith == 0) {
        ggml_threadpool_chunk_set(params->threadpool, params->nth);
    }
    ggml_barrier(params->threadpool);

    const int64_t count = ggml_nrows(dst->src[0]), size = (count + 4 * params->nth - 1) / (4 * params->nth);
    partial & total = partial_of(params, dst, params->ith, 0);
    for (int64_t chunk = params->ith; chunk * size < count; chunk = ggml_threadpool_chunk_add(params->threadpool, 1)) {
        for (int64_t index = chunk * size; index < std::min(count, (chunk + 1) * size); index++) {
            query one(dst, index);
            one.attend(total, 0, cell_count(dst));
            one.finish(total);
        }
    }
}

bool fits_blocks(const ggml_tensor * dst) {
    const bool caps_scores = ggml_get_op_params_f32(dst, 2) != 0;
    return has_plain_halves(dst) && !caps_scores && dst->src[0]->ne[1] <= MAX_QUERIES;
}

} // namespace

size_t lanes::blocks_work_size(const ggml_tensor * dst, int n_threads) {
    return fits_blocks(dst) ? 64 + n_threads * dst->src[0]->ne[2] * partial::bytes(dst->src[2]->ne[0]) : 0;
}

bool lanes::attend_by_blocks(const ggml_compute_params * params, ggml_tensor * dst) {
    if (!fits_blocks(dst)) {
        return false;
    }
    GGML_ASSERT(params->wsize >= blocks_work_size(dst, params->nth));
    const ggml_tensor * q = dst->src[0];
    if (q->ne[1] == 1 && q->ne[3] == 1 && cell_count(dst) >= SPLIT_FROM) {
        split_by_cells(params, dst);
    } else {
        split_by_queries(params, dst);
    }
    return true;
}

#endif // GGML_LANE_KERNELS
