// JSON schemas for the Python package, by the code that the server uses. llama/_model/generate/schemas.py calls these.

#include "hooks/schema/enforce.h"
#include "llama.h"

#include <cmath>
#include <vector>

namespace {

using take_text = void (*)(const char * text);

// Hands over the result of `make`. If that throws, it hands over the reason, and returns false.
template <typename F> bool hand_over(take_text take, F make) {
    try {
        take(make().c_str());
        return true;
    } catch (const std::exception & error) {
        take(error.what());
        return false;
    }
}

bool allows(llama_sampler * grammar, llama_token token) {
    llama_token_data candidate = {token, 1, 0};
    llama_token_data_array alone = {&candidate, 1, -1, false};
    llama_sampler_apply(grammar, &alone);
    return candidate.logit != -INFINITY;
}

} // namespace

extern "C" {

// The grammar of a schema, or why it cannot be enforced.
LLAMA_API bool llama_private_schema_grammar(const char * source, take_text take) {
    return hand_over(take, [&] { return schema::grammar_of(common_json::parse(source)); });
}

// The keyword that a JSON text breaks, with its place, or nothing for a valid one.
LLAMA_API bool llama_private_schema_check(const char * source, const char * text, take_text take) {
    return hand_over(take, [&] { return schema::validate(common_json::parse(source), common_json::parse(text)); });
}

// As llama_sampler_sample, but within `grammar`. Matching the whole vocabulary is slow, so like upstream's tools it
// does that only if the chain's own choice does not fit.
LLAMA_API llama_token llama_private_sample(llama_sampler * chain, llama_sampler * grammar, llama_context * context,
                                           int32_t row) {
    const float * logits = llama_get_logits_ith(context, row);
    const llama_token size = llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(context)));
    std::vector<llama_token_data> storage(size);
    const auto choose = [&](bool constrained) {
        llama_token_data * const data = storage.data();
        for (llama_token token = 0; token < size; token++) {
            data[token] = {token, logits[token], 0};
        }
        llama_token_data_array candidates = {data, storage.size(), -1, false};
        if (constrained) {
            llama_sampler_apply(grammar, &candidates);
        }
        llama_sampler_apply(chain, &candidates);
        return candidates.data[candidates.selected].id;
    };
    llama_token token = choose(false);
    if (!allows(grammar, token)) {
        token = choose(true);
    }
    llama_sampler_accept(grammar, token);
    llama_sampler_accept(chain, token);
    return token;
}
}
