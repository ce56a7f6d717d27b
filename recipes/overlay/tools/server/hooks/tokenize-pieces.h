// Tokenizes a prompt that is given as special tokens and the plain texts between them.

#pragma once

#include "mtmd-helper.h"
#include "mtmd.h"
#include "special-spellings.h"

#include <deque>
#include <stdexcept>
#include <string>
#include <vector>

namespace hooks {

// `text` in parts of which none gives a special token: a spelling is cut after its first character.
inline std::vector<std::string> plain_parts(const llama_vocab * vocab, const std::string & text) {
    std::set<size_t> cuts;
    const llama_tokens tokens = common_tokenize(vocab, text, false, false);
    for (const llama_token token : std::set<llama_token>(tokens.begin(), tokens.end())) {
        const std::string spelling = is_special(vocab, token) ? llama_vocab_get_text(vocab, token) : "";
        const size_t first = character_size(spelling, 0);
        for (size_t at = first < spelling.size() ? text.find(spelling) : std::string::npos; at != std::string::npos;
             at = text.find(spelling, at + 1)) {
            cuts.insert(at + first);
        }
    }
    if (cuts.empty()) {
        return {text};
    }
    cuts.insert(text.size());
    std::vector<std::string> parts;
    size_t done = 0;
    for (const size_t cut : cuts) {
        const auto inner = plain_parts(vocab, text.substr(done, cut - done));
        parts.insert(parts.end(), inner.begin(), inner.end());
        done = cut;
    }
    return parts;
}

// A special token may swallow the spaces beside it.
inline std::string text_at(const llama_vocab * vocab, const json & pieces, size_t index) {
    const auto strips = [&](size_t other, int attribute) {
        return other < pieces.size() && pieces.at(other).is_number() &&
               llama_vocab_get_attr(vocab, pieces.at(other).get<llama_token>()) & attribute;
    };
    const char * spaces = " \t\n\v\f\r";
    std::string text = pieces.at(index).get<std::string>();
    if (strips(index - 1, LLAMA_TOKEN_ATTR_RSTRIP)) {
        text.erase(0, text.find_first_not_of(spaces));
    }
    if (strips(index + 1, LLAMA_TOKEN_ATTR_LSTRIP)) {
        text.erase(text.find_last_not_of(spaces) + 1);
    }
    return text;
}

inline llama_tokens tokenize_texts(const llama_vocab * vocab, const json & pieces) {
    llama_tokens tokens;
    for (size_t index = 0; index < pieces.size(); index++) {
        if (pieces.at(index).is_number()) {
            tokens.push_back(pieces.at(index).get<llama_token>());
            continue;
        }
        for (const std::string & part : plain_parts(vocab, text_at(vocab, pieces, index))) {
            const llama_tokens more = common_tokenize(vocab, part, false, false);
            tokens.insert(tokens.end(), more.begin(), more.end());
        }
    }
    return tokens;
}

// Each media marker in a text stands for the next of `files`.
inline server_tokens tokenize_with_media(const llama_vocab * vocab, mtmd_context * mctx, const json & pieces,
                                         const std::vector<raw_buffer> & files, const mtmd_helper_init_opt & options,
                                         bool add_special) {
    mtmd::bitmaps bitmaps;
    std::vector<mtmd_helper::video_ptr> videos;
    // A deque leaves its items in place, and these point to each other.
    std::deque<std::string> strings;
    std::deque<mtmd_input_text> texts;
    std::deque<mtmd_input_part> parts;
    const auto add_text = [&](const std::string & text, bool parse_special) {
        const std::string & kept = strings.emplace_back(text);
        texts.push_back({kept.data(), kept.size(), false, parse_special});
        parts.push_back({&texts.back(), nullptr});
    };
    const auto add_next_file = [&] {
        const raw_buffer & file = files.at(bitmaps.entries.size());
        const auto loaded = mtmd_helper_bitmap_init_from_buf(mctx, file.data(), file.size(), false, options);
        if (!loaded.bitmap) {
            throw std::runtime_error("Failed to load image or audio file");
        }
        bitmaps.entries.emplace_back(loaded.bitmap);
        videos.emplace_back(loaded.video_ctx);
        parts.push_back({nullptr, loaded.bitmap});
    };
    const std::string marker = get_media_marker();
    for (size_t index = 0; index < pieces.size(); index++) {
        if (pieces.at(index).is_number()) {
            add_text(llama_vocab_get_text(vocab, pieces.at(index).get<llama_token>()), true);
            continue;
        }
        const std::string text = text_at(vocab, pieces, index);
        for (size_t done = 0, at = 0; at != std::string::npos; done = at + marker.size()) {
            at = text.find(marker, done);
            for (const std::string & part : plain_parts(vocab, text.substr(done, at - done))) {
                add_text(part, false);
            }
            if (at != std::string::npos) {
                add_next_file();
            }
        }
    }
    std::vector<const mtmd_input_part *> list;
    for (const mtmd_input_part & part : parts) {
        list.push_back(&part);
    }
    mtmd::input_chunks chunks(mtmd_input_chunks_init());
    if (bitmaps.entries.size() != files.size() ||
        mtmd_tokenize_from_parts(mctx, chunks.ptr.get(), list.data(), list.size(), add_special) != 0) {
        throw std::runtime_error("Failed to tokenize prompt");
    }
    return server_tokens(chunks, true);
}

} // namespace hooks

// No start or end token is added.
// Called from tools/server/server-common.cpp, tools/server/server-context.cpp (2 times)
inline server_tokens hook_tokenize_pieces(const llama_vocab * vocab, mtmd_context * mctx, const json & pieces,
                                          const std::vector<raw_buffer> & files, const mtmd_helper_init_opt & options) {
    if (files.empty()) {
        return server_tokens(hooks::tokenize_texts(vocab, pieces), false);
    }
    return hooks::tokenize_with_media(vocab, mctx, pieces, files, options, false);
}

// Like process_mtmd_prompt, for a text in which only the media markers stand for something else.
// Called from tools/server/server-common.cpp (2 times)
inline server_tokens hook_tokenize_beside_media(const llama_vocab * vocab, mtmd_context * mctx, const json & text,
                                                const std::vector<raw_buffer> & files,
                                                const mtmd_helper_init_opt & options) {
    return hooks::tokenize_with_media(vocab, mctx, json::array({text.get<std::string>()}), files, options, true);
}
