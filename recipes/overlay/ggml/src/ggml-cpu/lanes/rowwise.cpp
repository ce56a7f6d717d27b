// Operations that treat each row of floats by itself, where upstream goes one value at a time.

#include "kernels.h"

#ifdef GGML_LANE_KERNELS

#include "exponential.h"
#include "ggml-cpu-impl.h"

#include <algorithm>

namespace {

// Whether it has as many rows as dst, of floats that lie together.
bool has_rows_of(const ggml_tensor * t, const ggml_tensor * dst) {
    return t->type == GGML_TYPE_F32 && t->nb[0] == sizeof(float) && std::equal(t->ne + 1, t->ne + 4, dst->ne + 1);
}

// Calls `use` for each of this thread's rows, with a function that finds that row in a tensor.
template <class Use> void each_row(const ggml_compute_params * params, const ggml_tensor * dst, Use use) {
    const int64_t rows = ggml_nrows(dst), each = (rows + params->nth - 1) / params->nth;
    for (int64_t r = each * params->ith; r < std::min(rows, each * (params->ith + 1)); r++) {
        const int64_t i1 = r % dst->ne[1], i2 = r / dst->ne[1] % dst->ne[2], i3 = r / dst->ne[1] / dst->ne[2];
        use([&](const ggml_tensor * t) {
            return (float *) ((char *) t->data + i1 * t->nb[1] + i2 * t->nb[2] + i3 * t->nb[3]);
        });
    }
}

// x * sigmoid(z), which equals the usual formula with tanh. Upstream rounds x and the result to F16.
INLINE vfloat gelu(vfloat x) {
    const vfloat zero = VEC(setzero_ps)(), one = VEC(set1_ps)(1);
    const vfloat slope = VEC(fmadd_ps)(VEC(mul_ps)(x, x), VEC(set1_ps)(2 * SQRT_2_OVER_PI * GELU_COEF_A),
                                       VEC(set1_ps)(2 * SQRT_2_OVER_PI));
    const vfloat e = exp_or_zero(VEC(mul_ps)(VEC(or_ps)(x, VEC(set1_ps)(-0.0f)), slope)); // of -|z|
    const vfloat y = VEC(div_ps)(VEC(mul_ps)(x, if_less(x, 0, e, one)), VEC(add_ps)(one, e));
    return if_less(x, -10, zero, y);
}

// `gate` may be missing.
void gelu_row(int64_t n, float * y, const float * x, const float * gate) {
    for (int64_t i = 0; i < n; i += LANES) {
        const vfloat value = gelu(VEC(loadu_ps)(x + i));
        VEC(storeu_ps)(y + i, gate ? VEC(mul_ps)(value, VEC(loadu_ps)(gate + i)) : value);
    }
}

void scale_row(int64_t n, float * y, const float * x, float factor) {
    for (int64_t i = 0; i < n; i += LANES) {
        VEC(storeu_ps)(y + i, VEC(mul_ps)(VEC(loadu_ps)(x + i), VEC(set1_ps)(factor)));
    }
}

// The sum is taken in doubles, as upstream's is.
void normalize_row(int64_t n, float * y, const float * x, float epsilon) {
    __m256d sums[2] = {};
    for (int64_t i = 0; i < n; i += 8) {
        sums[0] = _mm256_add_pd(sums[0], _mm256_cvtps_pd(_mm_loadu_ps(x + i)));
        sums[1] = _mm256_add_pd(sums[1], _mm256_cvtps_pd(_mm_loadu_ps(x + i + 4)));
    }
    double four[4];
    _mm256_storeu_pd(four, _mm256_add_pd(sums[0], sums[1]));
    const float mean = (float) (four[0] + four[1] + four[2] + four[3]) / n;
    const float variance = (float) ggml_vec_cvar_f32((int) n, y, x, mean);
    scale_row(n, y, y, 1 / sqrtf(variance + epsilon));
}

} // namespace

bool lanes::compute_rows(const ggml_compute_params * params, ggml_tensor * dst) {
    const ggml_tensor *a = dst->src[0], *b = dst->src[1];
    const int64_t n = dst->ne[0];
    if (n % LANES || !has_rows_of(dst, dst) || !has_rows_of(a, dst) || (b && !has_rows_of(b, dst))) {
        return false;
    }
    if (dst->op == GGML_OP_NORM) {
        const float epsilon = ggml_get_op_params_f32(dst, 0);
        each_row(params, dst, [&](auto row) { normalize_row(n, row(dst), row(a), epsilon); });
    } else if (dst->op == GGML_OP_MUL && b->ne[0] == 1) { // as each expert's result is weighted
        each_row(params, dst, [&](auto row) { scale_row(n, row(dst), row(a), *row(b)); });
    } else if (dst->op == GGML_OP_UNARY && ggml_get_unary_op(dst) == GGML_UNARY_OP_GELU) {
        each_row(params, dst, [&](auto row) { gelu_row(n, row(dst), row(a), nullptr); });
    } else if (dst->op == GGML_OP_GLU && ggml_get_glu_op(dst) == GGML_GLU_OP_GEGLU && b) {
        each_row(params, dst, [&](auto row) { gelu_row(n, row(dst), row(a), row(b)); });
    } else {
        return false;
    }
    return true;
}

#endif // GGML_LANE_KERNELS
