// Which columns of the inputs meet which matrix of weights, and where each result goes. MUL_MAT has
// one matrix. MUL_MAT_ID has one for each expert, and an input may go to several.

#pragma once

#include "ggml.h"

#include <algorithm>
#include <cstring>

namespace {

struct column {
    int64_t input; // its number among the rows of src1
    float * out;
};

struct matrix {
    const char * weights;
    column * columns;
    int64_t count;
};

// It lies in the threads' shared memory, and its arrays follow it.
struct column_table {
    int64_t used; // the matrices that have columns, which come first
    int64_t columns;

    matrix * matrices() { return (matrix *) (this + 1); }

    static size_t bytes(const ggml_tensor * dst) {
        return sizeof(column_table) + dst->src[0]->ne[2] * sizeof(matrix) + ggml_nrows(dst) * sizeof(column);
    }

    void fill(const ggml_tensor * dst) {
        const ggml_tensor * src0 = dst->src[0];
        matrix * all = matrices();
        std::fill_n(all, src0->ne[2], matrix{});
        each_output(dst, [&](int64_t expert, column) { all[expert].count++; });
        column * first = (column *) (all + src0->ne[2]);
        columns = 0;
        for (int64_t i = 0; i < src0->ne[2]; i++) {
            const int64_t count = all[i].count;
            all[i] = {(const char *) src0->data + i * src0->nb[2], first + columns, 0};
            columns += count;
        }
        each_output(dst, [&](int64_t expert, column it) { all[expert].columns[all[expert].count++] = it; });
        used = std::remove_if(all, all + src0->ne[2], [](const matrix & m) { return m.count == 0; }) - all;
    }

  private:
    // A slot that names no expert is cleared instead.
    template <class Use> static void each_output(const ggml_tensor * dst, Use use) {
        const ggml_tensor *src1 = dst->src[1], *ids = dst->op == GGML_OP_MUL_MAT_ID ? dst->src[2] : nullptr;
        for (int64_t i2 = 0; i2 < dst->ne[2]; i2++) {
            for (int64_t i1 = 0; i1 < dst->ne[1]; i1++) {
                float * out = (float *) ((char *) dst->data + i1 * dst->nb[1] + i2 * dst->nb[2]);
                const int32_t expert =
                    ids ? *(const int32_t *) ((const char *) ids->data + i1 * ids->nb[0] + i2 * ids->nb[1]) : 0;
                GGML_ASSERT(expert >= -1 && expert < dst->src[0]->ne[2]);
                if (expert == -1) {
                    memset(out, 0, dst->ne[0] * sizeof(float));
                } else {
                    use(expert, {i2 * src1->ne[1] + (i1 < src1->ne[1] ? i1 : i1 % src1->ne[1]), out});
                }
            }
        }
    }
};

} // namespace
