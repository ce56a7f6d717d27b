// Matrix products by panels: which thread multiplies which, and in what order.

#include "kernels.h"

#ifdef GGML_LANE_KERNELS

#include "formats.h"

#include <algorithm>

namespace {

template <class F> size_t work_size(const ggml_tensor * src1) {
    return (src1->ne[1] + COLS - 1) / COLS * (src1->ne[0] / F::K) * sizeof(typename F::inputs);
}

// Asks for the weights of the next panel, a few lines at a time, while this one is multiplied.
struct prefetcher {
    const char * run; // of bytes that lie together
    size_t length, stride;
    int runs;
    size_t at = 0;

    INLINE void fetch(size_t lines) {
        for (; lines && runs; lines--) {
            _mm_prefetch(run + at, _MM_HINT_T1);
            if ((at += 64) >= length + 63) {
                run += stride, runs--, at = 0;
            }
        }
    }
};

// `together` rows are interleaved in the weights.
template <class F> bool mul_mat(const ggml_compute_params * params, ggml_tensor * dst, int together) {
    constexpr int64_t DEPTH = PANEL_BYTES / sizeof(typename F::weights);

    const ggml_tensor * src0 = dst->src[0];
    const ggml_tensor * src1 = dst->src[1];
    const int64_t n = src1->ne[1];
    const int64_t blocks = src1->ne[0] / F::K;
    const int64_t tiles = (n + COLS - 1) / COLS;
    const int64_t panels = src0->ne[1] / ROWS;
    GGML_ASSERT(params->wsize >= work_size<F>(src1));

    // The inputs are kept in the order in which they are read: by slice of DEPTH blocks, then by tile.
    const auto inputs_at = [&](int64_t first_block, int64_t tile) {
        return (typename F::inputs *) params->wdata + first_block * tiles +
               tile * std::min(DEPTH, blocks - first_block);
    };
    for (int64_t tile = tiles * params->ith / params->nth; tile < tiles * (params->ith + 1) / params->nth; tile++) {
        for (int c = 0; c < COLS; c++) {
            // The last tile is filled up with copies, whose results are dropped.
            const float * x =
                (const float *) ((const char *) src1->data + std::min(tile * COLS + c, n - 1) * src1->nb[1]);
            for (int64_t l = 0; l < blocks; l++) {
                F::pack(inputs_at(l - l % DEPTH, tile)[l % DEPTH], c, x + l * F::K);
            }
        }
    }
    if (params->ith == 0) {
        ggml_threadpool_chunk_set(params->threadpool, params->nth);
    }
    ggml_barrier(params->threadpool);

    // A job is a few panels, which take turns so that each slice of the inputs is read from L2.
    // Where there are too few panels for the threads, each is shared out by columns.
    const int64_t turns = std::clamp<int64_t>(panels / (8 * params->nth), 1, 4);
    const int64_t parts = std::min(tiles, (2 * params->nth + panels - 1) / panels);
    const size_t block_bytes = ggml_row_size(src0->type, F::K) * together;
    typename F::weights panel[DEPTH];
    for (int64_t job = params->ith; job < (panels + turns - 1) / turns * parts;
         job = ggml_threadpool_chunk_add(params->threadpool, 1)) {
        const int64_t first = job / parts * turns, count = std::min(turns, panels - first), part = job % parts;
        const int64_t steps = (blocks + DEPTH - 1) / DEPTH * count;
        for (int64_t step = 0; step < steps; step++) {
            const int64_t row = (first + step % count) * ROWS, l0 = step / count * DEPTH,
                          depth = std::min(DEPTH, blocks - l0);
            const int64_t next_row = (first + (step + 1) % count) * ROWS,
                          next_l0 = std::min((step + 1) / count * DEPTH, blocks);
            prefetcher next = {(const char *) src0->data + next_row * src0->nb[1] + next_l0 * block_bytes,
                               std::min(DEPTH, blocks - next_l0) * block_bytes, together * src0->nb[1],
                               step + 1 < steps ? ROWS / together : 0};
            const size_t lines = next.runs * (next.length / 64 + 2) * parts / tiles + 1;
            for (int v = 0; v < PARTS; v++) {
                for (int64_t l = 0; l < depth; l++) {
                    F::unpack(panel[l], v, (const char *) src0->data + (row + 8 * v) * src0->nb[1], src0->nb[1],
                              l0 + l);
                }
            }
            for (int64_t tile = tiles * part / parts; tile < tiles * (part + 1) / parts; tile++) {
                const typename F::inputs * in = inputs_at(l0, tile);
                float * out[COLS];
                UNROLL
                for (int c = 0; c < COLS; c++) {
                    out[c] = (float *) ((char *) dst->data + std::min(tile * COLS + c, n - 1) * dst->nb[1]) + row;
                    _mm_prefetch((const char *) out[c], _MM_HINT_T0);
                    _mm_prefetch((const char *) (out[c] + ROWS / 2), _MM_HINT_T0);
                    _mm_prefetch((const char *) (out[c] + ROWS - 1), _MM_HINT_T0);
                }
                next.fetch(lines);
                float_tile acc = {};
                for (int64_t l = 0; l < depth; l++) {
                    F::add(acc, panel[l], in[l]);
                }
                UNROLL
                for (int c = 0; c < COLS; c++) {
                    UNROLL
                    for (int v = 0; v < 2; v++) {
                        if (tile * COLS + c < n) {
                            VEC(storeu_ps)(out[c] + LANES * v,
                                           l0 ? VEC(add_ps)(acc[c][v], VEC(loadu_ps)(out[c] + LANES * v)) : acc[c][v]);
                        }
                    }
                }
            }
        }
    }
    return true;
}

bool fits_panels(const ggml_tensor * dst) {
    const ggml_tensor * src0 = dst->src[0];
    const ggml_tensor * src1 = dst->src[1];
    // With fewer columns, unpacking costs more than it saves.
    const int64_t min_cols = src0->type == GGML_TYPE_F16 ? 48 : 8;
    return src1->type == GGML_TYPE_F32 && src1->ne[1] >= min_cols && ggml_is_matrix(src1) && src0->ne[0] > 0 &&
           src0->ne[0] % 16 == 0 && src0->ne[1] % ROWS == 0 && src0->nb[0] == ggml_type_size(src0->type) &&
           src1->nb[0] == sizeof(float);
}

// Calls `use` with the format of a type, or returns `otherwise`.
template <class Result, class Use> Result with_format(ggml_type type, bool repacked, Result otherwise, Use use) {
    switch (type) {
        case GGML_TYPE_Q4_K: return repacked ? use(q4_Kx8()) : otherwise;
        case GGML_TYPE_Q4_0: return repacked ? use(q4_0x8()) : use(q4_0());
        case GGML_TYPE_Q5_0: return repacked ? otherwise : use(q5_0());
        case GGML_TYPE_Q6_K: return repacked ? otherwise : use(q6_K());
        case GGML_TYPE_Q8_0: return repacked ? otherwise : use(q8_0());
        case GGML_TYPE_IQ4_NL: return repacked ? otherwise : use(iq4_nl());
        case GGML_TYPE_F16: return repacked ? otherwise : use(f16());
        default: return otherwise;
    }
}

} // namespace

size_t lanes::panels_work_size(const ggml_tensor * dst) {
    const auto of_format = [&](auto format) { return work_size<decltype(format)>(dst->src[1]); };
    const auto size = [&](bool repacked) { return with_format<size_t>(dst->src[0]->type, repacked, 0, of_format); };
    return fits_panels(dst) ? std::max(size(false), size(true)) : 0;
}

bool lanes::mul_mat_by_panels(const ggml_compute_params * params, ggml_tensor * dst, bool repacked) {
    const auto multiply = [&](auto format) { return mul_mat<decltype(format)>(params, dst, repacked ? 8 : 1); };
    return fits_panels(dst) && with_format(dst->src[0]->type, repacked, false, multiply);
}

#endif // GGML_LANE_KERNELS
