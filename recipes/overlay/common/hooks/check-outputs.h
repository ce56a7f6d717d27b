// Damaged weights give NaN, or zeros where quantizing an activation has hidden the NaN.

#pragma once

#include <cmath>
#include <stdexcept>

// Called from tools/server/server-context.cpp
inline void hook_require_sound_output(bool is_sound) {
    if (!is_sound) {
        throw std::runtime_error("the model computed NaN or only zeros, so its file is probably damaged");
    }
}

// Called from common/sampling.cpp
inline void hook_check_logits(const float * logits, int count) {
    int has_nan = 0, has_value = 0; // ints, so that the loop is vectorized
    for (int i = 0; i < count; i++) {
        has_nan |= logits[i] != logits[i];
        has_value |= logits[i] != 0.0f;
    }
    hook_require_sound_output(!has_nan && has_value);
}

namespace hooks {

inline void check_embedding(const float * values, int count) {
    float magnitude = 0.0f;
    for (int i = 0; i < count; i++) {
        magnitude += std::fabs(values[i]);
    }
    hook_require_sound_output(std::isfinite(magnitude) && magnitude > 0.0f);
}

} // namespace hooks
