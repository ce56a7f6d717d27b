// Products of weights and inputs: which thread multiplies what, and in which order.
//
// A panel is a few vectors of rows. It is unpacked a slice at a time, which stays in L1 while all
// columns pass it in tiles. With one token nothing is used twice, so a strip of one vector is
// multiplied as it is unpacked.

#include "kernels.h"

#ifdef GGML_LANE_KERNELS

#include "formats.h"
#include "ggml-cpu.h"
#include "shares.h"
#include "slices.h"

namespace {

using lanes::range;

constexpr int FEW_COLUMNS = 64; // for each matrix. Up to here, reading the weights takes much of the time
constexpr int TURNS = 4;        // the panels that share a slice of many columns while it is in L2

// One thread's part in one product.
template <class F> class product {
    using P = typename F::product;
    using packed = typename P::column;
    static constexpr size_t BLOCK_BYTES = sizeof(typename F::block);
    static constexpr int TOGETHER = F::rows::TOGETHER, ROWS = P::VECTORS * LANES, COLS = P::COLUMNS;

  public:
    static bool fits(const ggml_tensor * dst) { return dst->src[0]->ne[0] % P::K == 0 && dst->ne[0] >= ROWS; }

    static size_t work_size(const ggml_tensor * dst) {
        return 128 + column_table::bytes(dst) + ggml_nelements(dst->src[1]) / P::K * sizeof(packed);
    }

    product(const ggml_compute_params * params, const ggml_tensor * dst) :
        params(params), dst(dst), rows(dst->ne[0]), stride(dst->src[0]->nb[1]), blocks(dst->src[0]->ne[0] / P::K),
        inputs(ggml_nrows(dst->src[1])),
        is_one_token((dst->op == GGML_OP_MUL_MAT_ID ? dst->ne[2] : ggml_nrows(dst)) == 1),
        depth(is_one_token ? blocks : slice<P>::DEPTH), height(is_one_token ? LANES : ROWS),
        units_down((rows + height - 1) / height), table((column_table *) GGML_PAD((uintptr_t) params->wdata, 64)),
        all_packed((packed *) GGML_PAD((uintptr_t) table + column_table::bytes(dst), 64)) {}

    void compute() {
        GGML_ASSERT(params->wsize >= work_size(dst));
        pack_inputs();
        if (params->ith == 0) {
            table->fill(dst);
            ggml_threadpool_chunk_set(params->threadpool, params->nth);
        }
        ggml_barrier(params->threadpool);
        if (table->used == 0) {
            return;
        }
        if (is_one_token) {
            stream(INT32_MAX, [&](const unit & now, const char * next) { multiply_strip(now, next); });
            return;
        }
        const int64_t columns = table->columns / table->used;
        parts = lanes::parts_of_panel(table->used * units_down, (columns + COLS - 1) / COLS, params->nth);
        if (columns <= FEW_COLUMNS) {
            stream(TURNS, [&](const unit & now, const char * next) { multiply_panel(now, next); });
        } else {
            take_turns();
        }
    }

  private:
    // The inputs are kept in the order in which they are read: by slice, then by column.
    void pack_inputs() const {
        const ggml_tensor * src1 = dst->src[1];
        const int64_t total = inputs * blocks, end = total * (params->ith + 1) / params->nth;
        for (int64_t at = total * params->ith / params->nth; at < end;) {
            const int64_t input = at / blocks, first = at % blocks, last = std::min(blocks, first + end - at);
            const float * x = (const float *) ((const char *) src1->data + input % src1->ne[1] * src1->nb[1] +
                                               input / src1->ne[1] * src1->nb[2]);
            for (int64_t l0 = first - first % depth; l0 < last; l0 += depth) {
                packed * out = all_packed + l0 * inputs + input * std::min(depth, blocks - l0);
                for (int64_t l = std::max(l0, first); l < std::min(l0 + depth, last); l++) {
                    P::pack(out[l - l0], x + l * P::K);
                }
            }
            at += last - first;
        }
    }

    int64_t unit_count() const { return table->used * parts * units_down; }

    // With NUMA each thread keeps its rows, since their pages lie where it first read them.
    int64_t job_after(int64_t job) const {
        return ggml_is_numa() ? job + params->nth : ggml_threadpool_chunk_add(params->threadpool, 1);
    }

    // Units are counted down the rows, then by parts of the columns, then by matrices.
    unit unit_at(int64_t index) const {
        const matrix & m = table->matrices()[index / units_down / parts];
        const int64_t part = index / units_down % parts, tiles = (m.count + COLS - 1) / COLS;
        const int64_t first = tiles * part / parts * COLS, end = std::min(tiles * (part + 1) / parts * COLS, m.count);
        const int64_t wanted = index % units_down * height, row = std::min(wanted, rows - height);
        return {m.weights + row * stride, m.columns + first, end - first, row, (int) (wanted - row)};
    }

    // Calls `use` with one unit after the other, and with the weights to ask for meanwhile.
    template <class Use> INLINE void stream(int64_t most, Use use) const {
        lanes::shares jobs(unit_count(), params->nth, most);
        int64_t job = params->ith;
        range mine = jobs.of(job);
        for (unit now = mine.is_empty() ? unit() : unit_at(mine.first); now.weights;) {
            if (++mine.first == mine.end) {
                mine = jobs.of(job = job_after(job));
            }
            const unit next = mine.is_empty() ? unit() : unit_at(mine.first);
            use(now, next.weights ? next.weights : now.weights);
            now = next;
        }
    }

    NOINLINE void multiply_strip(const unit & now, const char * next) const {
        constexpr size_t STEP = LANES / TOGETHER * BLOCK_BYTES;
        for (const column * it = now.columns; it < now.columns + now.count; it++) {
            const packed * x = all_packed + it->input * blocks;
            vfloat acc[1][1] = {};
            for (int64_t l = 0; l < blocks; l++) {
                typename F::rows r = {now.weights + l * BLOCK_BYTES, stride,
                                      prefetcher::of_stretch(next, blocks * STEP, l * STEP, STEP)};
                typename P::weights w;
                if constexpr (P::PARTS == 1) {
                    F::unpack(w, r);
                    P::add(acc, &w, &x, l);
                } else {
                    vscaled total[1][1] = {};
                    F::unpack(w, r, [&](int s) ALWAYS { P::add_part(total, &w, &x, l, s); });
                    P::add_total(acc, total, &w, &x, l);
                }
                r.ahead.keep_pace(); // for the bytes that were not read as words
                r.ahead.keep_pace();
            }
            store(acc[0], it->out + now.row, now.shared, false);
        }
    }

    void multiply_panel(const unit & now, const char * next) const {
        constexpr size_t STEP = ROWS / TOGETHER * BLOCK_BYTES;
        for (int64_t l0 = 0; l0 < blocks; l0 += depth) {
            const size_t bytes = std::min(depth, blocks - l0) * STEP;
            multiply_slice(now, l0, prefetcher::of_stretch(next, blocks * STEP, l0 * STEP, bytes));
        }
    }

    // Many columns do not fit in L2, so a few panels take turns at each slice of them.
    void take_turns() const {
        lanes::shares jobs(unit_count(), params->nth, TURNS);
        int64_t job = params->ith;
        for (range mine = jobs.of(job); !mine.is_empty(); mine = jobs.of(job = job_after(job))) {
            for (int64_t l0 = 0; l0 < blocks; l0 += depth) {
                for (int64_t index = mine.first; index < mine.end; index++) {
                    const bool is_last = index + 1 == mine.end;
                    const int64_t next_l0 = is_last ? std::min(l0 + depth, blocks) : l0;
                    const char * next = unit_at(is_last ? mine.first : index + 1).weights + next_l0 * BLOCK_BYTES;
                    const size_t length = next_l0 < blocks ? std::min(depth, blocks - next_l0) * BLOCK_BYTES + 63 : 0;
                    multiply_slice(unit_at(index), l0, {next, length, TOGETHER * stride, ROWS / TOGETHER});
                }
            }
        }
    }

    NOINLINE void multiply_slice(const unit & u, int64_t l0, prefetcher next) const {
        if (u.count == 0) {
            return;
        }
        slice<P> s;
        s.inputs = all_packed + l0 * inputs;
        s.depth = std::min(depth, blocks - l0);
        s.adds = l0 > 0;
        int64_t tiles = (u.count + COLS - 1) / COLS;
        const size_t lines = next.lines() / (tiles + P::VECTORS) + 1;
        for (int v = 0; v < P::VECTORS; v++) {
            next.fetch(lines);
            for (int64_t l = 0; l < s.depth; l++) {
                typename F::rows r = {u.weights + v * LANES * stride + (l0 + l) * BLOCK_BYTES, stride};
                if constexpr (P::PARTS == 1) {
                    F::unpack(s.panel[l][v], r);
                } else {
                    F::unpack(s.panel[l][v], r, [](int) {});
                }
            }
        }
        for (int64_t done = 0; done < u.count; tiles--) {
            // The last two tiles share their columns evenly, since a narrow one is slow.
            const int64_t left = u.count - done, count = tiles == 2 ? left - left / 2 : std::min<int64_t>(left, COLS);
            next.fetch(lines);
            s.multiply(u, u.columns + done, count);
            done += count;
        }
    }

    const ggml_compute_params * const params;
    const ggml_tensor * const dst;
    const int64_t rows;
    const size_t stride;
    const int64_t blocks, inputs;
    const bool is_one_token;
    const int64_t depth, height, units_down;
    column_table * const table;
    packed * const all_packed;
    int64_t parts = 1;
};

bool fits_lanes(const ggml_tensor * dst) {
    const ggml_tensor *src0 = dst->src[0], *src1 = dst->src[1];
    const bool is_plain = dst->op == GGML_OP_MUL_MAT_ID ||
                          (src0->ne[2] == 1 && ggml_get_op_params_i32(dst, 1) != GGML_HINT_SRC0_IS_HADAMARD);
    // With fewer columns, unpacking F16 costs more than it saves. Planes of inputs for one F16 matrix
    // are attention's scores for a single key head, which are too large to copy.
    const bool is_worth_it = src0->type != GGML_TYPE_F16 || (ggml_nrows(dst) >= 48 * src0->ne[2] &&
                                                             (dst->op == GGML_OP_MUL_MAT_ID || src1->ne[2] == 1));
    return is_plain && is_worth_it && src0->ne[0] > 0 && src0->nb[0] == ggml_type_size(src0->type) &&
           src1->type == GGML_TYPE_F32 && src1->ne[3] == 1 && src1->nb[0] == sizeof(float);
}

} // namespace

// Repacked weights need no more.
size_t lanes::product_work_size(const ggml_tensor * dst) {
    const auto size = [&](auto format) { return product<decltype(format)>::work_size(dst); };
    return fits_lanes(dst) ? with_format<size_t>(dst->src[0]->type, false, 0, size) : 0;
}

bool lanes::multiply(const ggml_compute_params * params, ggml_tensor * dst, bool repacked) {
    const auto compute = [&](auto format) {
        using its_product = product<decltype(format)>;
        if (its_product::fits(dst)) {
            its_product{params, dst}.compute();
        }
        return its_product::fits(dst);
    };
    return fits_lanes(dst) && with_format(dst->src[0]->type, repacked, false, compute);
}

#endif // GGML_LANE_KERNELS
