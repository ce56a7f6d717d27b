// Checks a finished answer against the schemas of its request, and replaces one that breaks them by an error.
//
// The grammar makes that rare. It cannot help where a stop string cuts the text, where a keyword needs memory, as
// uniqueItems does, or where a chat format writes a tool's arguments as plain text.

#pragma once

#include "json-schema-to-grammar.h"
#include "schema-requests.h"
#include "server-queue.h"
#include "server-task.h"

// Called from tools/server/server-context.cpp
class hook_schema_promise {
  public:
    explicit hook_schema_promise(const json & request) :
        format(json_value(request, schema::CHAT_FORMAT_KEY, json_value(request, "json_schema", json()))),
        tools(schema::strict_tools(request)) {
        if (!format.is_null() && !json_value(request, "grammar", std::string()).empty()) {
            throw std::invalid_argument("a request cannot have both a JSON schema and a \"grammar\"");
        }
    }

    void constrain(const llama_vocab * vocab, common_params_sampling & sampling) const {
        if (format.is_null()) {
            return;
        }
        // Some chat formats make no grammar of a schema. This type of grammar is not fed the prompt's last tokens.
        if (sampling.grammar.type != COMMON_GRAMMAR_TYPE_TOOL_CALLS) {
            if (sampling.grammar.type != COMMON_GRAMMAR_TYPE_OUTPUT_FORMAT) {
                sampling.grammar.grammar = json_schema_to_grammar(format);
            }
            sampling.grammar.type = COMMON_GRAMMAR_TYPE_USER;
            sampling.grammar_lazy = false;
        }
        // The grammar counts the spelling of a special token as text, so the answer must have it too.
        for (llama_token token = 0; token < llama_vocab_n_tokens(vocab); token++) {
            if ((llama_vocab_get_attr(vocab, token) & (LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN)) &&
                !llama_vocab_is_eog(vocab, token)) {
                sampling.preserved_tokens.insert(token);
            }
        }
    }

    void check(server_task_result_ptr & result) const {
        if (auto error = error_for(result.get())) {
            result = std::move(error);
        }
    }

    void check(server_response_reader::batch_response & batch) const {
        for (size_t i = 0; !batch.error && i < batch.results.size(); i++) {
            batch.error = error_for(batch.results[i].get());
        }
    }

  private:
    static std::string fault_of(const json & source, const std::string & text) {
        const json value = json::parse_no_throw(text);
        if (value.is_discarded()) {
            return "is not complete JSON";
        }
        const std::string keyword = schema::broken_keyword(source, value);
        return keyword.empty() ? "" : "breaks " + keyword;
    }

    std::string fault_of(const server_task_result_cmpl_final & answer) const {
        const common_chat_msg & message = answer.oaicompat_msg;
        for (const auto & call : message.tool_calls) {
            const auto tool = tools.find(call.name);
            if (const auto fault = tool == tools.end() ? "" : fault_of(tool->second, call.arguments); !fault.empty()) {
                return "the call of the strict tool \"" + call.name + "\" " + fault;
            }
        }
        if (format.is_null() || !message.tool_calls.empty()) {
            return "";
        }
        // The start of a number is a number too.
        if (answer.stopping_word.find_first_of("0123456789.eE") == 0 &&
            json::parse_no_throw(message.content).is_number()) {
            return "the answer is only the start of a number";
        }
        const std::string fault = fault_of(format, message.content);
        return fault.empty() ? "" : "the answer " + fault;
    }

    server_task_result_ptr error_for(const server_task_result * result) const {
        const auto * answer = dynamic_cast<const server_task_result_cmpl_final *>(result);
        if (!answer || (answer->stop != STOP_TYPE_EOS && answer->stop != STOP_TYPE_WORD)) {
            return nullptr;
        }
        const std::string fault = fault_of(*answer);
        if (fault.empty()) {
            return nullptr;
        }
        auto error = std::make_unique<server_task_result_error>();
        error->err_type = ERROR_TYPE_INVALID_REQUEST;
        error->err_msg = answer->stop == STOP_TYPE_WORD
                             ? "the stop string " + json(answer->stopping_word).dump_safe() + " ended the text, and " +
                                   fault + ". Leave \"stop\" out: a schema ends the answer by itself"
                             : fault + ", which cannot be enforced while the model writes. Ask for it in the prompt, "
                                       "or leave it out of the schema";
        return error;
    }

    json format;
    std::map<std::string, json> tools;
};
