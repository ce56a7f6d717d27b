// Embeds a text that is longer than one batch. A causal model reads it in parts, whose outputs are combined.

#pragma once

#include "common.h"
#include "hooks/check-outputs.h"
#include "llama.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

// The embedding of as much of a slot's prompt as has been decoded.
// Called from tools/server/server-context.cpp
class hook_embedding {
  public:
    // Adds the outputs that one decoded batch has for `sequence`.
    void collect(llama_context * context, const common_batch & batch, llama_seq_id sequence) {
        const auto pooling = llama_pooling_type(context);

        int added = 0;
        for (int i = 0; i < batch.size(); i++) {
            if (batch.tokens[i].output && batch.tokens[i].seq_id == sequence) {
                added++;
                if (pooling == LLAMA_POOLING_TYPE_NONE) {
                    rows.push_back(checked(context, llama_get_embeddings_ith(context, i)));
                }
            }
        }
        if (added == 0 || pooling == LLAMA_POOLING_TYPE_NONE) {
            return;
        }
        const std::vector<float> part = checked(context, llama_get_embeddings_seq(context, sequence));
        n_tokens += added;
        if (rows.empty() || pooling == LLAMA_POOLING_TYPE_LAST) {
            rows = {part};
        } else if (pooling == LLAMA_POOLING_TYPE_MEAN) {
            for (size_t i = 0; i < part.size(); i++) {
                rows[0][i] += (part[i] - rows[0][i]) * added / n_tokens;
            }
        }
    }

    // One normalized row if the model pools, and else one row for each token.
    std::vector<std::vector<float>> result(const llama_context * context, int norm) const {
        auto normalized = rows;
        if (llama_pooling_type(context) != LLAMA_POOLING_TYPE_NONE && !rows.empty()) {
            common_embd_normalize(rows[0].data(), normalized[0].data(), rows[0].size(), norm);
        }
        return normalized;
    }

  private:
    static std::vector<float> checked(const llama_context * context, const float * values) {
        if (!values) {
            throw std::runtime_error("the model gives no embeddings");
        }
        const int width = llama_model_n_embd_out(llama_get_model(context));
        hooks::check_embedding(values, width);
        return {values, values + width};
    }

    std::vector<std::vector<float>> rows;
    int n_tokens = 0;
};

// Whether `slot` has to let another finish its long text. Together they may not fit a shared context.
// Called from tools/server/server-context.cpp
template <class Slots, class Slot> bool hook_waits_for_long_text(const Slots & slots, const Slot & slot) {
    using state = decltype(slot.state);
    const auto reads_in_parts = [](const Slot & other) {
        return other.state == state::SLOT_STATE_PROCESSING_PROMPT && other.task->is_stateless() && other.can_split();
    };
    return slot.state == state::SLOT_STATE_STARTED && slot.task->is_stateless() &&
           std::any_of(slots.begin(), slots.end(), reads_in_parts);
}

// Whether a prompt has to wait for the next batch. A ubatch that was enlarged for long texts is not
// shared, since attention costs the square of its size.
// Called from tools/server/server-context.cpp
inline bool hook_waits_for_own_batch(int in_batch, int in_prompt, int n_ubatch, int usual_ubatch) {
    return in_batch > 0 && n_ubatch > usual_ubatch && in_batch + in_prompt > usual_ubatch;
}
