// The exponential of values that are not above 0.

#pragma once

#include "vec.h"
#include "vectors.h"

namespace {

// Below -87 it is 0, which keeps ggml_v_expf on its fast path and its result from being subnormal.
inline vfloat exp_or_zero(vfloat x) {
    return if_less(x, -87, VEC(setzero_ps)(), ggml_v_expf(VEC(max_ps)(VEC(set1_ps)(-87), x)));
}

} // namespace
