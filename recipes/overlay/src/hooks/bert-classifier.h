// What a BERT needs to score a pair of texts as transformers does.

#pragma once

#include "ggml-backend.h"
#include "llama-batch.h"
#include "llama-graph.h"
#include "llama-impl.h"
#include "llama-model.h"

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

namespace hooks {

// In "[CLS] query [SEP] document [SEP]", all that follows the first [SEP] has type 1.
class token_types_input : public llm_graph_input_i {
  public:
    token_types_input(ggml_tensor * types, llama_token separator) : types(types), separator(separator) {}

    void set_input(const llama_ubatch * ubatch) override {
        std::map<llama_seq_id, llama_pos> query_ends;
        for (uint32_t i = 0; ubatch->token && i < ubatch->n_tokens; i++) {
            if (ubatch->token[i] == separator) {
                llama_pos & end = query_ends.try_emplace(ubatch->seq_id[i][0], ubatch->pos[i]).first->second;
                end = std::min(end, ubatch->pos[i]);
            }
        }
        std::vector<int32_t> values(ubatch->n_tokens);
        for (uint32_t i = 0; i < ubatch->n_tokens; i++) {
            const auto end = query_ends.find(ubatch->seq_id[i][0]);
            values[i] = end != query_ends.end() && ubatch->pos[i] > end->second;
        }
        ggml_backend_tensor_set(types, values.data(), 0, ggml_nbytes(types));
    }

    bool can_reuse(const llm_graph_params & params) override { return types->ne[0] == params.ubatch.n_tokens; }

  private:
    ggml_tensor * const types;
    const llama_token separator;
};

} // namespace hooks

// The embedding of each token's type. Only WordPiece tokenizers give a pair two types; RoBERTa's gives one.
// Called from src/models/bert.cpp
inline ggml_tensor * hook_token_types(const llm_graph_context & graph, ggml_tensor * first_type) {
    const llama_model & model = graph.model;
    if (graph.pooling_type != LLAMA_POOLING_TYPE_RANK || model.type_embd->ne[1] < 2 ||
        model.vocab.get_type() != LLAMA_VOCAB_TYPE_WPM) {
        return first_type;
    }
    ggml_tensor * types = ggml_new_tensor_1d(graph.ctx0, GGML_TYPE_I32, graph.n_tokens);
    ggml_set_input(types);
    graph.res->add_input(std::make_unique<hooks::token_types_input>(types, model.vocab.token_sep()));
    return ggml_get_rows(graph.ctx0, model.type_embd, types);
}

// Called from src/models/bert.cpp
inline void hook_prepare_classifier(llama_model & model) {
    if (model.cls_out && model.cls && !model.type_embd) {
        // Only DistilBERT has no token types, and the converter does not record its activation.
        model.hparams.act_cls = GGML_UNARY_OP_RELU;
    }
    if (model.cls_out && !model.cls) {
        LLAMA_LOG_WARN("this classifier was converted without its pooler (cls.weight), so its scores are not those of "
                       "the original model, and may come in another order; convert it again with the pooler\n");
    }
}
